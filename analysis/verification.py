"""Recomputing a session from its raw input, and naming the first thing that differs."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from analysis.compute.progress import progress
from analysis.task import analysis_of
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.task import MissingTask, find_task
from participants_db.records import BlockRecord, Record, read_gaze, read_record
from participants_db.sessions import Session, list_sessions
from participants_db.storage.damage import DAMAGED_REASON
from participants_db.store import Store


def verify_store(store: Store) -> int:
    """The number of sessions, all of which replay. Raises at the first that does not."""
    sessions = [session for session in list_sessions(store) if session.dismissal_reason != DAMAGED_REASON]
    for session in progress(sessions, "Verifying"):
        _require_known_rules(session)
        if mismatch := first_mismatch(store, session):
            raise _changed(store, session, mismatch)
    groups: dict[str, list[Session]] = {}
    for session in sessions:
        if session.group:
            groups.setdefault(session.group.name, []).append(session)
    for members in groups.values():
        records = {session.uid: read_record(store, session, keys=False) for session in members}
        for record in records.values():
            for mismatch in _against_partners(record, records):
                raise _changed(store, record.session, mismatch)
    return len(sessions)


def incomplete_sessions(store: Store) -> list[str]:
    """The codes of those that lost rows when the store was damaged. They are excluded, and cannot replay."""
    return [session.code for session in list_sessions(store) if session.dismissal_reason == DAMAGED_REASON]


def unchecked_tasks(store: Store) -> list[str]:
    """Those that are not installed, of which only the order of the trials can be checked."""
    blocks = (block for session in list_sessions(store) for block in session.protocol.blocks.values())
    return sorted({block.task for block in blocks if not block.installed})


def first_mismatch(store: Store, session: Session) -> str | None:
    return next(_mismatches(read_record(store, session)), None) or next(_gaze(store, session), None)


def _changed(store: Store, session: Session, mismatch: str) -> PlaylabError:
    return PlaylabError(
        f"{session.code} does not replay: {mismatch}.\n"
        f"{store} was changed or damaged after the recording. Compare it with a backup."
    )


def _against_partners(record: Record, group: Mapping[str, Record]) -> Iterator[str]:
    """Both sides of each round, as far as the store holds them: first the host's rows, then the task's."""
    held = {(uid, row.block, row.round): row for uid, member in group.items() for row in member.exchanges}
    for ours in record.exchanges:
        if ours.partner and ours.partner in group and group[ours.partner].exchanges:
            theirs = held.get((ours.partner, ours.block, ours.round))
            mirrored = record.session.uid, ours.other_move, ours.move
            too_new = not theirs and record.session.progress == "running"  # settled between the two reads
            if not (too_new or (theirs and (theirs.partner, theirs.move, theirs.other_move) == mirrored)):
                code = group[ours.partner].session.code
                yield f"round {ours.round + 1} of {ours.block} is stored differently for the partner, {code}"
    for place, block in enumerate(record.session.blocks):
        if block.pair_play:
            others = {uid: member.of(member.session.blocks[place]) for uid, member in group.items()}
            yield from analysis_of(block.task).verify_pairs(record.of(block), others)


def _require_known_rules(session: Session) -> None:
    for block in session.protocol.blocks.values():
        task = find_task(block.task)
        if block.rules_version > task.rules_version and not isinstance(task, MissingTask):
            raise PlaylabError(
                f"{session.code} played the {block.task} under rules version {block.rules_version}, which is "
                "newer than the one installed. Update Playlab, or the task's package."
            )


def _mismatches(record: Record) -> Iterator[str]:
    session, counts, last_ms = record.session, Counter[str](), -math.inf
    for name in (record.played_blocks | {answer.block for answer in record.answers}) - set(
        session.protocol.blocks
    ):
        yield f"it has data of a block {name}, which its protocol lacks"
    for block in session.blocks:
        own = record.of(block)
        onsets = {event.data["trial"]: event.time_ms for event in own.named("trial_onset")}
        for trial in own.trials:
            counts[block.task] += 1
            if trial.trial != counts[block.task]:
                yield f"{block.name} trial {counts[block.task]} is missing"
            if not last_ms <= trial.onset_ms <= trial.end_ms:
                yield f"{block.name} trial {trial.trial}: its onset and response are out of order in time"
            if onsets.get(trial.trial, trial.onset_ms) != trial.onset_ms:
                yield f"{block.name} trial {trial.trial}: its onset is not the moment at which it was shown"
            last_ms = trial.end_ms
        if block.stored.installed:
            yield from _by_its_rules(own)


def _by_its_rules(record: BlockRecord) -> Iterator[str]:
    session, block = record.session, record.block
    planned = block.rules.trial_count(block)
    if len(record.trials) > planned:
        yield f"{block.name} trial {record.trials[planned].trial} is not a trial of this protocol"
    if record.trials and session.geometry is None:
        yield f"the {block.name} was played, but no screen is stored"
    if record.trials and session.geometry and block.rules.aois(block, session.geometry) != record.aois:
        yield "the stored AOIs are not those of the stored screen and protocol"
    yield from analysis_of(block.task).verify(record)
    if session.progress == "finished" and len(record.trials) < planned:
        yield f"it is marked finished, but {block.name} trial {len(record.trials) + 1} is missing"


def _gaze(store: Store, session: Session) -> Iterator[str]:
    if gaze := read_gaze(store, session):
        for index in np.flatnonzero(~(np.diff(gaze.samples["time_ms"]) > 0))[:1]:
            yield f"gaze sample {index + 2} is not later than the one before it"
