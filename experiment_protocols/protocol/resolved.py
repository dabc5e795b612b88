"""A resolved protocol: every setting, text and map of one condition, with no link to a file."""

import math
from functools import cached_property
from itertools import product
from typing import Any

from pydantic import Field

from experiment_protocols.protocol.blocks import AssignedBlock, Block
from experiment_protocols.protocol.counterbalance import Cell, Level, Variable, crossed, williams_orders
from experiment_protocols.protocol.exclusion import ExclusionRules
from experiment_protocols.protocol.groups import Membership
from experiment_protocols.protocol.money import Payment
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.task import TaskSettings, find_task
from experiment_protocols.protocol.tracking import TrackingSettings
from experiment_protocols.protocol.wording import fill, shipped_texts

_READING_S = 90  # for the consent, and for each block's instructions
_CALIBRATION_S = 120


class StudyDetails(Settings):
    """What the consent and the debrief say about the study: a protocol's [study] table."""

    investigator: str = Field(default="", max_length=300)
    contact: str = Field(default="", max_length=300)
    approval: str = Field(default="", max_length=300)
    retention: str = Field(default="", max_length=300)
    minutes: int = Field(default=0, ge=0, le=600)  # 0 for an estimate


class Protocol(Settings):
    name: str = Field(min_length=1, max_length=60)
    language: str = Field(min_length=1, max_length=20)
    font: str = ""  # the path of a font file, for scripts that the built-in one lacks
    blocks: dict[str, Block]  # in their listed order
    counterbalance_blocks: tuple[tuple[str, ...], ...] = ()  # the blocks of each group trade places
    study: StudyDetails = StudyDetails()
    payment: Payment
    tracking: TrackingSettings
    exclusion: ExclusionRules = ExclusionRules()
    texts: dict[str, str]
    factors: dict[str, tuple[str, ...]] = {}  # the whole design's levels
    condition: dict[str, str] = {}  # this protocol's level of each factor
    # With factors: digests of the `settings` and the `wording` of all conditions together.
    revision: dict[str, str] = {}

    @cached_property
    def tasks(self) -> tuple[str, ...]:
        """Each task that it runs, once."""
        return tuple(dict.fromkeys(block.task for block in self.blocks.values()))

    @property
    def condition_name(self) -> str:
        return ", ".join(f"{factor} = {level}" for factor, level in self.condition.items())

    @property
    def condition_number(self) -> int:
        return list(product(*self.factors.values())).index(tuple(self.condition.values()))

    @property
    def condition_count(self) -> int:
        return math.prod(map(len, self.factors.values()))

    @cached_property
    def variables(self) -> list[Variable]:
        """What is counterbalanced, the longest first. Blocks with the same variable share its level."""
        found = [item for block in self.blocks.values() for item in block.counterbalanced.items()]
        found += map(_order_of, self.counterbalance_blocks)
        varying = dict.fromkeys(variable for variable in found if len(variable[1]) > 1)
        return sorted(varying, key=lambda variable: (len(variable[1]), variable[0]), reverse=True)

    @cached_property
    def cells(self) -> list[Cell]:
        return [
            self._cell(dict(zip(self.variables, levels, strict=True))) for levels in crossed(self.variables)
        ]

    def assign(
        self, cell_number: int = 0, seed: int = 0, group: Membership | None = None
    ) -> list[AssignedBlock]:
        """The blocks in the order in which a participant of that cell meets them."""
        cell = self.cells[cell_number]
        return [AssignedBlock(self, name, cell, seed, group) for name in cell.order]

    @cached_property
    def pairs_people(self) -> bool:
        return any(block.pair_play for block in self.assign())

    def settings(self, block: str) -> Any:
        """An instance of the block's task's `settings_type`."""
        return self.blocks[block].settings

    def with_only(self, task: str, settings: TaskSettings) -> "Protocol":
        """A protocol of one block and one condition, as a model or an agent plays it."""
        blocks = {task: Block.of(find_task(task), settings)}
        general = self.model_dump(
            include={"name", "language", "font", "study", "payment", "tracking", "texts"}
        )
        return Protocol(**general, blocks=blocks)

    def blocks_of(self, task: str) -> list[AssignedBlock]:
        """As the first cell meets them: for their settings, which every cell shares."""
        return [block for block in self.assign() if block.task == task]

    @cached_property
    def points_range(self) -> tuple[int, int]:
        lows, highs = zip(*(block.rules.points_range(block) for block in self.assign()), strict=True)
        return sum(lows), sum(highs)

    @cached_property
    def minutes(self) -> int:
        """How long a session takes: as the lab says, or estimated and rounded up to five minutes."""
        blocks = self.assign()
        seconds = _READING_S + sum(_READING_S + block.rules.duration_s(block) for block in blocks)
        seconds += _CALIBRATION_S * any(block.settings.eye_tracking for block in blocks)
        return self.study.minutes or 5 * math.ceil(seconds / 300)

    def raw_text(self, key: str) -> str:
        return self.texts.get(key) or shipped_texts(self.language)[key]

    def text(self, key: str, /, **values: object) -> str:
        return fill(self.raw_text(key), {**self.placeholders, **values})

    @cached_property
    def placeholders(self) -> dict[str, object]:
        """What any text may name in braces."""
        details, payment = self.study.model_dump(exclude={"minutes"}), self.payment
        pay = {"pay_fee": payment.show_up_fee, "pay_points": payment.per_point and self.points_range[1]}
        notes = dict.fromkeys(block.rules.debrief(block) for block in self.assign())
        return details | {
            "minutes": self.minutes,
            "fee": payment.written(payment.due(0)),
            "pay": " ".join(self.raw_text(key) for key, applies in pay.items() if applies),
            "study_details": "\n".join(self.raw_text(f"study_{key}") for key in details if details[key]),
            "task_notes": " ".join(filter(None, notes)),
        }

    def _cell(self, chosen: dict[Variable, Level]) -> Cell:
        order = list(self.blocks)
        for group in self.counterbalance_blocks:
            places = sorted(map(list(self.blocks).index, group))
            for place, name in zip(places, chosen[_order_of(group)], strict=True):  # type: ignore[arg-type]
                order[place] = name
        levels = {
            name: {item[0]: chosen.get(item, item[1][0]) for item in block.counterbalanced.items()}
            for name, block in self.blocks.items()
        }
        return Cell(tuple(order), levels)


def _order_of(group: tuple[str, ...]) -> Variable:
    return "block_order", tuple(williams_orders(group))
