"""Examples for the clone, rebuilt from a store's key logs."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from analysis.agents.stacks import Examples
from analysis.agents.stepping import ACTIONS, WITH_SPACE, action_buttons
from analysis.report.cohorts import PEOPLE, analysed
from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import RULES_VERSION
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND, GameLog
from experiment_protocols.tasks.platformer.replay import Replay, replay_game
from experiment_protocols.tasks.platformer.versions import Version
from participants_db.records import read_games
from participants_db.sessions import list_sessions
from participants_db.store import Store

REMEDY = "Record some, or run `playlab simulate --participants 32 --protocol platformer`."
MOST_GAMES = 1000  # of each kind; the earliest are taken
FATAL_TICKS = 60  # before a death, in which the keys are taken for a mistake
LOOK_AHEAD_TICKS = 4  # people differ in when they jump, so that no single tick would ever favour it
STILL_EVERY = 4  # one resting example in so many shows no motion, so that the clone can also set off
_VERTICAL, _HORIZONTAL = physics.UP | physics.DOWN, physics.LEFT | physics.RIGHT


class Demonstration(NamedTuple):
    version: Version
    log: GameLog

    def replay(self, level: Level) -> Replay:
        return replay_game(level, self.version, self.log.ticks / TICKS_PER_SECOND, self.log)


class Demonstrations(NamedTuple):
    words: str  # whose games these are
    games: list[Demonstration]


def read_demonstrations(store: Store, level: Level, include: Collection[str]) -> Demonstrations:
    """The games won on this map: participants' and those of `include`, or else simulated ones.

    All versions count. They share one physics, so any game can be redrawn and rekeyed for any of them.
    """
    found: dict[str, list[Demonstration]] = {kind: [] for kind in PEOPLE}
    for session in analysed(list_sessions(store, {"participant", "simulated", *include})):
        settings = session.protocol.platformer
        if settings.level == level and session.rules_version == RULES_VERSION:
            won = [game for game in read_games(store, session) if game.log.outcome == "won"]
            found[session.kind] += [Demonstration(settings.versions[game.game], game.log) for game in won]
            del found[session.kind][MOST_GAMES:]
    if "simulated" not in include and (found["participant"] or found["pilot"]):
        del found["simulated"]
    counts = [f"{apa.count(len(won), 'game')} of {PEOPLE[kind]}s" for kind, won in found.items() if won]
    if not counts:
        raise PlaylabError(f"{store} has no demonstrations: nobody in it won a game on this map. {REMEDY}")
    return Demonstrations(apa.listing(counts), [game for won in found.values() for game in won])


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
