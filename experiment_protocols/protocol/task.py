"""A task's part in this layer: its settings, texts and rules, and what it counterbalances."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from pydantic import ConfigDict, Field

from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.counterbalance import Level
from experiment_protocols.protocol.forms import Check
from experiment_protocols.protocol.groups import PairPlay
from experiment_protocols.protocol.layers import Layer, read_shipped
from experiment_protocols.protocol.registry import load_part
from experiment_protocols.protocol.settings import Settings

if TYPE_CHECKING:
    from experiment_protocols.protocol.blocks import AssignedBlock


class TaskSettings(Settings):
    """The keys of a task's [table]. Give a key that you add later a default that means the old behaviour."""

    wording_keys: ClassVar[set[str]] = {"comprehension"}  # these stay out of the fingerprint

    eye_tracking: bool = False
    comprehension: tuple[Check, ...] = Field(default=(), max_length=30)


class UnknownSettings(TaskSettings):
    """The stored settings of a task that is not installed."""

    model_config = ConfigDict(extra="allow")


class Source(NamedTuple):
    """Where a block's settings come from."""

    folder: Path  # of the protocol file, beside which the files that it names are looked for
    own_keys: frozenset[str]  # those that the lab set, rather than left to their defaults
    notes: list[str]  # add what `protocol check` should point out


class Problem(NamedTuple):
    """A `mistake` stops any session. A `flaw` fails only `protocol check`."""

    level: Literal["mistake", "flaw"]
    text: str


class Task:
    """Subclass this, and register the class under the entry point group `playlab.tasks`.

    Beside its module, `texts/en.toml` and other languages hold its texts, and `defaults.toml` may hold its
    commented defaults. `trial_count` is the one method that every task with trials overrides.
    """

    title = ""  # for the experimenter and the analyst; by default its name
    description = ""  # one line, for the readme of an export
    settings_type: type[TaskSettings] = TaskSettings
    # Raise this when stored input would play out differently, and keep the old rules for older blocks.
    rules_version = 1
    list_key: str | None = None  # the key that a list stands for, as in [[questionnaire]]
    giveaways = ""  # a pattern of words that would tip a participant off

    def __init__(self, name: str) -> None:
        self.name = name
        self.title = self.title or name.replace("_", " ").capitalize()
        self.folder = Path(inspect.getfile(type(self))).parent

    def defaults(self) -> Layer:
        """A protocol file's worth of defaults, under the task's own [table]."""
        return read_shipped(self.folder / "defaults.toml")

    def wording_file(self, language: str) -> Path:
        file = self.folder / "texts" / f"{language}.toml"
        return file if file.exists() else file.with_stem("en")

    def file_keys(self) -> Iterable[str]:
        """Keys that a protocol file may have and that `resolve` replaces."""
        return ()

    def resolve(self, values: Layer, source: Source) -> None:
        """Changes `values` so that they name no file. A PlaylabError starts with the key at fault."""

    def runs_unlisted(self, values: Layer) -> bool:
        """Whether it comes last in a session whose `tasks` does not name it."""
        return False

    def counterbalance(self, settings: Any) -> Mapping[str, Sequence[Level]]:
        """The levels of each variable that is balanced over participants. See `AssignedBlock.levels`."""
        return {}

    def trial_count(self, block: "AssignedBlock") -> int:
        return 0

    def pair_play(self, block: "AssignedBlock") -> PairPlay | None:
        """How people are paired, if they play this block with each other. It then runs only in a room."""
        return None

    def aois(self, block: "AssignedBlock", geometry: Geometry) -> dict[int, dict[str, Box]]:
        """Its areas of interest by layout, from 1. Raise a PlaylabError if the screen is too small."""
        return {}

    def placeholders(self, block: "AssignedBlock") -> Mapping[str, object]:
        """What its texts may name in braces. A value may hold braces itself."""
        return {}

    def debrief(self, block: "AssignedBlock") -> str:
        """What participants must be told about it afterwards."""
        return ""

    def fingerprinted(self, block: "AssignedBlock") -> dict[str, Any]:
        """The settings that can change results. One at its default is left out, so adding a key is safe."""
        settings = block.settings
        values = settings.model_dump(mode="json", exclude=settings.wording_keys, exclude_defaults=True)
        return values | {"rules_version": block.stored.rules_version}

    def check(self, block: "AssignedBlock") -> Iterable[Problem]:
        """Checks that need the whole protocol, or take time. Each text starts with the key at fault."""
        return ()

    def describe(self, block: "AssignedBlock") -> str:
        """For `protocol check`."""
        return f"{self.trial_count(block)} trials"

    def points_range(self, block: "AssignedBlock") -> tuple[int, int]:
        """The fewest and the most paid points that it can give."""
        return 0, 0

    def duration_s(self, block: "AssignedBlock") -> float:
        """A typical participant's, without the instructions."""
        return 2.0 * self.trial_count(block)


class MissingTask(Task):
    """Stands for a task that is not installed, so that its sessions still open."""

    description = "A task that was not installed at the time of the export"
    settings_type = UnknownSettings


@cache
def find_task(name: str) -> Task:
    return (load_part(name) or MissingTask)(name)
