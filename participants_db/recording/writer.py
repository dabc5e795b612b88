"""The one thread that commits a session's rows, so that nothing else waits for the disk."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import Timeout
from sqlalchemy import Connection, Executable, bindparam, select, update

from experiment_protocols.errors import PlaylabError
from participants_db.errors import StoreError
from participants_db.schema.recordings import sessions
from participants_db.sessions import Progress, Session
from participants_db.store import Store

COMMIT_EVERY_S = 0.1
_WAIT_FOR_LOCK_S = 1.0  # then the session pauses and says so
_SIMULATED_GROUP_WAIT_S = 60.0  # all of its members queue for one store at once

_UPDATE_SESSION = update(sessions).where(sessions.c.id == bindparam("of_session"))
_REQUEST = select(sessions.c.request).where(sessions.c.id == bindparam("of_session"))


class Write(NamedTuple):
    statement: Executable
    rows: list[dict[str, Any]]


def session_change(session: Session, **values: Any) -> Write:
    return Write(_UPDATE_SESSION, [{"of_session": session.id, **values}])


class Writer:
    """Commits in order, in short batches. If that fails, `failure` says why, and it keeps trying."""

    def __init__(self, store: Store, session: Session) -> None:
        self.failure: str | None = None
        self.request: str | None = None  # see `ask_session`
        self._store, self._session = store, session
        self._lock = store.lock(session.uid)
        self._queue: deque[Sequence[Write] | threading.Event] = deque()
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._write_until_closed, name="recorder", daemon=True)

    def open(self) -> None:
        """Marks the session as running, unless it ended or was dismissed since it was looked up."""
        try:
            self._lock.acquire(timeout=0.5)
        except Timeout:
            raise PlaylabError(f"The session {self._session.code} is running in another window.") from None
        still_open = (sessions.c.status != "finished") & sessions.c.dismissal.is_(None)
        change = session_change(self._session, status="running", request=None)
        try:
            with self._store.writing() as connection:
                if not connection.execute(_UPDATE_SESSION.where(still_open), change.rows).rowcount:
                    raise PlaylabError(f"The session {self._session.code} has ended. Use another code.")
        except BaseException:
            self._lock.release()
            raise
        self._thread.start()

    def close(self, ending: Progress) -> None:
        self.put(session_change(self._session, status=ending, request=None))
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._lock.release()
        if ending == "finished":
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        if self._queue:
            raise StoreError(f"{self.failure} Then resume {self._session.code}: all that was saved is kept.")

    def put(self, *writes: Write) -> None:
        """The writes of one call always land in the same transaction."""
        self._queue.append([write for write in writes if write.rows])

    def saved(self) -> threading.Event:
        """Commits now. The event is set once everything put before this call is on disk."""
        done = threading.Event()
        self._queue.append(done)
        self._wake.set()
        return done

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
        in_group = self._session.kind == "simulated" and self._session.group
        wait_s = _SIMULATED_GROUP_WAIT_S if in_group else _WAIT_FOR_LOCK_S
        with self._store.writing(wait_s) if writes else self._store.reading() as connection:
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
    """Asks a running session to "pause" or "stop", answers its call, or with None lets it go on."""
    with store.writing() as connection:
        connection.execute(_UPDATE_SESSION, {"of_session": session.id, "request": request})
