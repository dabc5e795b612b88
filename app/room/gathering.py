"""The host's copies of its stations' sessions. They look to the console like sessions of its own computer."""

import json
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from app.room.messages import Held, SeatStatus, Upload
from app.session.status import status_file
from participants_db.recording.compaction import join_gaze
from participants_db.room.transfer import add_batch, held_rows, is_finished
from participants_db.sessions import Session, sessions_by_uid
from participants_db.store import Store


class Copies:
    """Use it from one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sessions: dict[str, Session] = {}
        self._locks: dict[str, FileLock] = {}  # held while a session is known to be running

    def session(self, uid: str) -> Session | None:
        """As it was first read: for what never changes about it."""
        if uid not in self._sessions:
            self._sessions |= {each.uid: each for each in sessions_by_uid(self._store, [uid])}
        return self._sessions.get(uid)

    def take(self, station: str, upload: Upload) -> Held:
        """Raises ValueError for what is not a recording."""
        session, batch = self.session(upload.uid), upload.batch
        if not session or session.options.get("room", {}).get("station") != station:
            return Held(uid=upload.uid, closed=True)
        progress = batch.heading.progress if batch and batch.heading else None
        if progress == "running":
            self._hold(session.uid)
        with self._store.writing() if batch else self._store.reading() as connection:
            if is_finished(connection, session):
                return Held(uid=upload.uid, closed=True)
            if not (batch and add_batch(connection, session, batch)):
                return Held(uid=upload.uid, rows=held_rows(connection, session))
        if progress not in (None, "running"):
            self._release(session.uid)
        return Held(uid=upload.uid, stored=True, closed=progress == "finished")

    def lose(self, station: str) -> None:
        """Its sessions count as interrupted until it is heard from again."""
        for uid in [uid for uid in self._locks if self._sessions[uid].options["room"]["station"] == station]:
            self._release(uid)

    def forget(self, uid: str) -> None:
        self._release(uid)
        self._sessions.pop(uid, None)

    def close(self) -> None:
        """Joining gaze takes a while, so it waits until nobody is playing."""
        for uid in list(self._locks):
            self._release(uid)
        for session in sessions_by_uid(self._store, list(self._sessions)):
            replace_text(status_file(self._store, session.uid), None)
            if session.progress == "finished":
                join_gaze(self._store, session)

    def _hold(self, uid: str) -> None:
        if uid not in self._locks:
            with suppress(Timeout):  # someone is just looking whether it is held; the next batch tries again
                (lock := self._store.lock(uid)).acquire(timeout=0.05, poll_interval=0.001)
                self._locks[uid] = lock

    def _release(self, uid: str) -> None:
        if lock := self._locks.pop(uid, None):
            lock.release()


def status_json(status: SeatStatus) -> str:
    """No process is named, since the console would end that one on its own computer."""
    return json.dumps(status.model_dump() | {"process": [0, 0], "written_at": time.time()})


def replace_text(file: Path, text: str | None) -> bool:
    """None removes the file. False if that must be tried again, as on Windows while it is being read."""
    try:
        if text is None:
            file.unlink(missing_ok=True)
        else:
            (draft := file.with_name(f"{file.name}-new")).write_text(text, encoding="utf-8")
            draft.replace(file)
    except OSError:
        return False
    return True
