"""Who is analysed, and with whom."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from experiment_protocols.protocol import Protocol, Task
from participants_db.sessions import Session

PEOPLE = {"participant": "participant", "pilot": "pilot participant", "simulated": "simulated participant"}
LEFT_OUT = ("excluded", "no_show", "declined", "enrolled")


@dataclass(frozen=True)
class Cohort:
    """People of one kind who met one task under the same settings."""

    task: Task
    sessions: list[Session]
    label: str
    """What tells it from the task's other cohorts. Empty for a study's only real participants."""
    own_settings: dict[str, Any]
    """The settings in which the task's cohorts of this kind differ."""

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

    def pooled_differences(self) -> list[str]:
        """What differs among its sessions without changing the task's rules, such as a mended text."""
        other_task = "platformer" if self.task == "dilemma" else "dilemma"
        protocols = {id(session.protocol): session.protocol for session in self.sessions}.values()
        dumps = (protocol.model_dump(exclude={other_task, "questionnaire"}) for protocol in protocols)
        return _differing([dict(_flatten(dump)) for dump in dumps])


def analysed(sessions: Iterable[Session]) -> list[Session]:
    """People, real or simulated, who began and were not excluded. Models are not people."""
    return [session for session in sessions if session.kind in PEOPLE and session.status not in LEFT_OUT]


def cohorts(sessions: Iterable[Session], task: Task) -> list[Cohort]:
    taking_part = [session for session in analysed(sessions) if task in session.protocol.tasks]
    return [
        cohort
        for kind in PEOPLE
        for cohort in _cohorts_of_kind([session for session in taking_part if session.kind == kind], task)
    ]


def _cohorts_of_kind(sessions: list[Session], task: Task) -> Iterator[Cohort]:
    groups: dict[str, list[Session]] = defaultdict(list)
    keys: dict[tuple[int, int], str] = {}  # sessions share their protocol objects
    for session in sessions:
        identity = id(session.protocol), session.rules_version
        if identity not in keys:
            keys[identity] = repr(sorted(_settings(session, task).items()))
        groups[keys[identity]].append(session)
    settings = [_settings(members[0], task) for members in groups.values()]
    differing = _differing(settings)
    for number, (members, own) in enumerate(zip(groups.values(), settings, strict=True), 1):
        who = [] if members[0].kind == "participant" else [f"{PEOPLE[members[0].kind]}s"]
        which = [f"settings {number} ({own['protocol']})"] if differing else []
        yield Cohort(task, members, ", ".join(who + which), {key: own.get(key) for key in differing})


def _settings(session: Session, task: Task) -> dict[str, Any]:
    protocol = session.protocol
    own = getattr(protocol, task).model_dump(exclude={"comprehension", "example"})
    if task == "dilemma":
        own["payment"] = {
            "per_point": protocol.payment.per_point.normalize(),
            "currency": protocol.payment.currency,
        }
    else:
        own["versions"] = {name: own["versions"][name] for name in own["play"]}
    return {"protocol": protocol.name, "rules_version": session.rules_version, **dict(_flatten(own))}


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
