"""A session as the experimenter follows it: where it stands, and what needs their attention."""

import time
from dataclasses import dataclass
from typing import Any

from app.session.partner import WAITING
from app.session.screen_names import screen_title
from app.session.status import Status, read_status
from app.session.task import Progress, runner_for
from experiment_protocols.protocol.blocks import AssignedBlock
from participants_db.recording.live import Follower
from participants_db.sessions import Session
from participants_db.store import Store

FROZEN_AFTER_S = 6  # opening a window can take a few

_PAUSES = {
    "pause": "Paused",
    "escape": "Escape was pressed: being asked whether to stop",
    "focus": "Paused, because their window lost the focus. It goes on when it is clicked",
    "stop": "Stopping",
}
_IN_A_TRIAL = ("trial", "feedback", "confirmation", "fixation", "blank")


@dataclass
class Attempts:
    count: int = 0
    passed: bool = False


class Watch:
    def __init__(self, store: Store, session: Session) -> None:
        self.session = session
        self.status: Status | None = None
        self._store, self._follower = store, Follower(store, session)
        self.record = self._follower.record

    def update(self, session: Session) -> None:
        self.session = session
        self._follower.update(session)
        if session.progress == "running":
            self.status = read_status(self._store, session) or self.status

    @property
    def block(self) -> AssignedBlock | None:
        name = self.status and self.status.block
        return next((block for block in self.session.blocks if block.name == name), None)

    @property
    def frozen_s(self) -> float | None:
        """How long the session has not looked for input, once that is too long."""
        silent_s = self.status.idle_s + time.time() - self.status.written_at if self.status else 0
        return silent_s if silent_s >= FROZEN_AFTER_S else None

    @property
    def paused(self) -> bool:
        return bool(self.status and (self.status.pause_reason or self.status.screen == "pause_over"))

    @property
    def alarm(self) -> str | None:
        """For the red bar."""
        if seconds := self.frozen_s:
            return f"The session has not responded for {seconds:.0f} s. If that lasts, stop it and resume."
        if not self.status:
            return None
        failure = self.status.pause_reason if self.status.pause_reason not in _PAUSES else None
        return next(filter(None, [failure, *self.status.alarms]), None)

    @property
    def call(self) -> dict[str, Any] | None:
        """The decision that waits for the experimenter."""
        return self.status.call if self.status else None

    @property
    def notice(self) -> str | None:
        """For the yellow bar."""
        if self.call:
            return self.call["text"]
        return (
            _PAUSES[reason]
            if self.status and (reason := self.status.pause_reason) in ("escape", "focus")
            else None
        )

    @property
    def place(self) -> str:
        if self.status is None:
            return "Starting"
        if self.status.pause_reason:
            return _PAUSES.get(self.status.pause_reason, "Paused")
        if self.call:
            return "Waiting for you"
        screen, block = self.status.screen, self.block
        if screen == WAITING:
            return screen_title(screen)
        if block and screen in _IN_A_TRIAL:
            done, total, _ = runner_for(block).progress(self.record.of(block))
            return f"{block.title}, trial {min(total, done + (screen in ('trial', 'fixation')))} of {total}"
        if not block:
            return screen_title(screen)
        return f"{block.title}: {screen_title(screen).lower().removeprefix(f'{block.task} ')}"

    def progress(self) -> list[tuple[AssignedBlock, Progress]]:
        return [(block, runner_for(block).progress(self.record.of(block))) for block in self.session.blocks]

    @property
    def share_done(self) -> tuple[int, int]:
        """Of all blocks together."""
        parts = [progress for _, progress in self.progress()]
        return sum(part.done for part in parts), sum(part.total for part in parts) or 1

    @property
    def has_come(self) -> bool:
        """In a room, a session may be running at an empty seat."""
        return bool(self.record.named("consent") or self.record.has_data)

    def replay_parts(self) -> list[str]:
        parts = (runner_for(block).replay_parts(self.record.of(block)) for block in self.session.blocks)
        return list(dict.fromkeys(part for each in parts for part in each))

    def comprehension(self) -> dict[str, dict[int, Attempts]]:
        """By block, then by question."""
        blocks: dict[str, dict[int, Attempts]] = {}
        for event in self.record.named("comprehension"):
            attempts = blocks.setdefault(event.block or "", {}).setdefault(event.data["question"], Attempts())
            attempts.count, attempts.passed = attempts.count + 1, event.data["correct"]
        return blocks

    def latest(self, name: str) -> dict[str, Any] | None:
        """The data of the last event of this name."""
        return next((event.data for event in reversed(self.record.events) if event.name == name), None)
