"""Examples for the clone, rebuilt from people's key logs."""

from typing import NamedTuple

import numpy as np

from analysis.agents.environment.frame_stacks import Examples
from analysis.agents.environment.stepping import ACTIONS, WITH_SPACE, action_buttons
from experiment_protocols.key_log import TICKS_PER_SECOND, GameLog
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.replay import Replay, replay_game
from experiment_protocols.tasks.platformer.versions import Version

FATAL_TICKS = 60  # before a death, in which the keys are taken for a mistake
LOOK_AHEAD_TICKS = 4  # people differ in when they jump, so that no single tick would ever favour it
STILL_EVERY = 4  # one resting example in so many shows no motion, so that the clone can also set off
_VERTICAL, _HORIZONTAL = physics.UP | physics.DOWN, physics.LEFT | physics.RIGHT


class Demonstration(NamedTuple):
    """A game that someone won."""

    version: Version
    log: GameLog

    def replay(self, level: Level) -> Replay:
        return replay_game(level, self.version, self.log.ticks / TICKS_PER_SECOND, self.log)


class Demonstrations(NamedTuple):
    description: str  # whose games these are
    games: list[Demonstration]


def examples_of(replay: Replay, version: Version, frames: int, repeat: int, keep_shortcuts: bool) -> Examples:
    """For each tick worth copying: the stack seen then, and the action of the step that follows.

    Pauses are cut out, because a clone that learnt to wait would see no change and wait for ever.
    """
    resting = replay.states[:, physics.MODE] <= physics.CLIMBING
    active = ~(resting[:-1] & resting[1:]) | np.diff(replay.path, axis=0).any(axis=1)
    states, resting = replay.states[:-1][active], resting[:-1][active]
    presses = np.diff(replay.buttons.astype(int) & physics.JUMP, prepend=0) > 0
    ahead = max(repeat, LOOK_AHEAD_TICKS)
    step_ends = np.minimum(np.arange(len(states)) + ahead - 1, len(states) - 1)
    actions = _steering(replay, version)[active][step_ends] + WITH_SPACE * _within(presses[active], ahead)
    unwanted = _within(states[:, physics.MODE] == physics.DYING, FATAL_TICKS)
    if not keep_shortcuts:
        unwanted |= _shortcuts(replay, ahead)[active]
    ticks = np.flatnonzero(~unwanted)
    spacing = np.where(resting[ticks] & (ticks % STILL_EVERY == 0), 0, repeat)
    seen = np.maximum(ticks[:, None] - np.outer(spacing, np.arange(frames)[::-1]), 0)
    return Examples(states[seen].astype(np.int16), np.eye(ACTIONS, dtype=np.float32)[actions[ticks]])


def _steering(replay: Replay, version: Version) -> np.ndarray:
    """An action has one direction. Of two held at once, the vertical counts only while it climbs."""
    climbs = (replay.states[1:, physics.MODE] == physics.CLIMBING) & (replay.buttons & _VERTICAL != 0)
    action_of = np.zeros(physics.JUMP, np.int64)  # opposite keys cancel, and stay 0
    action_of[action_buttons(version)[:WITH_SPACE]] = range(WITH_SPACE)
    sideways = (replay.buttons & _HORIZONTAL != 0) & ~climbs
    return action_of[replay.buttons & np.where(sideways, _HORIZONTAL, _VERTICAL)]


def _within(flags: np.ndarray, ticks: int) -> np.ndarray:
    """Whether a flag is set in this tick or in the `ticks - 1` that follow."""
    return np.convolve(flags, np.ones(ticks))[ticks - 1 :] > 0


def _shortcuts(replay: Replay, ahead: int) -> np.ndarray:
    """The ticks from the decision to jump off a ladder until the landing."""
    resting = np.append(
        np.flatnonzero(replay.states[:, physics.MODE] <= physics.CLIMBING), len(replay.buttons)
    )
    ticks = np.zeros(len(replay.buttons), bool)
    for jump in replay.ladder_jumps:
        ticks[max(jump - ahead + 1, 0) : resting[resting > jump][0]] = True
    return ticks
