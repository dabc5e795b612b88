"""Buttons and text boxes."""

from collections.abc import Mapping
from typing import NamedTuple

from app.screens.painting import font
from app.screens.scene import ACCENT, INK, LINE, PAPER, Label, Panel, Shape, Size, unit_of
from experiment_protocols.equipment.geometry import Box


class Button(NamedTuple):
    box: Box
    text: str
    strong: bool = False  # the way on, or the option that is chosen


Buttons = Mapping[str, Button]
BACK = "_back"


def button_shapes(buttons: Buttons, text_size: int) -> list[Shape]:
    shapes: list[Shape] = []
    for box, text, strong in buttons.values():
        shapes.append(Panel(box, ACCENT if strong else PAPER, ACCENT if strong else LINE, text_size // 3))
        shapes.append(Label(box.grown(-text_size // 4), text, text_size, PAPER if strong else INK))
    return shapes


def button_at(buttons: Buttons, x: float, y: float) -> str | None:
    return next((name for name, button in buttons.items() if button.box.contains(x, y)), None)


def row_of(count: int, area: Box, widest: int, gap: int) -> list[Box]:
    """Equal boxes side by side, in the middle of the area."""
    width = min(widest, (area.width - (count - 1) * gap) // count)
    left = area.left + (area.width - count * (width + gap) + gap) // 2
    return [Box(left + place * (width + gap), area.top, width, area.height) for place in range(count)]


def bottom_row(
    size: Size, texts: Mapping[str, str], strong: str | None = None, back: str | None = None
) -> dict[str, Button]:
    """The way back stands apart, so that it moves no other button under a pointer that rests on Continue."""
    unit = unit_of(size)
    margin = 9 * unit if back else unit
    area = Box(margin, size[1] - 5 * unit, size[0] - 2 * margin, unit * 5 // 2)
    boxes = row_of(len(texts), area, 14 * unit, unit)
    row = {name: Button(box, texts[name], name == strong) for name, box in zip(texts, boxes, strict=True)}
    if back:
        left = max(unit, min(size[0] // 2 - 22 * unit, boxes[0].left - 8 * unit))
        row[BACK] = Button(area._replace(left=left, width=6 * unit), back)
    return row


def text_box(box: Box, text: str, text_size: int, focused: bool) -> list[Shape]:
    """Shows the end of a text that is too long for it."""
    inside = Box(box.left + text_size // 2, box.top, box.width - text_size, box.height)
    while font(text_size).getlength(text) > inside.width:
        text = "…" + text[2:]
    shapes: list[Shape] = [
        Panel(box, PAPER, ACCENT if focused else LINE, text_size // 4, 3 if focused else 2),
        Label(inside, text, text_size, align="left"),
    ]
    if focused:
        x = inside.left + font(text_size).getlength(text) + 2
        shapes.append(Panel(Box.around(x, box.centre[1], 2, text_size * 1.2), INK, None))
    return shapes
