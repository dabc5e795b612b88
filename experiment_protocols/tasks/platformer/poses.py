"""Which sprite shows the player, and where. Runs plain and under numba."""

import numpy as np

from experiment_protocols.tasks.platformer import physics

SPRITE_SIZE = 32
SPRITE_FEET = 28  # the row under a sprite's soles, before any turn

# A scene's sprites: these facing right, the same facing left, and then the enemy.
POSES = ("stand", "stride", "pass", "jump", "climb", "hurt", "gone")
STAND, STRIDE, PASS, LEAP, CLIMB, HURT, GONE = range(len(POSES))
POSE_COUNT = len(POSES)
ENEMY_SPRITE = 2 * POSE_COUNT


def player_sprite(state: np.ndarray) -> int:
    mode, timer, mirrored = state[physics.MODE], state[physics.TIMER], state[physics.FACING] < 0
    if mode == physics.CLIMBING:
        pose, mirrored = CLIMB, state[physics.Y] // 6 % 2 == 1
    elif mode == physics.DYING:
        pose = GONE if timer // 6 % 3 == 2 else HURT
    elif mode == physics.AIRBORNE:
        pose = LEAP
    elif timer > 0:
        pose = STRIDE if state[physics.X] // 7 % 2 else PASS
    else:
        pose = STAND
    return pose + POSE_COUNT if mirrored else pose


def sprite_corner(x: int, y: int, placement: np.ndarray) -> tuple[int, int]:
    """The left and top, in a scene's picture, of the sprite of a figure with its feet at x, y."""
    return (
        placement[0, 0] * x + placement[0, 1] * y + placement[0, 2],
        placement[1, 0] * x + placement[1, 1] * y + placement[1, 2],
    )
