"""A level as the physics sees it: for every position, what a player there would touch."""

from functools import lru_cache

import numpy as np

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.levels import (
    ENEMY,
    FIRE_PIT,
    LADDER,
    PRINCESS,
    STONE,
    TILE,
    Cell,
    Level,
)

BODY_WIDTH, BODY_HEIGHT = 8, 20
ENEMY_WIDTH, ENEMY_HEIGHT = 10, 11
ENEMY_HEAD_HEIGHT = 6
LADDER_REACH = 8  # pixels to either side of its middle
BASIN_HEIGHT = 4  # the stone under a fire that has no floor beneath it
SAFE_DEPTH = 2  # how far feet may dip into a pit, which leaves time for a late jump

Area = tuple[slice, slice]


@lru_cache(maxsize=16)
def terrain_of(level: Level) -> np.ndarray:
    """The flags of `physics` at each [y, x]. The array is shared, so it is read-only."""
    terrain = np.zeros((level.height + 2, level.width + 1), np.int16)
    _add_stone(terrain, level)
    _add_ladders(terrain, level)
    _add_enemies(terrain, level)
    for column, row in level.find(FIRE_PIT):
        depth = TILE - BASIN_HEIGHT - SAFE_DEPTH
        terrain[_touching(column * TILE, row * TILE + SAFE_DEPTH, TILE, depth)] |= physics.FIRE
    terrain[touching_figure(level.find(PRINCESS)[0])] |= physics.GOAL
    terrain.flags.writeable = False
    return terrain


def touching_figure(cell: Cell, width: int = TILE, height: int = BODY_HEIGHT) -> Area:
    """The positions at which the player touches a figure that stands in this cell."""
    x, y = cell.feet
    return _touching(x - width // 2, y - height, width, height)


def _touching(left: int, top: int, width: int, height: int) -> Area:
    half = BODY_WIDTH // 2
    return np.s_[max(top + 1, 0) : top + height + BODY_HEIGHT, max(left - half + 1, 0) : left + width + half]


def _add_stone(terrain: np.ndarray, level: Level) -> None:
    half = BODY_WIDTH // 2
    blocked = np.ones(terrain.shape, bool)
    blocked[BODY_HEIGHT : level.height + 1, half : level.width - half + 1] = False
    for column, row in level.find(STONE):
        blocked[_touching(column * TILE, row * TILE, TILE, TILE)] = True
    for column, row in level.find(FIRE_PIT):
        if level.tile(column, row + 1) != STONE:
            blocked[_touching(column * TILE, (row + 1) * TILE - BASIN_HEIGHT, TILE, BASIN_HEIGHT)] = True
    terrain[blocked] |= physics.BLOCKED
    terrain[:-1][blocked[1:] & ~blocked[:-1]] |= physics.FLOOR


def _add_ladders(terrain: np.ndarray, level: Level) -> None:
    # The second pass settles the pull between two ladders that stand side by side.
    for reach in (LADDER_REACH, TILE // 2):
        for cell in level.find(LADDER):
            middle, bottom = cell.feet
            top, left, right = bottom - TILE, max(middle - reach, 0), middle + reach + 1
            terrain[top + 1 : bottom + 1, left:right] |= physics.LADDER_UP
            terrain[top:bottom, left:right] |= physics.LADDER_DOWN
            terrain[top : bottom + 1, left:right] &= ~(physics.LADDER_LEFT | physics.LADDER_RIGHT)
            terrain[top : bottom + 1, left:middle] |= physics.LADDER_RIGHT
            terrain[top : bottom + 1, middle + 1 : right] |= physics.LADDER_LEFT
            if _is_landing(level, cell):
                terrain[top, left:right] |= physics.FLOOR
                terrain[top + 1 : bottom, left:right] |= physics.LANDING_ABOVE


def _is_landing(level: Level, cell: Cell) -> bool:
    """Whether one can stand on this ladder tile: it is the ladder's top, or level with a floor."""
    column, row = cell
    return level.tile(column, row - 1) != LADDER or any(
        level.tile(beside, row) == STONE and level.tile(beside, row - 1) != STONE
        for beside in (column - 1, column + 1)
    )


def _add_enemies(terrain: np.ndarray, level: Level) -> None:
    # A position touches one enemy at most. The second pass gives it to the nearer of two neighbours.
    for width in (ENEMY_WIDTH, TILE - BODY_WIDTH):
        for number, cell in enumerate(level.find(ENEMY), 1):
            rows, columns = touching_figure(cell, width, ENEMY_HEIGHT)
            terrain[rows, columns] &= (1 << physics.ENEMY_SHIFT) - 1
            terrain[rows, columns] |= number << physics.ENEMY_SHIFT
            terrain[rows.start : rows.start + ENEMY_HEAD_HEIGHT, columns] |= physics.ENEMY_HEAD
