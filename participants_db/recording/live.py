"""What a session has recorded since the last look. Each read is a few rows from an index."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, Row, bindparam, func, select

from experiment_protocols.equipment.gaze import Samples, unpack_samples
from experiment_protocols.tasks.dilemma.match import Round
from experiment_protocols.tasks.platformer.log import KeyEvent
from participants_db.records import Event
from participants_db.schema.recordings import (
    answers,
    events,
    games,
    gaze_chunks,
    key_events,
    sessions,
    trials,
)
from participants_db.sessions import Session, session_or_none
from participants_db.store import Store

_NEWEST_CHUNKS = 100  # some seconds of gaze: a mirror has no use for more

_OF, _AFTER = bindparam("session", type_=Integer), bindparam("after", type_=Integer)
_EVENTS = select(events).where(events.c.session_id == _OF, events.c.id > _AFTER).order_by(events.c.id)
_GAZE = (
    select(gaze_chunks.c.id, gaze_chunks.c.fields, gaze_chunks.c.samples)
    .where(gaze_chunks.c.session_id == _OF, gaze_chunks.c.id > _AFTER)
    .order_by(gaze_chunks.c.id.desc())
    .limit(_NEWEST_CHUNKS)
)
_KEYS = (
    select(*(key_events.c[name] for name in KeyEvent._fields))
    .where(key_events.c.session_id == _OF, key_events.c.position == bindparam("position"))
    .where(key_events.c.number >= _AFTER)
    .order_by(key_events.c.number)
)
_ROUNDS = select(*(trials.c[name] for name in Round._fields))
_LAST_TRIAL = _ROUNDS.where(trials.c.session_id == _OF).order_by(trials.c.trial.desc()).limit(1)
_GAMES = select(games).where(games.c.session_id == _OF).order_by(games.c.position)
_ANSWERS = select(func.count()).where(answers.c.session_id == _OF)
_ROW = select(sessions.c.request, sessions.c.merged_at).where(sessions.c.id == _OF)


class GameTotals(NamedTuple):
    position: int
    game: str
    ticks: int
    deaths: int
    outcome: str | None


class News(NamedTuple):
    events: list[Event]  # new ones
    gaze: Samples  # new ones
    keys: list[KeyEvent]  # new ones, of the last game
    last_round: Round | None
    games: list[GameTotals]
    answers: int
    request: str | None
    merged_at: str | None


def running_sessions(store: Store) -> list[Session]:
    """Unlike `list_sessions`, this does not load everyone."""
    with store.reading() as connection:
        codes = connection.scalars(select(sessions.c.code).filter_by(status="running")).all()
    found = (session_or_none(store, code) for code in codes)
    return [session for session in found if session and session.progress == "running"]


@dataclass
class Follower:
    """Remembers how far it has read. Use it from one thread at a time."""

    store: Store
    session: Session
    _event_id: int = 0
    _chunk_id: int = 0
    _key_counts: dict[int, int] = field(default_factory=dict)

    def news(self) -> News:
        of = {"session": self.session.id}
        with self.store.reading() as connection:
            new_events = connection.execute(_EVENTS, of | {"after": self._event_id}).all()
            chunks = connection.execute(_GAZE, of | {"after": self._chunk_id}).all()[::-1]
            trial = connection.execute(_LAST_TRIAL, of).first()
            played = [_totals(row) for row in connection.execute(_GAMES, of)]
            answered = connection.scalar(_ANSWERS, of) or 0
            request, merged_at = connection.execute(_ROW, of).first() or (None, None)
            keys = self._keys(connection, played[-1].position) if played else []
        self._event_id = new_events[-1].id if new_events else self._event_id
        self._chunk_id = chunks[-1].id if chunks else self._chunk_id
        return News(
            [Event(row.time_ms, row.name, row.data) for row in new_events],
            unpack_samples((chunk.fields, chunk.samples) for chunk in chunks),
            keys,
            None if trial is None else Round._make(trial),
            played,
            answered,
            request,
            merged_at,
        )

    def _keys(self, connection: Connection, position: int) -> list[KeyEvent]:
        seen = self._key_counts.get(position, 0)
        rows = connection.execute(
            _KEYS, {"session": self.session.id, "position": position, "after": seen}
        ).all()
        self._key_counts[position] = seen + len(rows)
        return [KeyEvent(*row) for row in rows]


def _totals(row: Row[Any]) -> GameTotals:
    return GameTotals(row.position, row.game, row.ticks, row.deaths, row.outcome)
