"""Reading back what a session recorded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, Table, func, select

from experiment_protocols.dilemma.match import Look, Round, Timing
from experiment_protocols.gaze import SAMPLE, Samples
from experiment_protocols.geometry import Box
from experiment_protocols.platformer.log import Checkpoint, GameLog, KeyEvent
from participants_db import schema
from participants_db.sessions import Session
from participants_db.store import Store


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
class Record:
    """Everything of one session but its gaze, as it stood at one moment."""

    session: Session
    events: list[Event]
    aois: dict[str, Box]
    trials: list[Trial]
    looks: list[Look]
    games: list[GameRecord]
    answers: dict[str, str | None]

    @property
    def points(self) -> int:
        return self.trials[-1].round.total_points if self.trials else 0

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]


def read_record(store: Store, session: Session) -> Record:
    with store.reading() as connection:

        def rows(table: Table, *columns: str) -> Sequence[Row[Any]]:
            return _rows(connection, table, columns, session_id=session.id)

        split = len(Round._fields)
        return Record(
            session,
            events=[Event(*row) for row in rows(schema.events, *Event._fields)],
            aois={name: Box(*box) for name, *box in rows(schema.aois, "aoi", *Box._fields)},
            trials=[
                Trial(Round(*row[:split]), Timing(*row[split:]))
                for row in rows(schema.trials, *Round._fields, *Timing._fields)
            ],
            looks=[Look(*row) for row in rows(schema.looks, *Look._fields)],
            games=_games(connection, session),
            answers={row.item: row.value for row in rows(schema.answers, "item", "value")},
        )


def read_gaze(store: Store, session: Session) -> Gaze | None:
    """A session keeps one tracker throughout, so its samples have one source."""
    with store.reading() as connection:
        chunks = _rows(connection, schema.gaze_chunks, ("source", "samples"), session_id=session.id)
    if not chunks:
        return None
    return Gaze(chunks[0].source, np.frombuffer(b"".join(chunk[1] for chunk in chunks), SAMPLE))


def last_time_ms(store: Store, session: Session) -> float | None:
    """The latest moment that the session's clock is known to have reached."""
    times = (
        schema.events.c.time_ms,
        schema.trials.c.choice_ms,
        schema.gaze_chunks.c.end_ms,
        schema.answers.c.time_ms,
    )
    with store.reading() as connection:
        latest = [
            connection.scalar(select(func.max(time)).where(time.table.c.session_id == session.id))
            for time in times
        ]
    return max((time for time in latest if time is not None), default=None)


def _games(connection: Connection, session: Session) -> list[GameRecord]:
    games = []
    for game in _rows(connection, schema.games, schema.games.c.keys(), session_id=session.id):
        key = {"session_id": session.id, "position": game.position}
        events = _rows(connection, schema.key_events, KeyEvent._fields, **key)
        checks = _rows(connection, schema.checkpoints, Checkpoint._fields, **key)
        log = GameLog(
            list(map(KeyEvent._make, events)),
            list(map(Checkpoint._make, checks)),
            game.ticks,
            game.deaths,
            game.digest,
            game.outcome,
        )
        games.append(GameRecord(game.position, game.game, game.started_ms, game.interruptions, log))
    return games


def _rows(connection: Connection, table: Table, columns: Sequence[str], **key: int) -> Sequence[Row[Any]]:
    query = select(*(table.c[name] for name in columns)).filter_by(**key).order_by(*table.primary_key)
    return connection.execute(query).all()
