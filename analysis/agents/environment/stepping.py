"""Agents' actions, applied to many games at once through the one physics step.

A game is a row of integers: the physics' state and then the fields below. A copy of it saves everything.
"""

import numpy as np
from numba.extending import register_jitable

from experiment_protocols.tasks.platformer import controls, physics
from experiment_protocols.tasks.platformer.compiled import kernel
from experiment_protocols.tasks.platformer.versions import Version

TICKS, LAST_BUTTONS, RNG_STATE, STATUS = range(physics.STATE_SIZE, physics.STATE_SIZE + 4)
GAME_SIZE = STATUS + 1
RUNNING, TERMINATED, TRUNCATED = range(3)

# Actions are keys, so that what they do depends on the version, as it does for people.
STEERING_KEYS = ((), ("W",), ("A",), ("S",), ("D",))
ACTION_KEYS = STEERING_KEYS + tuple((*keys, "SPACE") for keys in STEERING_KEYS)
ACTIONS = len(ACTION_KEYS)
WITH_SPACE = len(STEERING_KEYS)  # add this to a steering action

_REPEAT, _STICKY, _DEATH_ENDS, _LIMIT, _BUTTONS = range(5)
_RANDOM_RANGE = 1 << 24

# Counting references to the arrays would take longer than the work itself.
inlined = register_jitable(_nrt=False, forceinline=True)


def action_buttons(version: Version) -> list[int]:
    """For each action, the physics' buttons that its keys press in this version."""
    buttons = controls.key_buttons(version)
    return [sum(buttons[key] for key in keys) for keys in ACTION_KEYS]


def pack_rules(version: Version, repeat: int, sticky: float, death_ends: bool, limit_s: float) -> np.ndarray:
    """The options as one array, because each argument of a compiled call costs about as much as a tick."""
    numbers = [repeat, round(sticky * _RANDOM_RANGE), death_ends, controls.tick_limit(limit_s)]
    return np.array(numbers + action_buttons(version), np.int64)


@inlined
def _random_int(game: np.ndarray) -> int:
    """A number below `_RANDOM_RANGE`, from Knuth's 64-bit linear congruential generator."""
    game[RNG_STATE] = game[RNG_STATE] * 6364136223846793005 + 1442695040888963407
    return (game[RNG_STATE] >> 40) & (_RANDOM_RANGE - 1)


@inlined
def _reset(game: np.ndarray, starts: np.ndarray) -> None:
    """A new game from one of the starts, each of which is a physics state."""
    start = _random_int(game) * len(starts) // _RANDOM_RANGE
    for field in range(physics.STATE_SIZE):
        game[field] = starts[start, field]
    game[TICKS], game[LAST_BUTTONS], game[STATUS] = 0, 0, RUNNING


@inlined
def _step(
    game: np.ndarray, action: int, terrain: np.ndarray, rules: np.ndarray, held_buttons: np.ndarray
) -> int:
    """Holds the keys for one step, writes each tick's buttons to `held_buttons`, returns the status."""
    for tick in range(rules[_REPEAT]):
        if game[STATUS] != RUNNING:
            break
        buttons = rules[_BUTTONS + action]
        if 0 < tick == rules[_REPEAT] - 1:
            buttons &= ~physics.JUMP  # so that the next step's jump is a fresh press
        if rules[_STICKY] and _random_int(game) < rules[_STICKY]:
            buttons = game[LAST_BUTTONS]
        physics.step(game, terrain, buttons)
        held_buttons[tick] = game[LAST_BUTTONS] = buttons
        game[TICKS] += 1
        if game[physics.MODE] == physics.WON or (rules[_DEATH_ENDS] and game[physics.MODE] == physics.DYING):
            game[STATUS] = TERMINATED
        elif game[TICKS] >= rules[_LIMIT]:
            game[STATUS] = TRUNCATED
    return game[STATUS]


@kernel
def step_game(
    game: np.ndarray, action: int, terrain: np.ndarray, rules: np.ndarray, held_buttons: np.ndarray
) -> int:
    """Advances one game by one action, in place. Returns RUNNING, TERMINATED or TRUNCATED."""
    return _step(game, action, terrain, rules, held_buttons)


@kernel
def step_games(
    games: np.ndarray,
    actions: np.ndarray,
    terrain: np.ndarray,
    rules: np.ndarray,
    held_buttons: np.ndarray,
    starts: np.ndarray,
) -> bool:
    """Advances each game, or resets one that had ended. False, with nothing done, for an invalid action."""
    for action in actions:
        if not 0 <= action < ACTIONS:
            return False
    for number in range(len(games)):
        if games[number, STATUS] == RUNNING:
            _step(games[number], actions[number], terrain, rules, held_buttons[number])
        else:
            _reset(games[number], starts)
    return True
