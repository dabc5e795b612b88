"""What a screen shows, as plain data, so that a window and a video draw the very same thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from PIL.Image import Image

from experiment_protocols.equipment.geometry import Box

BACKGROUND = "#eceff3"
PAPER = "#ffffff"
INK = "#1c2330"
FAINT = "#5d6778"
LINE = "#b9c1cd"
ACCENT = "#2d3e5e"
TINT = "#dbe3f1"
BLUE = "#1456c4"
ORANGE = "#b85400"
ALERT = "#b3261e"

Size = tuple[int, int]


@dataclass(frozen=True)
class Panel:
    box: Box
    fill: str | None = PAPER
    border: str | None = LINE
    radius: int = 0
    border_width: int = 2


@dataclass(frozen=True)
class Label:
    """Text that wraps, and shrinks if it must, to stay in its box. It is centred from top to bottom."""

    box: Box
    text: str
    size: int
    colour: str = INK
    align: Literal["left", "centre", "right"] = "centre"
    bold: bool = False


@dataclass(frozen=True, eq=False)
class Picture:
    box: Box
    image: Image


Shape = Panel | Label | Picture
Scene = Sequence[Shape]


def unit_of(size: Size) -> int:
    """The height of body text. Pages measure everything in it, and are 36 by 27 of it at least."""
    return max(8, min(size[0] // 46, size[1] // 35))


def cross(x: float, y: float, arm: int) -> list[Shape]:
    """A fixation cross."""
    thickness = max(2, arm // 4)
    return [
        Panel(Box.around(x, y, *sides), INK, None) for sides in ((2 * arm, thickness), (thickness, 2 * arm))
    ]
