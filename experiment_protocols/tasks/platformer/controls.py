"""From key events to ticks, with the digest that ties a log to its game. Runs plain and under numba."""

import zlib

import numpy as np

from experiment_protocols.key_log import TICKS_PER_SECOND, KeyEvent, Outcome
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.versions import Version

CHECKPOINT_TICKS = TICKS_PER_SECOND

# The fields of a pad: the buttons that are down, those pressed in this tick, and the digest so far.
HELD, PRESSED, DIGEST = range(3)


def new_pad() -> np.ndarray:
    return np.zeros(3, np.int64)


def key_buttons(version: Version) -> dict[str, int]:
    """The button that each key works. Keys name directions on the screen, and buttons those of the level."""
    keys = version.keys
    anticlockwise = (keys.down, keys.right, keys.up, keys.left)
    buttons = (physics.DOWN, physics.RIGHT, physics.UP, physics.LEFT)
    turned: dict[str, int] = {
        key: buttons[(i - version.quarter_turns) % 4] for i, key in enumerate(anticlockwise)
    }
    return {**turned, keys.jump: physics.JUMP}


def tick_limit(time_limit_s: float) -> int:
    return round(time_limit_s * TICKS_PER_SECOND)


def encode(event: KeyEvent, buttons: dict[str, int]) -> tuple[int, bool, int]:
    """An event as `press` takes it. Its mark changes with the key, the action and each microsecond."""
    mark = zlib.crc32((event.key + event.action).encode()) + round(event.time_ms * 1000)
    return buttons.get(event.key, 0), event.action == "down", mark


def press(pad: np.ndarray, button: int, down: bool, mark: int) -> None:
    if down:
        pad[HELD] |= button
        pad[PRESSED] |= button
    else:
        pad[HELD] &= ~button
    _fold(pad, mark)


def run_tick(state: np.ndarray, terrain: np.ndarray, pad: np.ndarray) -> int:
    """Step once and return the buttons that acted, among them any tapped and let go within the tick."""
    buttons = int(pad[HELD] | pad[PRESSED])
    pad[PRESSED] = 0
    physics.step(state, terrain, buttons)
    summary = buttons
    for field in range(physics.REMOVED + 1):
        summary = summary * 1021 + int(state[field])
    _fold(pad, summary)
    return buttons


def _fold(pad: np.ndarray, value: int) -> None:
    pad[DIGEST] = (pad[DIGEST] * 1_000_003 + value) % 2_147_483_647


def outcome_of(state: np.ndarray, ticks: int, limit: int) -> Outcome | None:
    if state[physics.MODE] == physics.WON:
        return "won"
    return "timeout" if ticks >= limit else None
