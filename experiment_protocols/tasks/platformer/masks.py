"""The pictures for the masks of Dubey et al. (2018). They are the same for every participant."""

import colorsys
from collections.abc import Iterator

import numpy as np

from experiment_protocols.tasks.platformer.art import OPAQUE
from experiment_protocols.tasks.platformer.levels import AIR, LADDER, STONE, TILE, Cell, Level

_PATCH = 4, 2  # columns and rows of air that share a texture


def texture(number: int) -> np.ndarray:
    """A tile in two colours. Near numbers give unlike tiles."""
    hue = number * 0.618034  # steps of the golden ratio keep hues far apart
    colours = [colorsys.hsv_to_rgb((hue + turn) % 1, 0.5, value) for turn, value in ((0, 0.72), (0.1, 0.48))]
    y, x = np.mgrid[:TILE, :TILE]
    patterns = (
        x // 3,
        y // 3,
        x // 3 + y // 3,
        (x + y) // 3,
        (x - y) // 3,
        x // 2 * (y // 2),
        x // 6 + y // 2,
    )
    palette = np.array([[*colour, 1] for colour in colours]) * OPAQUE
    return palette.astype(np.uint8)[patterns[number % len(patterns)] % 2]


def unlike_pieces(level: Level) -> Iterator[tuple[Cell, np.ndarray]]:
    """A texture of its own for each stretch of floor, each wall and each ladder."""
    numbers: dict[Cell, int] = {}
    for cell in level.find(STONE + LADDER):
        tile, before = level.tile(*cell), Cell(cell.column - 1, cell.row)
        above = Cell(cell.column, cell.row - 1)
        joined = [other for other in (before, above) if other in numbers and level.tile(*other) == tile]
        starts_floor = tile == STONE and level.tile(*above) != STONE and cell.column % 8 == 1
        numbers[cell] = (
            numbers[joined[0]] if joined and not starts_floor else max(numbers.values(), default=0) + 1
        )
        yield cell, texture(numbers[cell])


def air_patches(level: Level) -> Iterator[tuple[Cell, np.ndarray]]:
    """Textures for the whole map, laid like bricks, so that free space looks as solid as a floor."""
    for row, line in enumerate(level.rows):
        course = row // _PATCH[1]
        for column in range(len(line)):
            yield Cell(column, row), texture(course * 23 + (column + course * 3) // _PATCH[0])


def decoy_places(level: Level) -> list[Cell]:
    """The cells where a figure could stand, and none does."""
    return [
        Cell(column, row)
        for column, row in level.find(AIR)
        if level.tile(column, row + 1) == STONE and level.tile(column, row - 1) == AIR
    ]
