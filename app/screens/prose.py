"""Laying a protocol's texts out as pages."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from app.screens.painting import LINE_SPACING, font, is_right_to_left, wrapped
from app.screens.scene import FAINT, Label, Scene, Shape, Size, unit_of
from experiment_protocols.equipment.geometry import Box

FIGURE_MARK = "{table}"
_COLUMN_UNITS = 38


class Figure(NamedTuple):
    height: int
    draw: Callable[[int], Scene]  # given its top


class _Row(NamedTuple):
    space_above: int
    figure: Figure
    is_heading: bool = False


def text_area(size: Size) -> Box:
    """The page above its row of buttons."""
    unit = unit_of(size)
    return Box((size[0] - _COLUMN_UNITS * unit) // 2, 2 * unit, _COLUMN_UNITS * unit, size[1] - 8 * unit)


def pages_of(size: Size, text: str, figure: Figure | None = None) -> list[Scene]:
    """A line with --- starts a page, and so does text that would run over."""
    area = text_area(size)
    pages = []
    for part in re.split(r"^\s*-{3,}\s*$", text, flags=re.MULTILINE):
        page: list[_Row] = []
        for row in _rows(part.strip(), area, unit_of(size), figure):
            if page and _height([*page, row]) > area.height:
                kept = len(page) - (page[-1].is_heading and len(page) > 1)  # a heading goes with its text
                pages.append(_stacked(page[:kept], area))
                page = page[kept:]
            page.append(row)
        if page:
            pages.append(_stacked(page, area))
    return pages or [[]]


def message_scene(size: Size, text: str) -> Scene:
    """A short text on one page."""
    return pages_of(size, text)[0]


def paused_scene(size: Size, text: Callable[[str], str], advice: str, failure: str | None) -> Scene:
    """The cause of a failure is small print, for the experimenter."""
    unit = unit_of(size)
    foot = Label(
        Box(unit, size[1] - 5 * unit, size[0] - 2 * unit, 3 * unit), failure or "", unit * 3 // 4, FAINT
    )
    return [*message_scene(size, f"# {text('paused')}\n{text(advice)}"), foot]


def _rows(text: str, area: Box, unit: int, figure: Figure | None) -> Iterator[_Row]:
    paragraphs = [line.strip() for line in text.splitlines()]
    # A few short lines read best in the middle, and running text from the left.
    brief = FIGURE_MARK not in text and all(len(wrapped(p, area.width, unit)) == 1 for p in paragraphs)

    side: Literal["left", "right"] = "right" if is_right_to_left(text) else "left"

    def line_of(words: str, size: int, bold: bool) -> Figure:
        box = area._replace(height=round(size * LINE_SPACING))
        label = Label(box, words, size, align="centre" if brief else side, bold=bold)
        return Figure(box.height, lambda top: [replace(label, box=box._replace(top=top))])

    space = 0
    for paragraph in paragraphs:
        if paragraph == FIGURE_MARK and figure:
            yield _Row(unit, figure)
            space = unit
        elif not paragraph:
            space = unit * 3 // 4
        else:
            heading = paragraph.startswith("# ")
            size = unit * 8 // 5 if heading else unit
            for words in _lines(paragraph.removeprefix("# "), area.width, size, heading):
                yield _Row(space, line_of(words, size, heading), heading)
                space = 0
            space = unit if heading else 0


def _lines(paragraph: str, width: int, size: int, bold: bool) -> Iterator[str]:
    """Breaks a word that is longer than a line, such as a web address, where a label would shrink it."""
    for line in wrapped(paragraph, width, size, bold):
        start = 0
        if font(size, bold).getlength(line) > width:
            for end in range(2, len(line) + 1):
                if font(size, bold).getlength(line[start:end]) > width:
                    yield line[start : end - 1]
                    start = end - 1
        yield line[start:]


def _height(rows: list[_Row]) -> int:
    return sum(row.space_above + row.figure.height for row in rows) - rows[0].space_above


def _stacked(rows: list[_Row], area: Box) -> Scene:
    top = area.top + (area.height - _height(rows)) // 2 - rows[0].space_above
    shapes: list[Shape] = []
    for space_above, figure, _ in rows:
        shapes += figure.draw(top + space_above)
        top += space_above + figure.height
    return shapes
