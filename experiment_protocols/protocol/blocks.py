"""A block is one run of a task, under its own name and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import SerializeAsAny, ValidationError, ValidationInfo, field_validator

from experiment_protocols.protocol.counterbalance import Cell, Level
from experiment_protocols.protocol.forms import Check
from experiment_protocols.protocol.groups import Membership, PairPlay
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.protocol.task import MissingTask, Task, TaskSettings, UnknownSettings, find_task
from experiment_protocols.protocol.wording import fill, shipped_texts
from experiment_protocols.seeds import derive

if TYPE_CHECKING:
    from experiment_protocols.protocol.resolved import Protocol


class Block(Settings):
    task: str
    rules_version: int
    settings: SerializeAsAny[TaskSettings]
    counterbalanced: dict[str, tuple[Level, ...]] = {}  # stored, so that cells need no installed task
    texts: dict[str, str] = {}  # over the protocol's

    @classmethod
    def of(cls, task: Task, settings: TaskSettings, texts: Mapping[str, str] | None = None) -> Self:
        """Under today's rules."""
        levels = {variable: tuple(found) for variable, found in task.counterbalance(settings).items()}
        return cls(
            task=task.name,
            rules_version=task.rules_version,
            settings=settings,
            counterbalanced=levels,
            texts=dict(texts or {}),
        )

    @field_validator("settings", mode="before")
    @classmethod
    def _of_its_task(cls, settings: object, info: ValidationInfo) -> object:
        try:
            return find_task(info.data["task"]).settings_type.model_validate(settings)
        except ValidationError:  # stored by another version of the task
            return UnknownSettings.model_validate(settings)

    @property
    def installed(self) -> bool:
        """Whether the installed task can read these settings and has these rules."""
        known = not isinstance(self.settings, UnknownSettings)
        return known and self.rules_version <= find_task(self.task).rules_version

    @property
    def rules(self) -> Task:
        return find_task(self.task) if self.installed else MissingTask(self.task)


@dataclass(frozen=True, eq=False)
class AssignedBlock:
    """A block as one participant meets it. Every part of a task is handed this."""

    protocol: "Protocol"
    name: str
    cell: Cell
    session_seed: int
    group: Membership | None = None

    @property
    def stored(self) -> Block:
        return self.protocol.blocks[self.name]

    @property
    def task(self) -> str:
        return self.stored.task

    @property
    def rules(self) -> Task:
        return self.stored.rules

    @property
    def settings(self) -> Any:
        """An instance of the task's `settings_type`."""
        return self.stored.settings

    @property
    def levels(self) -> Mapping[str, Any]:
        """This participant's level of each variable that the task counterbalances."""
        return self.cell.levels[self.name]

    @property
    def seed(self) -> int:
        """For all of the block's draws. Use it with `experiment_protocols.seeds`."""
        return self.session_seed if self.name == self.task else derive(self.session_seed, "block", self.name)

    @property
    def group_seed(self) -> int:
        """For the draws that all who play each other must share."""
        return derive(self.group.seed, "block", self.name) if self.group else self.seed

    @cached_property
    def pair_play(self) -> PairPlay | None:
        """None unless it is played between people."""
        return self.rules.pair_play(self)

    @property
    def title(self) -> str:
        """For the experimenter and the analyst, never the participant."""
        return self.rules.title + ("" if self.name == self.task else f" ({self.name})")

    @property
    def earlier(self) -> list["AssignedBlock"]:
        """The blocks that this participant meets before it."""
        names = self.cell.order[: self.cell.order.index(self.name)]
        return [replace(self, name=name) for name in names]

    def new_checks(self) -> list[tuple[int, Check]]:
        """Its comprehension questions as they are read, by number, but for those asked before."""
        asked = {check for block in self.earlier for check in block._checks_as_read()}
        return [
            (number, check) for number, check in enumerate(self._checks_as_read(), 1) if check not in asked
        ]

    def raw_text(self, key: str) -> str:
        """With its braces. A text that is newer than the session is taken from those shipped."""
        own = self.stored.texts.get(key) or self.protocol.texts.get(key)
        return own or shipped_texts(self.protocol.language, self.rules)[key]

    def has_text(self, key: str) -> bool:
        return key in shipped_texts(self.protocol.language, self.rules)

    def text(self, key: str, /, **values: object) -> str:
        return self.fill(self.raw_text(key), **values)

    def fill(self, text: str, /, **values: object) -> str:
        """Fills in the values given, and the task's and the protocol's placeholders."""
        return fill(text, {**self.placeholders, **values})

    @cached_property
    def placeholders(self) -> dict[str, object]:
        return {**self.protocol.placeholders, **self.rules.placeholders(self)}

    def _checks_as_read(self) -> list[Check]:
        return [
            check.model_copy(
                update={key: self.fill(getattr(check, key)) for key in ("text", "answer", "explanation")}
                | {"options": tuple(map(self.fill, check.options))}
            )
            for check in self.settings.comprehension
        ]
