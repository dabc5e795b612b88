"""Reading back what a session recorded."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import JSON, Connection, Select, Table, Text, bindparam, cast, func, select

from experiment_protocols.equipment.gaze import Samples, unpack_samples
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.tasks.dilemma.match import Look, Round, Timing
from experiment_protocols.tasks.platformer.log import Checkpoint, GameLog, KeyEvent
from participants_db.schema import recordings
from participants_db.sessions import Session
from participants_db.store import Store

Fields = TypeVar("Fields", bound=tuple)
_SOURCE = select(recordings.gaze_chunks.c.source).filter_by(session_id=bindparam("session_id")).limit(1)


class Event(NamedTuple):
    time_ms: float
    name: str
    data: dict[str, Any]


class Trial(NamedTuple):
    round: Round
    timing: Timing


class GameRecord(NamedTuple):
    position: int  # from 1
    game: str
    started_ms: float
    interruptions: int
    log: GameLog


class Gaze(NamedTuple):
    source: str
    samples: Samples


@dataclass(frozen=True)
class Outline:
    """A session without its large parts, the platformer's logs and the gaze, as it stood at one moment."""

    session: Session
    events: list[Event]
    aois: dict[str, Box]
    trials: list[Trial]
    looks: list[Look]
    answers: dict[str, str | None]

    @property
    def points(self) -> int:
        return self.trials[-1].round.total_points if self.trials else 0

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]


@dataclass(frozen=True)
class Record(Outline):
    """Everything of one session but its gaze."""

    games: list[GameRecord]


def read_record(store: Store, session: Session) -> Record:
    with store.reading() as connection:
        outline = _outline(connection, session)
        return Record(**vars(outline), games=_games(connection, session, checkpoints=True))


def read_outline(store: Store, session: Session) -> Outline:
    with store.reading() as connection:
        return _outline(connection, session)


def read_games(store: Store, session: Session) -> list[GameRecord]:
    """Enough to replay each game. The logs come without their checkpoints."""
    with store.reading() as connection:
        return _games(connection, session, checkpoints=False)


def read_gaze(store: Store, session: Session) -> Gaze | None:
    """A session keeps one tracker throughout, so its samples have one source."""
    with store.reading() as connection:
        source = connection.scalar(_SOURCE, {"session_id": session.id})
        chunks = _rows(connection, session, recordings.gaze_chunks, "fields", "samples")
    return Gaze(source, unpack_samples(chunks)) if chunks else None


def last_time_ms(store: Store, session: Session) -> float | None:
    """The latest moment that the session's clock is known to have reached."""
    times = (
        recordings.events.c.time_ms,
        recordings.trials.c.choice_ms,
        recordings.gaze_chunks.c.end_ms,
        recordings.answers.c.time_ms,
    )
    with store.reading() as connection:
        latest = [
            connection.scalar(select(func.max(time)).where(time.table.c.session_id == session.id))
            for time in times
        ]
    return max((time for time in latest if time is not None), default=None)


def _outline(connection: Connection, session: Session) -> Outline:
    rows = partial(_rows, connection, session)
    events = rows(recordings.events, *Event._fields)
    details = json.loads(f"[{','.join([data for _, _, data in events])}]")  # far faster than one by one
    split, trials = len(Round._fields), rows(recordings.trials, *Round._fields, *Timing._fields)
    rounds = _as(Round, [(row[0], bool(row[1]), *row[2:split]) for row in trials])
    return Outline(
        session,
        events=_as(
            Event, ((time, name, data) for (time, name, _), data in zip(events, details, strict=True))
        ),
        aois={name: Box(*box) for name, *box in rows(recordings.aois, "aoi", *Box._fields)},
        trials=_as(Trial, zip(rounds, _as(Timing, [row[split:] for row in trials]), strict=True)),
        looks=_as(Look, rows(recordings.looks, *Look._fields)),
        answers=dict(rows(recordings.answers, "item", "value")),
    )


def _games(connection: Connection, session: Session, checkpoints: bool) -> list[GameRecord]:
    games = []
    columns = ("position", "game", "started_ms", "interruptions", "ticks", "deaths", "digest", "outcome")
    for row in _rows(connection, session, recordings.games, *columns):
        rows = partial(_rows, connection, session, position=row[0])
        events = _as(KeyEvent, rows(recordings.key_events, *KeyEvent._fields))
        checks = _as(Checkpoint, rows(recordings.checkpoints, *Checkpoint._fields)) if checkpoints else []
        games.append(GameRecord._make((*row[:4], GameLog(events, checks, *row[4:]))))
    return games


def _as(kind: type[Fields], rows: Iterable[tuple]) -> list[Fields]:
    """Named tuples, made without a Python call for each."""
    return list(map(partial(tuple.__new__, kind), rows))


def _rows(connection: Connection, session: Session, table: Table, *columns: str, **key: int) -> Sequence[Any]:
    """The driver's own tuples: JSON comes as text, and SQLite's flags as 0 and 1."""
    query = _query(table, columns, ("session_id", *key))
    with connection.execute(query, {"session_id": session.id, **key}) as result:
        return result.cursor.fetchall()


@cache
def _query(table: Table, names: tuple[str, ...], key: tuple[str, ...]) -> Select[Any]:
    columns = (table.c[name] for name in names)
    plain = (cast(column, Text) if isinstance(column.type, JSON) else column for column in columns)
    return (
        select(*plain).where(*(table.c[name] == bindparam(name) for name in key)).order_by(*table.primary_key)
    )
