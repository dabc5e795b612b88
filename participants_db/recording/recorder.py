"""The one way in which people's, scripts' and models' events reach the store."""

import dataclasses
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import Timeout
from sqlalchemy import Connection, Executable, bindparam, func, insert, select, update

from experiment_protocols.equipment.gaze import Samples, fields_of
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.match import Look, Round, Timing
from experiment_protocols.tasks.platformer.log import GameLog
from participants_db import schema
from participants_db.enrolment.enrol import utc_now
from participants_db.schema import recordings
from participants_db.sessions import Progress, Session
from participants_db.store import Store, StoreError

COMMIT_EVERY_S = 0.1
_WAIT_FOR_LOCK_S = 1.0  # then the session pauses and says so

_INSERT = {table.name: insert(table) for table in schema.metadata.sorted_tables}
_UPDATE_SESSION = update(recordings.sessions).where(recordings.sessions.c.id == bindparam("of_session"))
_UPDATE_GAME = update(recordings.games).filter_by(
    session_id=bindparam("of_session"), position=bindparam("at_position")
)
_INTERRUPT_GAME = _UPDATE_GAME.values(interruptions=recordings.games.c.interruptions + 1)
_REQUEST = select(recordings.sessions.c.request).where(recordings.sessions.c.id == bindparam("of_session"))


class Write(NamedTuple):
    statement: Executable
    rows: list[dict[str, Any]]


