"""Who is analysed, and with whom."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from analysis.statistics import UNANALYSED_STATUSES
from analysis.tables.participants import STATUSES
from analysis.task import analysis_of
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.fingerprints import (
    all_wording,
    fingerprint,
    own_wording,
    wording_fingerprint,
)
from experiment_protocols.protocol.layers import leaves
from experiment_protocols.protocol.resolved import Protocol
from participants_db.sessions import Session

if TYPE_CHECKING:
    import pandas as pd

PEOPLE = {"participant": "participant", "pilot": "pilot participant", "simulated": "simulated participant"}
STATUS_NAMES = STATUSES | {"running": "Still running"}

Tables = Mapping[str, "pd.DataFrame"]
Frame = TypeVar("Frame", "pd.DataFrame", "pd.Series")


@dataclass(frozen=True)
class Cohort:
    """People of one kind who met one block of one study, under the same settings and wording.

    They may be in different conditions of that study.
    """

    block_name: str
    sessions: list[Session]
    label: str
    """What tells it from the task's other cohorts. Empty for a study's only real participants."""
    own_settings: dict[str, Any]
    """The settings and wording in which this block's cohorts of this kind differ, other than by condition."""

    @cached_property
    def protocols(self) -> list[Protocol]:
        found = {id(session.protocol): session.protocol for session in self.sessions}.values()
        return sorted(found, key=lambda protocol: protocol.condition_number)

    @property
    def protocol(self) -> Protocol:
        return self.protocols[0]

    @property
    def blocks(self) -> list[AssignedBlock]:
        """The block in each of its protocols."""
        return [_block_in(protocol, self.block_name) for protocol in self.protocols]

    @property
    def block(self) -> AssignedBlock:
        return _block_in(self.protocol, self.block_name)

    @property
    def factors(self) -> dict[str, list[str]]:
        """Those of which it holds several levels, with these."""
        levels = {
            factor: [
                level for level in found if any(p.condition.get(factor) == level for p in self.protocols)
            ]
            for factor, found in self.protocol.factors.items()
        }
        return {factor: found for factor, found in levels.items() if len(found) > 1}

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

    @cached_property
    def groups(self) -> dict[str, str]:
        """By code. Empty unless everyone took part in a group, which is then the independent unit."""
        found = {session.code: session.group.name for session in self.sessions if session.group}
        return found if len(found) == len(self.sessions) else {}

    @property
    def unit(self) -> str:
        return "group" if self.groups else "participant"

    def rows(self, table: "pd.DataFrame", with_excluded: bool = False) -> "pd.DataFrame":
        """Its rows of a table, by default without the trials that a rule excludes."""
        own = table["participant"].isin(self.codes)
        if "block" in table:
            own &= table["block"] == self.block_name
        if "trial" in table and "block" in table and "excluded" in table and not with_excluded:
            own &= table["excluded"] == 0
        return table[own]

    def by_unit(
        self, rows: "pd.DataFrame", level: str | list[str], value: str, summary: str = "mean"
    ) -> "pd.DataFrame":
        """A row for each participant, or for each group's mean of its members, and a column a level."""
        levels = [level] if isinstance(level, str) else level
        people = rows.groupby(["participant", *levels])[value].agg(summary).unstack(levels).astype(float)
        return self.units(people.sort_index(axis=1))

    def units(self, people: Frame) -> Frame:
        """From values by participant to values by independent unit."""
        return people.groupby(people.index.map(self.groups)).mean() if self.groups else people

    def by_condition(self) -> list["Cohort"]:
        """Its parts, in the protocol's order."""
        parts: dict[str, list[Session]] = {}
        for session in sorted(
            self.sessions, key=lambda session: session.protocol.condition_number if self.factors else 0
        ):
            parts.setdefault(session.protocol.condition_name * bool(self.factors), []).append(session)
        return [
            replace(self, sessions=sessions, label=", ".join(filter(None, (self.label, name))))
            for name, sessions in parts.items()
        ]

    def pooled_differences(self) -> list[str]:
        """What differs among its sessions of one condition without changing the task's rules."""
        by_condition = defaultdict(list)
        for protocol in self.protocols:
            shared = protocol.model_dump(include={"name", "language", "payment", "tracking"})
            values = dict(leaves(shared)) | all_wording(protocol) | {"tasks": list(protocol.blocks)}
            by_condition[protocol.condition_name].append(values)
        return list(dict.fromkeys(key for values in by_condition.values() for key in differing(values)))


