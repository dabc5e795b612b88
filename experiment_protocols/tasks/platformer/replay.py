"""Recomputing a game from its keys alone."""

import math
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from experiment_protocols.key_log import (
    TICKS_PER_SECOND,
    Checkpoint,
    GameLog,
    KeyEvent,
    Outcome,
    tick_at,
)
from experiment_protocols.tasks.platformer import controls, physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.terrain import terrain_of
from experiment_protocols.tasks.platformer.versions import Version

POSITION_GRID = 4  # pixels: positions within one square of this size count as one


@dataclass(frozen=True)
class Replay:
    states: np.ndarray  # [ticks + 1, STATE_SIZE]: the state before each tick, and the last one
    buttons: np.ndarray  # [ticks]: what acted in each tick
    digests: np.ndarray  # [ticks]: the digest after each tick
    log: GameLog  # what a live game with these keys would have stored

    @property
    def path(self) -> np.ndarray:
        """x and y of the player's feet in the level's pixels, a row for each state."""
        return self.states[:, : physics.Y + 1]

    @property
    def deaths(self) -> int:
        return self.log.deaths

    @property
    def outcome(self) -> Outcome | None:
        return self.log.outcome

    @property
    def time_s(self) -> float:
        """The time played, which is the limit after a timeout."""
        return self.log.ticks / TICKS_PER_SECOND

    @property
    def unique_states(self) -> int:
        columns, rows = np.ascontiguousarray(self.path.T) // POSITION_GRID
        return int(np.count_nonzero(np.bincount(rows * (columns.max() + 1) + columns)))

    @property
    def ladder_jumps(self) -> np.ndarray:
        """The ticks in which the player jumped off a ladder."""
        modes, timers = self.states[:, physics.MODE], self.states[:, physics.TIMER]
        took_off = (modes[1:] == physics.AIRBORNE) & (timers[1:] == 1)
        return np.flatnonzero((modes[:-1] == physics.CLIMBING) & took_off)


def replay_game(level: Level, version: Version, time_limit_s: float, log: GameLog) -> Replay:
    """Play `log.events` for `log.ticks` ticks, or until the game ends. The log's results are not read."""
    limit, state, pad = controls.tick_limit(time_limit_s), physics.new_state(*level.start), controls.new_pad()
    states, buttons, digests = _play(
        state, terrain_of(level), pad, _encoded(log.events, version), max(0, min(log.ticks, limit))
    )
    ticks, every = len(buttons), controls.CHECKPOINT_TICKS
    checkpoints = list(map(Checkpoint, range(every, ticks + 1, every), digests[every - 1 :: every].tolist()))
    totals = (
        ticks,
        int(state[physics.DEATHS]),
        int(pad[controls.DIGEST]),
        controls.outcome_of(state, ticks, limit),
    )
    return Replay(states, buttons, digests, GameLog(log.events, checkpoints, *totals))


def first_mismatch(level: Level, version: Version, time_limit_s: float, log: GameLog) -> str | None:
    """In words, the first way in which a stored log differs from its replay, or None if it does not."""
    if fault := _impossible_event(log.events, log.ticks):
        return fault
    replayed = replay_game(level, version, time_limit_s, log).log
    if log.checkpoints != replayed.checkpoints:
        return _checkpoint_mismatch(log, replayed)
    for name in ("ticks", "deaths", "outcome"):
        stored, found = getattr(log, name), getattr(replayed, name)
        if stored != found:
            return f"{name} stored as {stored}, but the replay gives {found}"
    if log.digest != replayed.digest:
        return f"the keys or moves in the last second before tick {log.ticks} differ from those recorded"
    return None


def _encoded(events: list[KeyEvent], version: Version) -> np.ndarray:
    """A row for each event: its tick, and what `controls.encode` makes of it."""
    buttons = controls.key_buttons(version)
    return np.array([(event.tick, *controls.encode(event, buttons)) for event in events], np.int64).reshape(
        -1, 4
    )


def _impossible_event(events: list[KeyEvent], ticks: int) -> str | None:
    latest_ms = 0.0
    for number, (time_ms, tick, key, action) in enumerate(events, 1):
        if not latest_ms <= time_ms < math.inf:
            fault = "is out of order"
        elif tick != tick_at(time_ms):
            fault = f"is stored in tick {tick}, but its time lies in tick {tick_at(time_ms)}"
        elif tick > ticks:
            fault = f"comes after the game's last tick, {ticks}"
        else:
            latest_ms = time_ms
            continue
        return f"key event {number} ({key} {action} at {time_ms} ms) {fault}"
    return None


def _checkpoint_mismatch(log: GameLog, replayed: GameLog) -> str:
    stored, found = next(
        pair for pair in zip_longest(log.checkpoints, replayed.checkpoints) if pair[0] != pair[1]
    )
    if found is None:
        return (
            f"the replay ends at tick {replayed.ticks}, before the checkpoint stored for tick {stored.tick}"
        )
    if stored is None or stored.tick != found.tick:
        return f"the checkpoint for tick {found.tick} is missing"
    since = found.tick - controls.CHECKPOINT_TICKS
    return (
        f"the keys or moves between ticks {since} and {found.tick} "
        f"({since / TICKS_PER_SECOND:.0f} s into the game) differ from those recorded"
    )


@kernel
def _play(
    state: np.ndarray, terrain: np.ndarray, pad: np.ndarray, events: np.ndarray, ticks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    states = np.empty((ticks + 1, physics.STATE_SIZE), np.int32)
    buttons, digests = np.empty(ticks, np.uint8), np.empty(ticks, np.int64)
    event = 0
    for tick in range(ticks + 1):
        for field in range(physics.STATE_SIZE):
            states[tick, field] = state[field]
        while event < len(events) and events[event, 0] <= tick:
            controls.press(pad, events[event, 1], events[event, 2], events[event, 3])
            event += 1
        if tick == ticks or state[physics.MODE] == physics.WON:
            break
        buttons[tick] = controls.run_tick(state, terrain, pad)
        digests[tick] = pad[controls.DIGEST]
    return states[: tick + 1], buttons[:tick], digests[:tick]