class Recorder:
    """Calls return at once, from any thread; one writer commits them in order, in short batches.

    When a commit fails, nothing is dropped: `failure` says why, and the writer keeps trying.
    """

    def __init__(self, store: Store, session: Session) -> None:
        self.failure: str | None = None
        self.request: str | None = None
        self._store, self._session = store, session
        self._lock = store.lock(session.uid)
        self._queue: deque[Sequence[Write] | threading.Event] = deque()
        self._key_counts: dict[int, int] = defaultdict(int)
        self._wake = threading.Event()
        self._closing = False
        self._ending: Progress = "interrupted"
        self._writer = threading.Thread(target=self._write_until_closed, name="recorder", daemon=True)

    def __enter__(self) -> Self:
        try:
            self._lock.acquire(timeout=0.5)
        except Timeout:
            raise PlaylabError(f"The session {self._session.code} is running in another window.") from None
        try:
            self._claim()
        except BaseException:
            self._lock.release()
            raise
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._put(self._session_change(status=self._ending, request=None))
        self._closing = True
        self._wake.set()
        self._writer.join()
        self._lock.release()
        if self._ending == "finished":
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        if self._queue:
            raise StoreError(f"{self.failure} Then resume {self._session.code}: all that was saved is kept.")

    def saved(self) -> threading.Event:
        """Commits now. The event is set once everything recorded before this call is on disk."""
        done = threading.Event()
        self._queue.append(done)
        self._wake.set()
        return done

    def end_as(self, progress: Progress) -> None:
        self._ending = progress
        self._put(self._session_change(status=progress))

    def sitting(self, time_ms: float) -> None:
        """Ties the session's clock to the calendar, at the start and at each resume."""
        self.event(time_ms, "sitting", date=utc_now())

    def screen(self, geometry: Geometry, aois: Mapping[str, Box]) -> None:
        rows = ({"aoi": name, **box._asdict()} for name, box in aois.items())
        self._put(self._session_change(geometry=dataclasses.asdict(geometry)), self._insert("aois", rows))

    def event(self, time_ms: float, name: str, /, **data: Any) -> None:
        self._put(self._insert("events", [{"time_ms": time_ms, "name": name, "data": data}]))

    def comprehension(self, time_ms: float, task: str, question: int, answer: str, correct: bool) -> None:
        self.event(time_ms, "comprehension", task=task, question=question, answer=answer, correct=correct)

    def decision(self, played: Round, timing: Timing, looks: Iterable[Look] = ()) -> None:
        self._put(
            self._insert("trials", [played._asdict() | timing._asdict()]),
            self._insert("looks", (look._asdict() for look in looks)),
        )

    def gaze(self, samples: Samples, source: str) -> None:
        if len(samples):
            chunk = {"source": source, "end_ms": float(samples["time_ms"][-1]), "samples": samples.tobytes()}
            self._put(self._insert("gaze_chunks", [chunk | {"fields": fields_of(samples)}]))

    def answer(self, time_ms: float, item: str, value: str | None) -> None:
        self._put(self._insert("answers", [{"item": item, "value": value, "time_ms": time_ms}]))

    def game_started(self, time_ms: float, position: int, game: str) -> None:
        nothing_yet = dict.fromkeys(("interruptions", "ticks", "deaths", "digest"), 0)
        row = {"position": position, "game": game, "started_ms": time_ms, **nothing_yet}
        self._put(self._insert("games", [row]))
        self.event(time_ms, "game_started", position=position)

    def game_resumed(self, time_ms: float, position: int) -> None:
        """Flags a game that an earlier sitting left unfinished."""
        self._put(Write(_INTERRUPT_GAME, [{"of_session": self._session.id, "at_position": position}]))
        self.event(time_ms, "game_resumed", position=position)

    def game_progress(self, position: int, news: GameLog) -> None:
        first = self._key_counts[position]
        self._key_counts[position] += len(news.events)
        keys = (
            {"position": position, "number": number, **event._asdict()}
            for number, event in enumerate(news.events, first)
        )
        checks = ({"position": position, **check._asdict()} for check in news.checkpoints)
        totals = {"ticks": news.ticks, "deaths": news.deaths, "digest": news.digest, "outcome": news.outcome}
        self._put(
            self._insert("key_events", keys),
            self._insert("checkpoints", checks),
            Write(_UPDATE_GAME, [{"of_session": self._session.id, "at_position": position, **totals}]),
        )

    def _claim(self) -> None:
        """Marks the session as running, unless it ended or was dismissed since it was looked up."""
        sessions, keys = recordings.sessions.c, recordings.key_events.c
        still_open = (sessions.status != "finished") & sessions.dismissal.is_(None)
        change = self._session_change(status="running", request=None)
        counts = select(keys.position, func.count()).filter_by(session_id=self._session.id)
        with self._store.writing() as connection:
            if not connection.execute(_UPDATE_SESSION.where(still_open), change.rows).rowcount:
                raise PlaylabError(f"The session {self._session.code} has ended. Use another code.")
            for position, count in connection.execute(counts.group_by(keys.position)):
                self._key_counts[position] = count

    def _insert(self, table: str, rows: Iterable[dict[str, Any]]) -> Write:
        return Write(_INSERT[table], [{"session_id": self._session.id, **row} for row in rows])

    def _session_change(self, **values: Any) -> Write:
        return Write(_UPDATE_SESSION, [{"of_session": self._session.id, **values}])

    def _put(self, *writes: Write) -> None:
        """The writes of one call always land in the same transaction."""
        self._queue.append([write for write in writes if write.rows])

    def _write_until_closed(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait(COMMIT_EVERY_S)
            self._wake.clear()
            last_round = self._closing
            try:
                self._commit()
                self.failure = None
            except Exception as error:  # whatever it is, the session must hear of it
                self.failure = str(error)

    def _commit(self) -> None:
        batch = list(self._queue)
        writes = [write for entry in batch if not isinstance(entry, threading.Event) for write in entry]
        with self._store.writing(_WAIT_FOR_LOCK_S) if writes else self._store.reading() as connection:
            _execute(connection, writes)
            self.request = connection.scalar(_REQUEST, {"of_session": self._session.id})
        for _ in batch:
            if isinstance(entry := self._queue.popleft(), threading.Event):
                entry.set()


def _execute(connection: Connection, writes: list[Write]) -> None:
    """Inserts go first and together, a statement for each table; updates follow in their order."""
    inserts: dict[Executable, list[dict[str, Any]]] = defaultdict(list)
    for write in writes:
        if write.statement.is_insert:
            inserts[write.statement] += write.rows
    for statement, rows in [*inserts.items(), *(write for write in writes if not write.statement.is_insert)]:
        connection.execute(statement, rows)


def ask_session(store: Store, session: Session, request: str | None) -> None:
    """Asks a running session to "pause" or "stop", or with None to go on."""
    with store.writing() as connection:
        connection.execute(_UPDATE_SESSION, {"of_session": session.id, "request": request})
