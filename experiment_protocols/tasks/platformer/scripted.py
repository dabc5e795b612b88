"""Simulated players. They follow a route with a person's pauses, wrong turns and mistimed jumps."""

import math
from typing import NamedTuple

import numpy as np

from experiment_protocols.key_log import TICKS_PER_SECOND, GameLog, KeyEvent
from experiment_protocols.tasks.platformer import controls, physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.physics import JUMP, LEFT, RIGHT
from experiment_protocols.tasks.platformer.replay import replay_game
from experiment_protocols.tasks.platformer.routes import (
    FIRST_LURE,
    MOVES,
    PLAIN,
    SHORTCUTS,
    Routes,
    place_of,
    routes_of,
)
from experiment_protocols.tasks.platformer.terrain import terrain_of
from experiment_protocols.tasks.platformer.versions import KeyMap, Version

SHORTEST_HOLD = 3  # ticks


class Habits(NamedTuple):
    """How one player behaves in one game. Times are in ticks."""

    first_look: float  # before the first key
    pause: float  # the usual length of a hesitation
    pause_chance: float  # before each stretch of the way
    stray_chance: float  # of trying a wrong key instead
    timing_error: float  # the standard deviation of a jump's moment
    plan: int  # of `Routes.plans`
    lure: int  # the plan that is followed first, until it disappoints


class _Run(NamedTuple):
    state: np.ndarray
    terrain: np.ndarray
    buttons: np.ndarray  # for each tick up to the limit
    ticks: np.ndarray  # one number: how many of them are played


def usual_difficulty(version: Version) -> float:
    """From 0 for the original to 1. These weights are invented, not fitted to people."""
    masks = version.mask_identity + version.mask_affordances + version.mask_similarity
    weights = (
        0.5 * (version.keys != KeyMap()),
        0.55 * (version.skin == "boxes"),
        0.3 * version.ladders_as_wall,
        0.2 * version.false_princesses,
        0.6 * (version.gravity != "down"),
        0.35 * masks,
    )
    return min(sum(weights), 1.0)


def play_scripted(
    level: Level,
    version: Version,
    time_limit_s: float,
    skill: float,
    practice: float,
    rng: np.random.Generator,
    difficulty: float | None = None,
) -> GameLog:
    """One whole game. `skill` runs from 0 to 1, and `practice` counts the games played before.

    `difficulty` is all that a version does to the player: with one value for all, versions do not differ.
    """
    difficulty = usual_difficulty(version) if difficulty is None else difficulty
    routes = routes_of(level)
    lures = len(routes.plans) - FIRST_LURE if version.false_princesses else 0
    habits = _habits(skill, practice, difficulty, lures, rng)
    limit = controls.tick_limit(time_limit_s)
    run = _Run(
        physics.new_state(*level.start), terrain_of(level), np.zeros(limit, np.uint8), np.zeros(1, int)
    )
    _play(run, routes, habits, int(rng.integers(2**32)))
    return log_of_buttons(level, version, time_limit_s, run.buttons[: run.ticks[0]], rng)


def log_of_buttons(
    level: Level, version: Version, time_limit_s: float, buttons: np.ndarray, rng: np.random.Generator
) -> GameLog:
    """The log of a game with these buttons in each tick. Each key changes at a random moment of its tick."""
    keys, bits = zip(*controls.key_buttons(version).items(), strict=True)
    held = np.asarray(buttons, np.uint8)[:, None] & np.array(bits, np.uint8) != 0
    ticks, which = np.nonzero(np.diff(held, axis=0, prepend=False))
    times = ((ticks + rng.uniform(0.001, 0.999, len(ticks))) * 1000 / TICKS_PER_SECOND).round(3)
    changes = sorted(
        zip(times.tolist(), ticks.tolist(), which.tolist(), held[ticks, which].tolist(), strict=True)
    )
    events = [
        KeyEvent(time_ms, tick, keys[key], "down" if down else "up") for time_ms, tick, key, down in changes
    ]
    return replay_game(level, version, time_limit_s, GameLog(events, ticks=len(held))).log


