"""Agents' actions, applied to many games at once through the one physics step.

A game is a row of integers: the physics' state and then the fields below. A copy of it saves everything.
"""

import numpy as np
from numba.extending import register_jitable

from experiment_protocols.tasks.platformer import controls, physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.versions import Version

TICKS, LAST_BUTTONS, CHANCE, ENDING = range(physics.STATE_SIZE, physics.STATE_SIZE + 4)
GAME_SIZE = ENDING + 1
GOING, TERMINATED, TRUNCATED = range(3)

# Actions are keys, so that what they do depends on the version, as it does for people.
STEERING_KEYS = ((), ("W",), ("A",), ("S",), ("D",))
ACTION_KEYS = STEERING_KEYS + tuple((*keys, "SPACE") for keys in STEERING_KEYS)
ACTIONS = len(ACTION_KEYS)
WITH_SPACE = len(STEERING_KEYS)  # add this to a steering action

_REPEAT, _STICKY, _DEATH_ENDS, _LIMIT, _BUTTONS = range(5)
_CHANCES = 1 << 24

# Counting references to the arrays would take longer than the work itself.
inlined = register_jitable(_nrt=False, forceinline=True)


def action_buttons(version: Version) -> list[int]:
    buttons = controls.key_buttons(version)
    return [sum(buttons[key] for key in keys) for keys in ACTION_KEYS]


def pack_rules(version: Version, repeat: int, sticky: float, death_ends: bool, limit_s: float) -> np.ndarray:
    """One array, because each argument of a compiled call costs about as much as a tick."""
    numbers = [repeat, round(sticky * _CHANCES), death_ends, controls.tick_limit(limit_s)]
    return np.array(numbers + action_buttons(version), np.int64)


@inlined
def _draw_lot(game: np.ndarray) -> int:
    """A number below `_CHANCES`, from Knuth's 64-bit linear congruential generator."""
    game[CHANCE] = game[CHANCE] * 6364136223846793005 + 1442695040888963407
    return (game[CHANCE] >> 40) & (_CHANCES - 1)


@inlined
def _begin(game: np.ndarray, starts: np.ndarray) -> None:
    """A new game from one of the starts, each of which is a physics state."""
    start = _draw_lot(game) * len(starts) // _CHANCES
    for field in range(physics.STATE_SIZE):
        game[field] = starts[start, field]
    game[TICKS], game[LAST_BUTTONS], game[ENDING] = 0, 0, GOING


@inlined
def _act(game: np.ndarray, action: int, terrain: np.ndarray, rules: np.ndarray, acted: np.ndarray) -> int:
    """Hold an action's keys for one step, note each tick's buttons in `acted`, and return the ending."""
    for tick in range(rules[_REPEAT]):
        if game[ENDING] != GOING:
            break
        buttons = rules[_BUTTONS + action]
        if 0 < tick == rules[_REPEAT] - 1:
            buttons &= ~physics.JUMP  # so that the next step's jump is a fresh press
        if rules[_STICKY] and _draw_lot(game) < rules[_STICKY]:
            buttons = game[LAST_BUTTONS]
        physics.step(game, terrain, buttons)
        acted[tick] = game[LAST_BUTTONS] = buttons
        game[TICKS] += 1
        if game[physics.MODE] == physics.WON or (rules[_DEATH_ENDS] and game[physics.MODE] == physics.DYING):
            game[ENDING] = TERMINATED
        elif game[TICKS] >= rules[_LIMIT]:
            game[ENDING] = TRUNCATED
    return game[ENDING]


@kernel
def act(game: np.ndarray, action: int, terrain: np.ndarray, rules: np.ndarray, acted: np.ndarray) -> int:
    return _act(game, action, terrain, rules, acted)


@kernel
def act_in_all(
    games: np.ndarray,
    actions: np.ndarray,
    terrain: np.ndarray,
    rules: np.ndarray,
    acted: np.ndarray,
    starts: np.ndarray,
) -> bool:
    """A game that had ended starts again instead. False, with nothing done, if an action does not exist."""
    for action in actions:
        if not 0 <= action < ACTIONS:
            return False
    for number in range(len(games)):
        if games[number, ENDING] == GOING:
            _act(games[number], actions[number], terrain, rules, acted[number])
        else:
            _begin(games[number], starts)
    return True
