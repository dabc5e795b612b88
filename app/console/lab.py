"""What one running console knows beyond the store: its children, its watches and its messages."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from flask import current_app

from app.console.jobs import Jobs
from app.console.launcher import Child, Launcher
from app.console.room import RoomView
from app.console.watch import Watch
from app.doctor import Finding
from app.session.status import status_file
from experiment_protocols.errors import PlaylabError
from participants_db.recording.live import running_sessions
from participants_db.sessions import Session, sessions_by_uid
from participants_db.store import Store


class Message(NamedTuple):
    tone: Literal["ok", "warning"]
    lines: tuple[str, ...]


class Activity(NamedTuple):
    running: list[Watch]
    starting: list[str]  # codes whose window has not opened yet
    crashed: list[str]  # codes, until they are resumed, dismissed or acknowledged
    stamp: str  # changes when pages that show a status have become stale
    room: RoomView | None


class Lab:
    def __init__(self, store: Store, launcher: Launcher) -> None:
        self.store, self.launcher = store, launcher
        self.jobs = Jobs(store)
        self.findings: list[Finding] = []
        self._messages: deque[Message] = deque()
        self._children: dict[str, Child] = {}  # by the session's uid
        self._host: Child | None = None
        self._starting: dict[str, str] = {}  # codes, by uid
        self._watches: dict[str, Watch] = {}
        self._watching = threading.Lock()
        self._station_in_use = threading.Lock()

    def say(self, *lines: str, tone: Literal["ok", "warning"] = "ok") -> None:
        """Shown at the top of the next page."""
        self._messages.append(Message(tone, lines))

    def take_messages(self) -> list[Message]:
        messages, self._messages = self._messages, deque()
        return list(messages)

    @contextmanager
    def activity(self) -> Iterator[Activity]:
        """Follows the running sessions. Their watches hold still until the block ends."""
        with self._watching:
            running = {session.uid: session for session in running_sessions(self.store)}
            self._watches = {
                uid: self._watches.get(uid) or Watch(self.store, session) for uid, session in running.items()
            }
            for uid, watch in self._watches.items():
                watch.update(running[uid])
            alive = [uid for uid, child in self._children.items() if not child.ended.is_set()]
            self._starting = {
                uid: code for uid, code in self._starting.items() if uid in alive and uid not in running
            }
            states = {
                uid: (w.session.request, w.paused, w.call, bool(w.frozen_s))
                for uid, w in self._watches.items()
            }
            jobs = [(job.id, job.state) for job in self.jobs.listed()]
            crashed = [code for code in self._crashed(set(running)) if code not in self._starting.values()]
            room = self.room()
            stamp = str(hash(repr((states, self._starting, alive, crashed, jobs, room and room.stamp))))
            yield Activity(list(self._watches.values()), list(self._starting.values()), crashed, stamp, room)

    @contextmanager
    def station_alone(self, work: str) -> Iterator[None]:
        """For whatever needs the participant's screen, the tracker or the whole store."""
        if not self._station_in_use.acquire(blocking=False):
            raise PlaylabError(f"{work} must wait: the console is busy with something else.")
        try:
            with self.activity() as now:
                for code in [*now.starting, *(watch.session.code for watch in now.running)]:
                    raise PlaylabError(f"{work} must wait while {code} is running. Let it end, or stop it.")
            yield
        finally:
            self._station_in_use.release()

    def start(self, session: Session) -> None:
        if (last := self._children.get(session.uid)) and not last.ended.is_set():
            raise PlaylabError(f"{session.code} is still closing. Try again in a moment.")
        child = self.launcher.start(self.words("resume", session.code), self._log(session))
        with self._watching:
            self._children[session.uid], self._starting[session.uid] = child, session.code

    def room(self) -> RoomView | None:
        return RoomView.read(self.store, launched=bool(self._host and not self._host.ended.is_set()))

    def start_host(self) -> None:
        """For the room that is open. Like a session, the host outlives the console."""
        self._host = self.launcher.start(self.words("host"), self.new_log())

    def host_trouble(self) -> str | None:
        return self._host.error if self._host else None

    def trouble(self, session: Session) -> str | None:
        """What went wrong in the session's last run, even one that an earlier console started."""
        return (self._children.get(session.uid) or Child(self._log(session))).error

    def words(self, command: str, *arguments: str | Path) -> list[str]:
        return [command, *map(str, arguments), "--db", str(self.store.path)]

    def new_log(self) -> Path:
        return self.jobs.new_folder() / "log"

    def acknowledge_crash(self, session: Session) -> None:
        self._children.pop(session.uid, None)
        status_file(self.store, session.uid).unlink(missing_ok=True)

    def _crashed(self, running: set[str]) -> list[str]:
        """Those that left their status behind, or whose start from here failed."""
        left = {file.stem for file in status_file(self.store, "*").parent.glob("*.status")}
        failed = {uid for uid, child in self._children.items() if child.exit_code}
        found = sessions_by_uid(self.store, (left | failed) - running)
        return [session.code for session in found if session.resumable and "room" not in session.options]

    def _log(self, session: Session) -> Path:
        return Path(self.store.lock(session.uid).lock_file)  # an erasure removes the files of this name


def the_lab() -> Lab:
    return current_app.extensions["lab"]
