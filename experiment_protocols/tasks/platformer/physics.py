"""The platformer's rules: one step of 1/60 s, in whole pixels, over flat arrays.

This source runs as it stands in live sessions and under numba everywhere else (see `compiled`), so it
keeps to integers and arrays. A position is the middle of the player's soles, counted from the top left.
Any change that makes a stored game replay differently needs a new `protocol.RULES_VERSION`.
"""

import numpy as np

# Buttons, in the level's own directions.
LEFT, RIGHT, UP, DOWN, JUMP = 1, 2, 4, 8, 16

# The fields of a state. REMOVED has a bit for each enemy, and FACING is -1 or 1.
X, Y, MODE, TIMER, REMOVED, FACING, JUMP_HELD, JUMP_WISH, DEATHS, START_X, START_Y = range(11)
STATE_SIZE = 11

# Modes. SLIPPING is the start of a fall from an edge, in which a jump still works.
STANDING, CLIMBING, SLIPPING, AIRBORNE, DYING, WON = range(6)

# What `terrain[y, x]` says about a player at that position.
BLOCKED, FLOOR, FIRE, GOAL, ENEMY_HEAD = 1, 2, 4, 8, 16
LADDER_UP, LADDER_DOWN, LANDING_ABOVE, LADDER_LEFT, LADDER_RIGHT = 32, 64, 128, 256, 512
ENEMY_SHIFT = 10  # the bits from here hold the number of the enemy touched, from 1

# Pixels down in each tick of a jump. A fall starts at APEX, and goes on at the last speed.
_RISE = (-2, -2, -2, -2, -2, -2, -1, -2, -1, -1, -1, -1, -1, -1, 0, -1, 0, 0)
_FALL = (0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 2, 2, 2, 2, 2, 2, 3)
ARC = np.array(_RISE + _FALL)
APEX = len(_RISE)
BOUNCE = 4  # where in the arc the bounce off an enemy starts
GRAB_FROM = 10  # no ladder is caught earlier in a jump, or holding "up" would undo a jump from one
RUN_UP_TICKS = 4
COYOTE_TICKS = 6
JUMP_BUFFER_TICKS = 6
DYING_TICKS = 36


def new_state(x: int, y: int) -> np.ndarray:
    """A player who stands at this position, and comes back to it after each death."""
    state = np.zeros(STATE_SIZE, np.int32)
    state[START_X], state[START_Y] = x, y
    restart(state)
    return state


def restart(state: np.ndarray) -> None:
    state[X], state[Y] = state[START_X], state[START_Y]
    state[REMOVED], state[FACING], state[JUMP_WISH] = 0, 1, 0
    _enter(state, STANDING, 0)


def step(state: np.ndarray, terrain: np.ndarray, buttons: int) -> None:
    """Advance `state` by one tick in which `buttons` are held. Each jump takes a fresh press."""
    _note_jump_button(state, buttons)
    if state[MODE] == DYING:
        state[TIMER] += 1
        if state[TIMER] == DYING_TICKS:
            restart(state)
    elif state[MODE] != WON:
        _move(state, terrain, _axis(buttons, LEFT, RIGHT), _axis(buttons, UP, DOWN))
        _touch(state, terrain[state[Y], state[X]])


def at_rest(state: np.ndarray) -> bool:
    """Whether the player would stay here for good with no button held."""
    return state[MODE] == STANDING or state[MODE] == CLIMBING


def enemy_bit(here: int) -> int:
    """The bit in REMOVED of the enemy whose place the player touches, or 0."""
    return (1 << (here >> ENEMY_SHIFT)) >> 1


def _enter(state: np.ndarray, mode: int, timer: int) -> None:
    state[MODE], state[TIMER] = mode, timer


def _axis(buttons: int, back: int, forth: int) -> int:
    return (1 if buttons & forth else 0) - (1 if buttons & back else 0)


def _note_jump_button(state: np.ndarray, buttons: int) -> None:
    held = 1 if buttons & JUMP else 0
    if held > state[JUMP_HELD]:
        state[JUMP_WISH] = JUMP_BUFFER_TICKS
    elif state[JUMP_WISH] > 0:
        state[JUMP_WISH] -= 1
    state[JUMP_HELD] = held


