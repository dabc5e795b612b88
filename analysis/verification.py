"""Recomputing a session from its raw input, and naming the first thing that differs."""

from collections.abc import Iterator

import numpy as np

from analysis.compute.progress import progress
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import RULES_VERSION
from experiment_protocols.tasks.dilemma.layout import lay_out
from experiment_protocols.tasks.dilemma.match import Round
from participants_db.records import Record, read_gaze, read_record
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store


def verify_store(store: Store) -> int:
    """The number of sessions, all of which replay. Raises at the first that does not."""
    sessions = list_sessions(store)
    for session in progress(sessions, "Verifying"):
        if mismatch := first_mismatch(store, session):
            raise PlaylabError(
                f"{session.code} does not replay: {mismatch}.\n"
                f"{store} was changed or damaged after the recording. Compare it with a backup."
            )
    return len(sessions)


def first_mismatch(store: Store, session: Session) -> str | None:
    if session.rules_version != RULES_VERSION:
        return f"it was played under rules version {session.rules_version}; update Playlab"
    record = read_record(store, session)
    for checks in (_rounds(record), _clicks(record), _games(record), _ending(record), _gaze(store, session)):
        for mismatch in checks:
            return mismatch
    return None


def _rounds(record: Record) -> Iterator[str]:
    match = record.session.new_match()
    last_choice_ms = -np.inf
    for stored, timing in record.trials:
        if match.finished or stored.label not in (1, 2):
            yield f"dilemma trial {stored.trial} is no round of this protocol"
        replayed = match.play(stored.label)
        for name, was, now in zip(Round._fields, stored, replayed, strict=True):
            if was != now:
                yield f"dilemma trial {replayed.trial}: {name} is stored as {was}, but replays as {now}"
        if not last_choice_ms <= timing.onset_ms <= timing.choice_ms:
            yield f"dilemma trial {stored.trial}: its onset and choice are out of order in time"
        last_choice_ms = timing.choice_ms


def _clicks(record: Record) -> Iterator[str]:
    session = record.session
    if not record.trials:
        return
    if session.geometry is None:
        yield "the dilemma was played, but no screen is stored"
        return
    layout = lay_out(session.protocol.dilemma, session.geometry, session.cell.cooperation_label)
    if layout.aois != record.aois:
        yield "the stored AOIs are not those of the stored screen and protocol"
    onsets = {event.data["trial"]: event.time_ms for event in record.named("trial_onset")}
    for stored, (onset_ms, _, x, y) in record.trials:
        if x is not None and y is not None and layout.label_at(x, y) != stored.label:
            yield f"dilemma trial {stored.trial}: the click at {x:g}, {y:g} is not on button {stored.label}"
        if onsets.get(stored.trial, onset_ms) != onset_ms:
            yield f"dilemma trial {stored.trial}: its onset is not the moment at which it was shown"


def _games(record: Record) -> Iterator[str]:
    if not record.games:
        return
    from experiment_protocols.tasks.platformer import replay  # numba is slow to import

    settings, order = record.session.protocol.platformer, record.session.cell.games
    for position, game in enumerate(record.games, 1):
        if game.position != position or (game.game,) != order[position - 1 : position]:
            yield f"game {game.position} is stored as {game.game}, but the order was {', '.join(order)}"
        version = settings.versions[game.game]
        if mismatch := replay.first_mismatch(settings.level, version, settings.time_limit_s, game.log):
            yield f"game {position} ({game.game}): {mismatch.rstrip('.')}"


def _ending(record: Record) -> Iterator[str]:
    session, protocol = record.session, record.session.protocol
    if session.progress != "finished":
        return
    if "dilemma" in protocol.tasks and len(record.trials) < len(protocol.dilemma.games):
        yield f"it is marked finished, but dilemma trial {len(record.trials) + 1} is missing"
    ended = sum(game.log.outcome is not None for game in record.games)
    if ended < len(session.cell.games):
        yield f"it is marked finished, but only {ended} of {len(session.cell.games)} games ended"


def _gaze(store: Store, session: Session) -> Iterator[str]:
    if gaze := read_gaze(store, session):
        for index in np.flatnonzero(~(np.diff(gaze.samples["time_ms"]) > 0))[:1]:
            yield f"gaze sample {index + 2} is not later than the one before it"
