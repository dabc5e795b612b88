"""The way that a sensible person takes: plain moves between resting places, with jumps well timed.

The solver's perfect run is a poor model for people, because it jumps at the last pixel and steers in the air.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.levels import FALSE_PRINCESS, UNREACHABLE_PRINCESS, Level
from experiment_protocols.tasks.platformer.physics import DOWN, JUMP, LEFT, RIGHT, UP
from experiment_protocols.tasks.platformer.terrain import terrain_of

# A move is buttons held for one tick, and then until the player is at rest again.
MOVES = np.array([LEFT, RIGHT, UP, DOWN, JUMP | LEFT, JUMP | RIGHT, JUMP | UP])
PLAIN, SHORTCUTS, FIRST_LURE = range(3)  # the plans; one for each false princess follows
_FATAL, _WINS = -1, -2
_NO_WAY = 1 << 40
_JUMP_COST = 12  # in ticks, so that nobody hops along for nothing
_LADDER_JUMP_COST = 10_000
_PIXEL_SHORT_COST = 10_000  # of stopping short of a false princess: more than any way to her
_MARGIN = 14  # pixels of mistiming that a jump should survive


class Routes(NamedTuple):
    place_at: np.ndarray  # [mode, y, x]: the number of a resting place, or -1
    targets: np.ndarray  # [place, move]: where the move ends
    plans: np.ndarray  # [plan, place]: the move to make, or -1 at the aim or with no way to it


@lru_cache(maxsize=16)
def routes_of(level: Level) -> Routes:
    terrain = terrain_of(level)
    free = terrain & (physics.BLOCKED | physics.FIRE) == 0
    rests = np.stack([terrain & physics.FLOOR != 0, terrain & (physics.LADDER_UP | physics.LADDER_DOWN) != 0])
    places = np.argwhere(rests & free)
    place_at = np.full(rests.shape, -1, np.int32)
    place_at[tuple(places.T)] = np.arange(len(places))
    targets, ticks = _try_moves(terrain, places, place_at)

    jumps = MOVES & JUMP != 0
    costs = ticks + _risk(places, place_at, targets) + _JUMP_COST * jumps
    ladder_jumps = np.outer(places[:, 0] == physics.CLIMBING, jumps)
    plain = costs + _LADDER_JUMP_COST * ladder_jumps
    daring = np.where(ladder_jumps, ticks, costs)
    never_stop = np.full(len(places), _NO_WAY)
    plans = [_plan(targets, plain, never_stop), _plan(targets, daring, never_stop)]
    for cell in level.find(FALSE_PRINCESS + UNREACHABLE_PRINCESS):
        x, y = cell.feet  # one stops as near to her as one can get, and rather on her own floor
        distance = abs(places[:, 2] - x) + 3 * abs(places[:, 1] - y)
        plans.append(_plan(np.maximum(targets, _FATAL), plain, distance * _PIXEL_SHORT_COST))
    return Routes(place_at, targets, np.stack(plans))


def direct_run(level: Level) -> list[int]:
    """The buttons for each tick of a clean run without shortcuts. It is empty if plain moves cannot win."""
    routes, terrain, state = routes_of(level), terrain_of(level), physics.new_state(*level.start)
    run: list[int] = []
    while state[physics.MODE] < physics.DYING:
        if not physics.at_rest(state):
            buttons = run[-1] & ~JUMP
        elif (move := routes.plans[PLAIN, place_of(state, routes.place_at)]) >= 0:
            buttons = int(MOVES[move])
        else:
            break
        physics.step(state, terrain, buttons)
        run.append(buttons)
    return run if state[physics.MODE] == physics.WON else []


@kernel
def place_of(state: np.ndarray, place_at: np.ndarray) -> int:
    return place_at[state[physics.MODE], state[physics.Y], state[physics.X]]


def _risk(places: np.ndarray, place_at: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A cost for jumps that would kill if they came a little early or late."""
    mode, y, x = places.T
    risk = np.zeros(targets.shape, np.int64)
    for error in range(-_MARGIN, _MARGIN + 1):
        mistimed = place_at[mode, y, np.clip(x + error, 0, place_at.shape[2] - 1)]
        # Past an edge there is no place to jump from, and beside an enemy no living to do it.
        fails = (targets[mistimed] == _FATAL) | (mistimed < 0)[:, None]
        risk += fails * (_MARGIN + 1 - abs(error))
    return risk * (MOVES & JUMP != 0)


@kernel
def _try_moves(
    terrain: np.ndarray, places: np.ndarray, place_at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    targets, ticks = (
        np.empty((len(places), len(MOVES)), np.int32),
        np.zeros((len(places), len(MOVES)), np.int64),
    )
    state = np.zeros(physics.STATE_SIZE, np.int32)
    for place, (mode, y, x) in enumerate(places):
        for move, buttons in enumerate(MOVES):
            state[:] = 0
            state[physics.X], state[physics.Y], state[physics.MODE] = x, y, mode
            if not buttons & JUMP:  # to rest in an enemy's place, one must have removed it
                state[physics.REMOVED] = physics.enemy_bit(terrain[y, x])
            while ticks[place, move] == 0 or physics.SLIPPING <= state[physics.MODE] <= physics.AIRBORNE:
                physics.step(state, terrain, buttons)
                ticks[place, move] += 1
            if physics.at_rest(state):
                targets[place, move] = place_of(state, place_at)
            else:
                targets[place, move] = _WINS if state[physics.MODE] == physics.WON else _FATAL
    return targets, ticks


@kernel
def _plan(targets: np.ndarray, costs: np.ndarray, cost_of_stopping: np.ndarray) -> np.ndarray:
    """The cheapest move from each place, by sweeping to and fro until nothing improves."""
    cost_left, plan = cost_of_stopping.copy(), np.full(len(targets), -1, np.int8)
    order, improved = np.arange(len(targets)), True
    while improved:
        order, improved = order[::-1].copy(), False
        for place in order:
            for move in range(len(MOVES)):
                target = targets[place, move]
                if target != _FATAL:
                    cost = costs[place, move] + (0 if target == _WINS else cost_left[target])
                    if cost < cost_left[place]:
                        cost_left[place], plan[place], improved = cost, move, True
    return plan
