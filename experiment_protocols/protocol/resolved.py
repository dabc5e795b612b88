"""A resolved protocol: every setting, text, matrix and map that a session needs, with no link to a file."""

import hashlib
import re
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from experiment_protocols.protocol.counterbalance import Cell, crossed, williams_orders
from experiment_protocols.protocol.forms import Check, Item, refuse_repeats
from experiment_protocols.protocol.money import Payment
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.tracking import TrackingSettings
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings
from experiment_protocols.tasks.platformer.levels import Level, parse_level
from experiment_protocols.tasks.platformer.versions import Version

# Raise this with any change that makes stored input play out differently, and keep the old rules for replay.
RULES_VERSION = 1
PLACEHOLDER = re.compile(r"\{(\w+)\}")

Task = Literal["dilemma", "platformer"]


class PlatformerSettings(Settings):
    map: str  # the map itself, as text
    time_limit_s: int = Field(ge=1, le=3600)
    play: tuple[str, ...] = Field(min_length=1, max_length=12)
    design: Literal["within", "between"]
    versions: dict[str, Version]
    comprehension: tuple[Check, ...] = Field(max_length=30)

    @model_validator(mode="after")
    def _plays_known_versions(self) -> Self:
        for name in self.play:
            if name not in self.versions:
                raise ValueError(f"play names {name!r}, which is not one of {', '.join(self.versions)}")
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,15}", name):
                raise ValueError(
                    f"the version {name!r} names export columns; use up to 16 letters and digits"
                )
        refuse_repeats("play", [name.upper() for name in self.play])
        return self

    @cached_property
    def level(self) -> Level:
        return parse_level(self.map)

    def orders(self) -> list[tuple[str, ...]]:
        return williams_orders(self.play) if self.design == "within" else [(name,) for name in self.play]


class Protocol(Settings):
    name: str = Field(min_length=1, max_length=60)
    language: str
    tasks: tuple[Task, ...] = Field(min_length=1)
    payment: Payment
    dilemma: DilemmaSettings
    tracking: TrackingSettings
    platformer: PlatformerSettings
    questionnaire: tuple[Item, ...] = Field(max_length=200)
    texts: dict[str, str]

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        refuse_repeats("tasks", self.tasks)
        refuse_repeats("questionnaire", [item.id for item in self.questionnaire])
        return self

    def text(self, key: str, /, **values: object) -> str:
        return PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), self.texts[key])

    def cells(self) -> list[Cell]:
        orders = self.platformer.orders() if "platformer" in self.tasks else [()]
        swapped = "dilemma" in self.tasks and self.dilemma.counterbalance_labels
        return crossed(orders, (1, 2) if swapped else (1,))

    def design(self) -> str:
        """Names the counterbalancing: mending a text keeps it, and changing the cells starts it afresh."""
        cells = repr([tuple(cell) for cell in self.cells()])
        return f"{self.name}-{hashlib.blake2b(cells.encode(), digest_size=3).hexdigest()}"

    def items(self) -> list[Item]:
        """The questions that are asked: picking a game takes at least two."""
        several_games = len(self.cells()[0].games) > 1
        return [item for item in self.questionnaire if item.kind != "game" or several_games]
