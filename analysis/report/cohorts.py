"""Who is analysed, and with whom."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from analysis.tables.fingerprints import fingerprint, task_settings
from analysis.tables.participants import STATUSES
from experiment_protocols.protocol.resolved import Protocol
from participants_db.sessions import Session

if TYPE_CHECKING:
    import pandas as pd

PEOPLE = {"participant": "participant", "pilot": "pilot participant", "simulated": "simulated participant"}
LEFT_OUT = ("excluded", "no_show", "declined", "enrolled")
STATUS_NAMES = STATUSES | {"running": "Still running"}

Tables = Mapping[str, "pd.DataFrame"]


@dataclass(frozen=True)
class Cohort:
    """People of one kind who met one part of the study under the same settings."""

    part: str
    sessions: list[Session]
    label: str
    """What tells it from the part's other cohorts. Empty for a study's only real participants."""
    own_settings: dict[str, Any]
    """The settings in which the part's cohorts of this kind differ."""

    @property
    def protocol(self) -> Protocol:
        return self.sessions[0].protocol

    @property
    def codes(self) -> list[str]:
        return [session.code for session in self.sessions]

    @property
    def noun(self) -> str:
        return PEOPLE[self.sessions[0].kind]

    @property
    def simulated(self) -> bool:
        return self.sessions[0].kind == "simulated"

    def title(self, subject: str) -> str:
        return f"{subject}: {self.label}" if self.label else subject

    def rows(self, table: "pd.DataFrame") -> "pd.DataFrame":
        return table[table["participant"].isin(self.codes)]

    def pooled_differences(self) -> list[str]:
        """What differs among its sessions without changing the task's rules, such as a mended text."""
        shared = dict.fromkeys(("name", "language", "tasks", "payment", "tracking", "texts"), True)
        wanted: dict[str, Any] = shared | {self.part: {"comprehension", "example"}}
        protocols = {id(session.protocol): session.protocol for session in self.sessions}.values()
        return _differing([dict(_flatten(protocol.model_dump(include=wanted))) for protocol in protocols])


def analysed(sessions: Iterable[Session]) -> list[Session]:
    """People, real or simulated, who began and were not excluded. Models are not people."""
    return [session for session in sessions if session.kind in PEOPLE and session.status not in LEFT_OUT]


def cohorts(sessions: Iterable[Session], part: str) -> list[Cohort]:
    """`part` is "dilemma", "platformer" or "questionnaire"."""
    taking_part = [session for session in analysed(sessions) if fingerprint(session, part)]
    return [
        cohort
        for kind in PEOPLE
        for cohort in _cohorts_of_kind([session for session in taking_part if session.kind == kind], part)
    ]


def _cohorts_of_kind(sessions: list[Session], part: str) -> Iterator[Cohort]:
    groups = defaultdict(list)
    for session in sessions:
        groups[fingerprint(session, part)].append(session)
    settings = [dict(_flatten(task_settings(members[0], part) or {})) for members in groups.values()]
    differing = _differing(settings)
    for (name, members), own in zip(groups.items(), settings, strict=True):
        who = [] if members[0].kind == "participant" else [f"{PEOPLE[members[0].kind]}s"]
        which = [f"protocol {members[0].protocol.name}, settings {name}"] if len(groups) > 1 else []
        yield Cohort(part, members, ", ".join(who + which), {key: own.get(key) for key in differing})


def _flatten(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    """A setting that only some have belongs to a version that the others do not play."""
    keys = dict.fromkeys(key for each in settings for key in each)
    values = {key: [each[key] for each in settings if key in each] for key in keys}
    return [key for key, found in values.items() if any(value != found[0] for value in found)]