def _move(state: np.ndarray, terrain: np.ndarray, side: int, lift: int) -> None:
    if side != 0:
        state[FACING] = side
    if state[JUMP_WISH] > 0 and state[MODE] != AIRBORNE:
        state[JUMP_WISH] = 0
        _enter(state, AIRBORNE, 0)
    elif _ladder_leads(terrain[state[Y], state[X]], lift) and (
        state[MODE] != AIRBORNE or state[TIMER] >= GRAB_FROM
    ):
        _enter(state, CLIMBING, 0)

    if state[MODE] == STANDING:
        _walk(state, terrain, side)
    elif state[MODE] == CLIMBING:
        _climb(state, terrain, side, lift)
    else:
        _fly(state, terrain, side)


def _shift(state: np.ndarray, terrain: np.ndarray, right: int, down: int) -> bool:
    """Move by one pixel unless stone is in the way."""
    if terrain[state[Y] + down, state[X] + right] & BLOCKED:
        return False
    state[X] += right
    state[Y] += down
    return True


def _walk(state: np.ndarray, terrain: np.ndarray, side: int) -> None:
    # The run-up moves in every other tick, beginning with the first, so that the shortest tap shows.
    if state[TIMER] % 2 == 0:
        _shift(state, terrain, side, 0)
    if terrain[state[Y], state[X]] & FLOOR:
        state[TIMER] = min(state[TIMER] + 1, RUN_UP_TICKS) if side != 0 else 0
    else:
        _enter(state, SLIPPING, APEX)


def _ladder_leads(here: int, lift: int) -> bool:
    return lift != 0 and here & (LADDER_UP if lift < 0 else LADDER_DOWN) != 0


def _climb(state: np.ndarray, terrain: np.ndarray, side: int, lift: int) -> None:
    here = terrain[state[Y], state[X]]
    if lift == 0 and side != 0:
        if here & FLOOR:
            _enter(state, STANDING, 0)
        elif here & LANDING_ABOVE:
            lift = -1  # whoever turns off just below a floor means to get onto it
        elif not terrain[state[Y], state[X] + 3 * side] & BLOCKED:
            _shift(state, terrain, side, 0)
            _enter(state, SLIPPING, APEX)
    if _ladder_leads(here, lift):
        _shift(state, terrain, _axis(here, LADDER_LEFT, LADDER_RIGHT), 0)
        _shift(state, terrain, 0, lift)
    here = terrain[state[Y], state[X]]
    if lift != 0 and not _ladder_leads(here, lift):
        if here & FLOOR:
            _enter(state, STANDING, 0)
        else:
            _enter(state, AIRBORNE, APEX)


def _fly(state: np.ndarray, terrain: np.ndarray, side: int) -> None:
    _shift(state, terrain, side, 0)
    speed = ARC[state[TIMER]]
    state[TIMER] = min(state[TIMER] + 1, len(ARC) - 1)
    if state[TIMER] >= APEX + COYOTE_TICKS:
        state[MODE] = AIRBORNE
    for _ in range(-speed):
        if not _shift(state, terrain, 0, -1):
            state[TIMER] = APEX
    for _ in range(speed):
        if not terrain[state[Y], state[X]] & FLOOR:
            state[Y] += 1
    if state[TIMER] > APEX and terrain[state[Y], state[X]] & FLOOR:
        _enter(state, STANDING, RUN_UP_TICKS if side != 0 else 0)


def _touch(state: np.ndarray, here: int) -> None:
    enemy = enemy_bit(here) & ~state[REMOVED]
    if here & GOAL:
        _enter(state, WON, 0)
    elif enemy and here & ENEMY_HEAD and state[TIMER] >= APEX:
        state[REMOVED] |= enemy
        _enter(state, AIRBORNE, BOUNCE)
    elif enemy or here & FIRE:
        state[DEATHS] += 1
        _enter(state, DYING, 0)
