"""Maps, written as text with one character for each tile."""

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from experiment_protocols.errors import PlaylabError

TILE = 12  # pixels

AIR, STONE, LADDER, FIRE_PIT, ENEMY, START = ".", "#", "H", "^", "E", "S"
PRINCESS, FALSE_PRINCESS, UNREACHABLE_PRINCESS = "P", "F", "U"
TILE_NAMES = {
    AIR: "air",
    STONE: "stone",
    LADDER: "ladder",
    FIRE_PIT: "fire",
    ENEMY: "enemy",
    START: "start",
    PRINCESS: "princess",
    FALSE_PRINCESS: "false princess",
    UNREACHABLE_PRINCESS: "unreachable princess",
}
_FIGURES = (ENEMY, START, PRINCESS, FALSE_PRINCESS, UNREACHABLE_PRINCESS)
_SPACES = "[ \u00a0]"  # count as air
_TILE_A_CELL = r"[^\t]?(\t[^\t]?)*"  # a row saved from a spreadsheet

MAX_COLUMNS, MAX_ROWS = 64, 48
MAX_CHARACTERS = 100_000
MAX_ENEMIES = 8  # each one doubles the states that the solver visits
_MOST = {START: 1, PRINCESS: 1, ENEMY: MAX_ENEMIES, FALSE_PRINCESS: 8, UNREACHABLE_PRINCESS: 8}


class Cell(NamedTuple):
    """A tile's place, counted from 0 at the top left."""

    column: int
    row: int

    @property
    def feet(self) -> tuple[int, int]:
        """The position, in pixels, of a figure that stands in this tile."""
        return self.column * TILE + TILE // 2, (self.row + 1) * TILE


@dataclass(frozen=True)
class Level:
    rows: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.rows[0]) * TILE

    @property
    def height(self) -> int:
        return len(self.rows) * TILE

    @property
    def start(self) -> tuple[int, int]:
        return self.find(START)[0].feet

    def tile(self, column: int, row: int) -> str:
        """Beyond the map's edges all is stone."""
        inside = 0 <= row < len(self.rows) and 0 <= column < len(self.rows[0])
        return self.rows[row][column] if inside else STONE

    def find(self, tiles: str) -> list[Cell]:
        """The cells that hold any of these tiles, in reading order."""
        return [
            Cell(column, row)
            for row, line in enumerate(self.rows)
            for column, tile in enumerate(line)
            if tile in tiles
        ]

    def without_hazards(self) -> "Level":
        """The same map with no enemies and its fire pits filled in."""
        return Level(tuple(row.replace(ENEMY, AIR).replace(FIRE_PIT, STONE) for row in self.rows))


CASTLE_PERFECT_S = 36.0  # as the solver finds it, which takes seconds; a test compares the two


def castle_text() -> str:
    """The built-in map."""
    return (files("experiment_protocols.studies") / "maps" / "castle.txt").read_text(encoding="utf-8")


def parse_level(text: str) -> Level:
    if len(text) > MAX_CHARACTERS:
        raise PlaylabError(f"The map has over {MAX_CHARACTERS:,} characters. Check that it is a map file.")
    lines = _map_lines(text)
    _check_shape(lines)
    level = Level(tuple(lines.values()))
    _check_figures(level, list(lines))
    return level


def _map_lines(text: str) -> dict[int, str]:
    """The rows of tiles by their line numbers, without comments and blank lines."""
    lines = [line.partition(";")[0] for line in text.removeprefix("\ufeff").splitlines()]
    if any("\t" in line.strip() for line in lines) and all(
        re.fullmatch(_TILE_A_CELL, line) for line in lines
    ):
        lines = ["".join(cell or AIR for cell in line.split("\t")) if line else "" for line in lines]
    drawn = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
    indent = min((len(line) - len(line.lstrip()) for line in drawn.values()), default=0)
    for number, line in drawn.items():
        _check_tiles(line, number, indent)
    return {number: re.sub(_SPACES, AIR, line[indent:].upper()) for number, line in drawn.items()}


def _check_tiles(line: str, number: int, indent: int) -> None:
    for column, tile in enumerate(line[indent:], indent + 1):
        if tile.upper() not in TILE_NAMES and not re.match(_SPACES, tile):
            legend = ", ".join(f"{tile} {name}" for tile, name in TILE_NAMES.items())
            raise PlaylabError(
                f"Map line {number}, column {column}: {tile!r} is not a tile. "
                f"Use {legend}, and start a comment with ;"
            )


def _check_shape(lines: dict[int, str]) -> None:
    if not lines:
        raise PlaylabError("The map is empty. Draw it with one character for each tile.")
    widths = [len(line) for line in lines.values()]
    if max(widths) > MAX_COLUMNS or len(lines) > MAX_ROWS:
        raise PlaylabError(
            f"The map is {max(widths)} tiles wide and {len(lines)} high. "
            f"Make it at most {MAX_COLUMNS} by {MAX_ROWS}, so that it fits one screen."
        )
    usual = max(widths, key=widths.count)
    for number, line in lines.items():
        if len(line) != usual:
            raise PlaylabError(
                f"Map line {number}, column {min(len(line), usual) + 1}: this row has {len(line)} tiles and "
                f"others have {usual}. Make all rows equally long, with {AIR} for air."
            )


def _check_figures(level: Level, line_numbers: list[int]) -> None:
    def fault(cell: Cell, problem: str) -> PlaylabError:
        return PlaylabError(f"Map line {line_numbers[cell.row]}, column {cell.column + 1}: {problem}")

    for tile in (START, PRINCESS):
        if not level.find(tile):
            raise PlaylabError(f"The map has no {TILE_NAMES[tile]}. Put one {tile} on a floor.")
    for tile in _FIGURES:
        name, cells = TILE_NAMES[tile], level.find(tile)
        if len(cells) > _MOST[tile]:
            raise fault(cells[_MOST[tile]], f"one {name} too many. Keep at most {_MOST[tile]}.")
        for cell in cells:
            if level.tile(cell.column, cell.row + 1) not in (STONE, LADDER):
                raise fault(cell, f"the {name} hangs in the air. Put {STONE} under it.")
            if tile != ENEMY and level.tile(cell.column, cell.row - 1) in (STONE, FIRE_PIT):
                raise fault(cell, f"the {name} needs two tiles of height. Leave air above it.")
