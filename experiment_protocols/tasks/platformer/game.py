"""A game as it is played live. It has no clock of its own, and needs no compiling."""

import math

import numpy as np

from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import (
    TICKS_PER_SECOND,
    Checkpoint,
    GameLog,
    KeyEvent,
    Outcome,
    tick_at,
)
from experiment_protocols.tasks.platformer import controls, physics
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.terrain import terrain_of
from experiment_protocols.tasks.platformer.versions import Version


class Game:
    """Times are milliseconds on the game's clock. A tick is run once its time is over."""

    def __init__(self, level: Level, version: Version, time_limit_s: float) -> None:
        self.state = physics.new_state(*level.start)
        self.ticks = 0
        self.time_ms = 0.0  # the latest moment that the game has seen
        self._terrain = terrain_of(level)
        self._buttons = controls.key_buttons(version)
        self._limit = controls.tick_limit(time_limit_s)
        self._pad = controls.new_pad()
        self._held: set[str] = set()
        self._events: list[KeyEvent] = []
        self._checkpoints: list[Checkpoint] = []

    @classmethod
    def resume(cls, level: Level, version: Version, time_limit_s: float, stored: GameLog) -> "Game":
        """The game at the end of `stored`. Its next hand-over releases the keys that were held then."""
        game = cls(level, version, time_limit_s)
        for event in stored.events:
            game.key(event.time_ms, event.key, event.action)
        game.advance_to(stored.ticks)
        if game.hand_over() != stored:
            raise PlaylabError("The interrupted game does not match its stored keys. Run `playlab verify`.")
        game.release_keys(game.time_ms)
        return game

    @property
    def outcome(self) -> Outcome | None:
        return controls.outcome_of(self.state, self.ticks, self._limit)

    def key(self, time_ms: float, key: str, action: str) -> None:
        """Log a key and let it act. Repeats of a held key, and keys after the end, are dropped."""
        time_ms = max(round(time_ms, 3), self.time_ms)
        self.advance_to(tick_at(time_ms))
        if self.outcome or (action == "down") == (key in self._held):
            return
        self._held ^= {key}
        self.time_ms = time_ms
        event = KeyEvent(time_ms, self.ticks, key, action)
        self._events.append(event)
        controls.press(self._pad, *controls.encode(event, self._buttons))

    def release_keys(self, time_ms: float) -> None:
        for key in sorted(self._held):
            self.key(time_ms, key, "up")

    def advance_to(self, tick: int) -> None:
        """Run every tick before this one, or until the game ends."""
        while self.ticks < tick and not self.outcome:
            controls.run_tick(self.state, self._terrain, self._pad)
            self.ticks += 1
            self.time_ms = first_moment_of(self.ticks)
            if self.ticks % controls.CHECKPOINT_TICKS == 0:
                self._checkpoints.append(Checkpoint(self.ticks, int(self._pad[controls.DIGEST])))

    def next_state(self) -> np.ndarray:
        """Where the current tick will lead if no key changes. It serves only to draw between ticks."""
        state = self.state.copy()
        controls.run_tick(state, self._terrain, self._pad.copy())
        return state

    def hand_over(self) -> GameLog:
        """The events and checkpoints since the last hand-over, with the totals so far."""
        deaths, digest = int(self.state[physics.DEATHS]), int(self._pad[controls.DIGEST])
        log = GameLog(self._events, self._checkpoints, self.ticks, deaths, digest, self.outcome)
        self._events, self._checkpoints = [], []
        return log


def first_moment_of(tick: int) -> float:
    """The first whole microsecond within a tick, in milliseconds."""
    return math.ceil(tick * 1_000_000 / TICKS_PER_SECOND) / 1000