def _habits(skill: float, practice: float, difficulty: float, lures: int, rng: np.random.Generator) -> Habits:
    novelty = math.exp(-practice / 1.2)
    trouble = max(0.0, 0.5 * (1 - skill) + 0.4 * novelty + 0.35 * difficulty + rng.normal(0, 0.05))
    plan = SHORTCUTS if rng.random() < (2 * skill - 1) * (1 - novelty) else PLAIN
    lured = lures > 0 and rng.random() < difficulty * (2 + 2 * novelty)
    return Habits(
        first_look=40 + 300 * trouble,
        pause=14 + 50 * trouble,
        pause_chance=min(0.2 + 0.55 * trouble, 0.9),
        stray_chance=min(0.02 + 0.25 * trouble, 0.5),
        timing_error=5.6 + 3.8 * trouble,
        plan=plan,
        lure=FIRST_LURE + int(rng.integers(lures)) if lured else plan,
    )


@kernel
def _play(run: _Run, routes: Routes, habits: Habits, seed: int) -> None:
    np.random.seed(seed)
    plan = habits.lure
    _hold(run, 0, _about(habits.first_look))
    while not _is_over(run):
        if run.state[physics.MODE] == physics.DYING:
            _hold(run, 0, physics.DYING_TICKS + _about(habits.pause))
            plan = plan if np.random.random() < 0.4 else habits.plan
        elif not physics.at_rest(run.state):
            _hold(run, run.buttons[run.ticks[0] - 1] & ~JUMP, 1)
        else:
            if np.random.random() < habits.pause_chance:
                _hold(run, 0, _about(habits.pause))
            if np.random.random() < habits.stray_chance:
                _stray(run)
            elif not _follow(run, routes, routes.plans[plan], habits.timing_error):
                # At a false princess, or as near as one gets, a last leap shows that she leads nowhere.
                _jump(run, RIGHT if run.state[physics.FACING] > 0 else LEFT)
                plan = habits.plan


@kernel
def _follow(run: _Run, routes: Routes, plan: np.ndarray, timing_error: float) -> bool:
    """Go one stretch of the plan, up to and including its next jump. False if it leads no further."""
    place = place_of(run.state, routes.place_at)
    move, pixels, stamina = plan[place], 0, _about(130.0)
    if move < 0:
        return False
    while place >= 0 and plan[place] == move and not MOVES[move] & JUMP and pixels < stamina:
        place, pixels = routes.targets[place, move], pixels + 1
    following = MOVES[plan[place]] if place >= 0 and plan[place] >= 0 else 0
    if following & JUMP:
        if pixels:
            _hold(run, MOVES[move], max(pixels + round(np.random.normal(0, timing_error)), SHORTEST_HOLD))
        _jump(run, following & ~JUMP)
    elif following == MOVES[move]:  # a breather, taken well before whatever comes next
        _hold(run, following, max(pixels - 30, SHORTEST_HOLD))
    else:
        _hold(run, MOVES[move], pixels + SHORTEST_HOLD + _about(3.0))
    return True


@kernel
def _stray(run: _Run) -> None:
    buttons = MOVES[np.random.randint(len(MOVES))]
    if buttons & JUMP:
        _jump(run, buttons & ~JUMP if np.random.random() < 0.3 else 0)
    else:
        _hold(run, buttons, SHORTEST_HOLD + _about(14.0))
    _hold(run, 0, _about(12.0))


@kernel
def _jump(run: _Run, direction: int) -> None:
    _hold(run, direction | JUMP, SHORTEST_HOLD + min(_about(4.0), 12))
    _hold(run, direction, SHORTEST_HOLD)


@kernel
def _hold(run: _Run, buttons: int, ticks: int) -> None:
    for _ in range(ticks):
        if _is_over(run):
            return
        run.buttons[run.ticks[0]] = buttons
        run.ticks[0] += 1
        physics.step(run.state, run.terrain, buttons)


@kernel
def _is_over(run: _Run) -> bool:
    return run.ticks[0] == len(run.buttons) or run.state[physics.MODE] == physics.WON


@kernel
def _about(ticks: float) -> int:
    """A length with a long tail, as people's delays have."""
    return 1 + int(ticks * np.random.lognormal(0, 0.5))
