"""Reading back what a session recorded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, bindparam, func, select

from experiment_protocols.equipment.gaze import Samples, unpack_samples
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.key_log import Checkpoint, GameLog, KeyEvent
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.groups import Move
from participants_db.schema import pairs, recordings
from participants_db.sessions import Session
from participants_db.store import Store

Aois = dict[int, dict[str, Box]]  # by layout, then by name


class Event(NamedTuple):
    time_ms: float
    name: str
    data: dict[str, Any]
    block: str | None = None


class Trial(NamedTuple):
    block: str
    trial: int  # from 1, counting on through its task's blocks
    onset_ms: float  # of its last showing
    end_ms: float  # the response, or the deadline
    timed_out: bool
    training: bool
    layout: int  # which of the block's sets of AOIs was on the screen
    paid_points: int
    data: dict[str, Any]  # the task's own


class Look(NamedTuple):
    """A look known without a tracker: a box uncovered by the pointer, or a model's attention."""

    aoi: str
    onset_ms: float
    offset_ms: float
    block: str = ""
    trial: int = 0


class Answer(NamedTuple):
    block: str
    trial: int | None  # that the question was about
    item: str
    value: str | None  # None if it was skipped
    time_ms: float


class GameRecord(NamedTuple):
    block: str
    position: int  # from 1, counting on through the session
    game: str
    started_ms: float
    interruptions: int
    paid_points: int
    log: GameLog


class Exchange(NamedTuple):
    """One side of a round between people, as the host stored it. A station's store has none."""

    block: str
    round: int  # from 0 in each block
    move: Move
    other_move: Move
    substitute: bool  # a program played in the other's seat
    partner: str | None = None  # the uid of their session, unless they were erased
    clock_offset_ms: float | None = None  # from the session's clock to the group's
    clock_error_ms: float | None = None


class Gaze(NamedTuple):
    source: str
    samples: Samples


@dataclass
class Record:
    """Everything of one session but its gaze."""

    session: Session
    events: list[Event] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    games: list[GameRecord] = field(default_factory=list)
    aois: dict[str, Aois] = field(default_factory=dict)  # by block
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def points(self) -> int:
        """Those that are paid."""
        return sum(trial.paid_points for trial in self.trials) + sum(game.paid_points for game in self.games)

    @property
    def has_data(self) -> bool:
        """Whether any task has begun. None begins before consent."""
        return bool(self.trials or self.answers or self.games)

    @property
    def played_blocks(self) -> set[str]:
        """Those with a trial or a game."""
        return {trial.block for trial in self.trials} | {game.block for game in self.games}

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]

    def of(self, block: AssignedBlock) -> "BlockRecord":
        def own(rows: Iterable[Any]) -> list[Any]:
            return [row for row in rows if row.block == block.name]

        lists = own(self.events), own(self.trials), own(self.looks), own(self.answers), own(self.games)
        return BlockRecord(self.session, block, self.aois.get(block.name, {}), *lists, own(self.exchanges))


@dataclass(frozen=True)
class BlockRecord:
    """One block's share of a record."""

    session: Session
    block: AssignedBlock
    aois: Aois
    events: list[Event]
    trials: list[Trial]
    looks: list[Look]
    answers: list[Answer]
    games: list[GameRecord]
    exchanges: list[Exchange]

    def named(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]

    def last_answers(self, trial: int | None = None) -> dict[str, str | None]:
        """By item: those about a trial, or by default those about none."""
        return {answer.item: answer.value for answer in self.answers if answer.trial == trial}


def read_record(store: Store, session: Session, keys: bool = True) -> Record:
    """As it stood at one moment. Without `keys`, its games come with their totals alone."""
    with store.reading() as connection:

        def rows(table: Table, kind: Any) -> list[Any]:
            return list(map(kind._make, _rows(connection, session, table, kind._fields)))

        record = Record(
            session,
            events=rows(recordings.events, Event),
            trials=rows(recordings.trials, Trial),
            looks=rows(recordings.looks, Look),
            answers=rows(recordings.answers, Answer),
            games=read_games_in(connection, session, keys),
            exchanges=rows(pairs.exchanges, Exchange) if session.group else [],
        )
        for block, layout, name, *box in _rows(
            connection, session, recordings.aois, ("block", "layout", "aoi", *Box._fields)
        ):
            record.aois.setdefault(block, {}).setdefault(layout, {})[name] = Box(*box)
    return record


def read_games(store: Store, session: Session) -> list[GameRecord]:
    with store.reading() as connection:
        return read_games_in(connection, session, keys=True)


def read_games_in(connection: Connection, session: Session, keys: bool) -> list[GameRecord]:
    games = []
    for row in _rows(
        connection,
        session,
        recordings.games,
        (*GameRecord._fields[:-1], "ticks", "deaths", "digest", "outcome"),
    ):
        log = GameLog([], [], row.ticks, row.deaths, row.digest, row.outcome)
        if keys:
            events = _rows(
                connection, session, recordings.key_events, KeyEvent._fields, position=row.position
            )
            checks = _rows(
                connection, session, recordings.checkpoints, Checkpoint._fields, position=row.position
            )
            log.events, log.checkpoints = (
                list(map(KeyEvent._make, events)),
                list(map(Checkpoint._make, checks)),
            )
        games.append(GameRecord._make((*row[: len(GameRecord._fields) - 1], log)))
    return games


def read_gaze(store: Store, session: Session) -> Gaze | None:
    """A session keeps one tracker throughout, so its samples have one source."""
    with store.reading() as connection:
        chunks = _rows(connection, session, recordings.gaze_chunks, ("source", "fields", "samples"))
    if not chunks:
        return None
    return Gaze(chunks[0].source, unpack_samples((chunk.fields, chunk.samples) for chunk in chunks))


def last_time_ms(store: Store, session: Session) -> float | None:
    """The latest moment that the session's clock is known to have reached."""
    times = (
        recordings.events.c.time_ms,
        recordings.trials.c.end_ms,
        recordings.gaze_chunks.c.end_ms,
        recordings.answers.c.time_ms,
    )
    with store.reading() as connection:
        latest = [
            connection.scalar(select(func.max(time)).where(time.table.c.session_id == session.id))
            for time in times
        ]
    return max((time for time in latest if time is not None), default=None)


def _rows(
    connection: Connection, session: Session, table: Table, columns: tuple[str, ...], **key: int
) -> Sequence[Any]:
    query = _query(table, columns, ("session_id", *key))
    return connection.execute(query, {"session_id": session.id, **key}).all()


@cache
def _query(table: Table, columns: tuple[str, ...], key: tuple[str, ...]) -> Select[Any]:
    conditions = (table.c[name] == bindparam(name) for name in key)
    return select(*table.c[columns]).where(*conditions).order_by(*table.primary_key)
