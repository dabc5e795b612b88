"""What agents observe. A camera turns states into observations, so stored states can be seen again."""

from functools import lru_cache
from typing import Any, Literal, Protocol

import numpy as np
from gymnasium.spaces import Box

from analysis.agents.environment.blitting import TRANSPARENCY, draw
from experiment_protocols.tasks.platformer import levels, physics, poses
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.levels import TILE, Level
from experiment_protocols.tasks.platformer.versions import Version

Observation = Literal["crop", "screen", "tiles", "state"]

AIR, STONE, LADDER, FIRE, PRINCESS, ENEMY, PLAYER = range(7)  # the values of a `tiles` observation
STATE_FIELDS = physics.JUMP_WISH + 1  # a `state` observation has the physics' fields up to here

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Camera(Protocol):
    """Turns states into observations, which lie in `space`."""

    space: "Box[Any]"

    def observe(self, games: np.ndarray) -> np.ndarray:
        """An observation for each row, which starts with a physics state and holds 64-bit integers."""


class Pixels:
    """The participants' picture in grey: a square around the player or, with no `size`, the whole screen.

    Each pixel is the mean of `shrink` by `shrink` of the game's. The art is shrunk in advance at each
    offset, so that drawing is a copy of the background and a blend for each figure.
    """

    def __init__(self, level: Level, version: Version, size: int | None, shrink: int) -> None:
        self._backgrounds, self._sprites, self._geometry = _grey_art(level, version, size, shrink)
        self._shape = (size, size) if size else self._backgrounds.shape[2:]
        self.space = Box(0, 255, self._shape, np.uint8)

    def observe(self, games: np.ndarray) -> np.ndarray:
        pictures = np.empty((len(games), *self._shape), np.uint8)
        draw(games, self._backgrounds, self._sprites, self._geometry, pictures)
        return pictures


class Tiles:
    """A number for each tile. Masked ladders show as stone, and false princesses as the real one."""

    def __init__(self, level: Level, version: Version) -> None:
        kinds = {
            levels.STONE: STONE,
            levels.LADDER: STONE if version.ladders_as_wall else LADDER,
            levels.FIRE_PIT: FIRE,
            levels.PRINCESS: PRINCESS,
            levels.FALSE_PRINCESS: PRINCESS if version.false_princesses else AIR,
            levels.UNREACHABLE_PRINCESS: PRINCESS if version.false_princesses else AIR,
        }
        self._fixed = np.array([[kinds.get(tile, AIR) for tile in row] for row in level.rows], np.uint8)
        self._enemies, self._turns = level.find(levels.ENEMY), version.quarter_turns
        self.space = Box(0, PLAYER, np.rot90(self._fixed, self._turns).shape, np.uint8)

    def observe(self, games: np.ndarray) -> np.ndarray:
        tiles = np.repeat(self._fixed[None], len(games), axis=0)
        for number, (column, row) in enumerate(self._enemies):
            tiles[:, row, column] = np.where(games[:, physics.REMOVED] >> number & 1, AIR, ENEMY)
        tiles[np.arange(len(games)), (games[:, physics.Y] - 1) // TILE, games[:, physics.X] // TILE] = PLAYER
        return np.ascontiguousarray(np.rot90(tiles, self._turns, axes=(1, 2)))


class State:
    """The player's place, mode, timer, removed enemies, facing and jump key. Nothing of the map."""

    def __init__(self, level: Level) -> None:
        low, high = np.zeros(STATE_FIELDS, np.int64), np.ones(STATE_FIELDS, np.int64)
        low[physics.FACING] = -1
        high[[physics.X, physics.Y, physics.MODE]] = level.width, level.height, physics.WON
        high[physics.TIMER] = max(len(physics.ARC), physics.DYING_TICKS)
        high[physics.REMOVED] = max(2 ** len(level.find(levels.ENEMY)) - 1, 1)
        high[physics.JUMP_WISH] = physics.JUMP_BUFFER_TICKS
        self.space = Box(low, high, dtype=np.int64)

    def observe(self, games: np.ndarray) -> np.ndarray:
        return games[:, :STATE_FIELDS].copy()


@lru_cache(maxsize=4)  # a training makes many environments that look the same
def _grey_art(level: Level, version: Version, size: int | None, shrink: int) -> tuple[np.ndarray, ...]:
    """The backgrounds, sprites and geometry that `draw` takes."""
    scene = scene_of(level, version)
    radius = size * shrink // 2 if size else 0
    margin, offsets = (radius + poses.SPRITE_SIZE, shrink) if size else (0, 1)
    backgrounds = _downsample(np.pad(scene.background @ _LUMA, margin), shrink, offsets)
    art = scene.sprites[:, : np.flatnonzero(scene.sprites[..., 3].any(axis=(0, 2)))[-1] + 1]
    cover = art[..., 3].astype(np.float32)
    layers = np.stack([cover, art[..., :3] @ _LUMA * (cover / 255)], axis=1)
    shrunk = np.moveaxis(_downsample(layers, shrink, shrink), (0, 1), (1, 2))
    sprites = np.ascontiguousarray(shrunk.round(), np.uint8)
    sprites[:, :, :, TRANSPARENCY] = 255 - sprites[:, :, :, TRANSPARENCY]
    geometry = np.vstack([scene.placement, [shrink, radius, margin], np.pad(scene.enemies, ((0, 0), (0, 1)))])
    return backgrounds.round().astype(np.uint8), sprites, geometry


def _downsample(images: np.ndarray, shrink: int, offsets: int) -> np.ndarray:
    """[down, right, ..., y, x]: block means of the images, once moved down and right by each offset."""
    *others, height, width = images.shape
    rows, columns = (-(-(side + offsets - 1) // shrink) for side in (height, width))
    means = np.empty((offsets, offsets, *others, rows, columns), np.float32)
    for down, right in np.ndindex(offsets, offsets):
        moved = np.zeros((*others, rows * shrink, columns * shrink), np.float32)
        moved[..., down : down + height, right : right + width] = images
        means[down, right] = moved.reshape(*others, rows, shrink, columns, shrink).mean(axis=(-3, -1))
    return means