def analysed(sessions: Iterable[Session]) -> list[Session]:
    """People, real or simulated, who began. Pass `Study.included` to apply the exclusion rules too."""
    return [
        session
        for session in sessions
        if session.kind in PEOPLE and session.status not in UNANALYSED_STATUSES
    ]


def cohorts(sessions: Iterable[Session], task: str, pool: bool = False, whole: bool = False) -> list[Cohort]:
    """With `pool`, protocols that differ only in name or wording count as one.

    Conditions that one section cannot cover are kept apart, unless `whole`.
    """
    groups: dict[tuple[str, str], dict[object, list[Session]]] = {}
    for session in sorted(analysed(sessions), key=lambda session: list(PEOPLE).index(session.kind)):
        for name, block in session.protocol.blocks.items():
            if block.task == task and fingerprint(session.protocol, task):
                studies = groups.setdefault((session.kind, name), {})
                studies.setdefault(_study_key(session.protocol, task, pool), []).append(session)
    return [
        cohort
        for (_, name), studies in groups.items()
        for cohort in _cohorts_of_block(name, task, list(studies.values()), whole)
    ]


def differing(settings: Sequence[Mapping[str, Any]], unset_counts: bool = False) -> list[str]:
    """The keys whose values differ. A key that only some have differs only if `unset_counts`."""
    keys = dict.fromkeys(key for each in settings for key in each)
    values = {key: [each.get(key) for each in settings if unset_counts or key in each] for key in keys}
    return [key for key, found in values.items() if any(value != found[0] for value in found)]


def block_settings(block: AssignedBlock) -> dict[str, Any]:
    """What is fingerprinted, by dotted keys. Every plain setting is there, even at its default."""
    plain = block.settings.model_dump(mode="json", exclude=block.settings.wording_keys)
    plain = {key: value for key, value in plain.items() if not isinstance(value, dict)}
    return dict(leaves(plain | block.rules.fingerprinted(block)))


def _study_key(protocol: Protocol, task: str, pool: bool) -> object:
    if protocol.factors:
        design = protocol.revision.get("settings"), *protocol.factors.items()
        return design if pool else (design, protocol.revision.get("wording"))
    return fingerprint(protocol, task), pool or wording_fingerprint(protocol)


def _block_in(protocol: Protocol, name: str) -> AssignedBlock:
    return next(block for block in protocol.assign() if block.name == name)


def _cohorts_of_block(name: str, task: str, studies: list[list[Session]], whole: bool) -> Iterator[Cohort]:
    protocols = [min((s.protocol for s in members), key=lambda p: p.condition_number) for members in studies]
    settings = [block_settings(_block_in(protocol, name)) for protocol in protocols]
    wordings = [{"name": protocol.name} | own_wording(protocol) for protocol in protocols]
    keys = differing(settings) + differing(wordings, unset_counts=True)
    for members, protocol, own, wording in zip(studies, protocols, settings, wordings, strict=True):
        labels = [] if name == task else [f"block {name}"]
        labels += [] if members[0].kind == "participant" else [f"{PEOPLE[members[0].kind]}s"]
        if len(studies) > 1:
            labels.append(f"protocol {protocol.name}, settings {fingerprint(protocol, task)}")
            labels += [f"wording {wording_fingerprint(protocol)}"] * (settings.count(own) > 1)
        parts = [members] if whole else _poolable(members, name, task)
        for part in parts:
            condition = part[0].protocol.condition.items()
            shared = [f"{f} = {v}" for f, v in condition if all(s.protocol.condition[f] == v for s in part)]
            label = ", ".join(labels + shared * (len(parts) > 1))
            yield Cohort(name, part, label, {key: (own | wording).get(key) for key in keys})


def _poolable(sessions: list[Session], name: str, task: str) -> list[list[Session]]:
    parts: list[list[Session]] = []
    homes: dict[str, list[Session]] = {}  # by condition
    for session in sessions:
        if (condition := session.protocol.condition_name) not in homes:
            block = _block_in(session.protocol, name)
            analysis = analysis_of(task, block.stored.installed)
            fitting = (part for part in parts if analysis.can_pool(_block_in(part[0].protocol, name), block))
            homes[condition] = next(fitting, [])
            parts += [homes[condition]] * (not homes[condition])
        homes[condition].append(session)
    return parts
