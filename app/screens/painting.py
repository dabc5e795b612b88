"""Turning shapes into pixels."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from app.screens.scene import BACKGROUND, Label, Panel, Picture, Scene, Shape, Size
from experiment_protocols.equipment.geometry import Box

LINE_SPACING = 1.4
_SMALLEST_TEXT = 6
_SMOOTHING = 3  # rounded corners are drawn this much larger, then scaled down

# A line may break after spaces, and after any Chinese or Japanese character with its punctuation.
_WORDS = re.compile(r"[\u3040-\u9fff][\u3001\u3002\uff01-\uff1f]* *|[^ \u3040-\u9fff]+ *| +")

Patch = tuple[Box, Image.Image]

_font_file = ContextVar("font_file", default="")
_font = cache(ImageFont.truetype)


@contextmanager
def using_font(path: str) -> Iterator[None]:
    """Text is measured and painted in this font file, or in the built-in one if there is no such file."""
    token = _font_file.set(path if path and Path(path).is_file() else "")
    try:
        yield
    finally:
        _font_file.reset(token)


def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return _font(_font_file.get() or built_in_font(bold), size)


@cache
def built_in_font(bold: bool = False) -> str:
    """PsychoPy's own Noto Sans: the same on every system, with Latin, Cyrillic and Greek letters."""
    name = f"psychopy/assets/fonts/NotoSans-{'Bold' if bold else 'Regular'}.ttf"
    return str(distribution("psychopy-lib").locate_file(name))


def wrapped(text: str, width: int, size: int, bold: bool = False) -> list[str]:
    measure, lines = font(size, bold).getlength, []
    for paragraph in text.split("\n"):
        line = ""
        for word in _WORDS.findall(paragraph):
            if line.strip() and measure((line + word).rstrip(" ")) > width:
                lines.append(line.rstrip(" "))
                line = ""
            line += word
        lines.append(line)
    return lines


def is_right_to_left(text: str) -> bool:
    directions = (unicodedata.bidirectional(letter) for letter in text)
    return next((direction for direction in directions if direction in ("L", "R", "AL")), "L") != "L"


def patch(shape: Shape) -> Patch:
    """The shape's pixels, with transparency, and where they go."""
    match shape:
        case Panel():
            return shape.box, _panel(shape)
        case Picture():
            return shape.box, shape.image.convert("RGBA").resize(shape.box[2:], Image.Resampling.LANCZOS)
        case Label():
            return _label(shape)


@lru_cache(maxsize=200)
def _cached_patch(shape: Shape, _font_file: str) -> Patch:
    return patch(shape)


def paint(scene: Scene, size: Size) -> Image.Image:
    canvas = Image.new("RGB", size, BACKGROUND)
    for shape in scene:
        box, pixels = _cached_patch(shape, _font_file.get())
        canvas.paste(pixels, box[:2], pixels)
    return canvas


def _panel(panel: Panel) -> Image.Image:
    scale = _SMOOTHING if panel.radius else 1
    image = Image.new("RGBA", (panel.box.width * scale, panel.box.height * scale))
    ImageDraw.Draw(image).rounded_rectangle(
        (0, 0, image.width - 1, image.height - 1),
        panel.radius * scale,
        panel.fill,
        panel.border,
        panel.border_width * scale,
    )
    return image.reduce(scale)


def _label(label: Label) -> Patch:
    box = label.box
    size, lines = _fitted(label)
    ink = Image.new("L", box[2:])
    pen, pitch = ImageDraw.Draw(ink), size * LINE_SPACING
    x, anchor = {"left": (0, "ls"), "centre": (box.width / 2, "ms"), "right": (box.width, "rs")}[label.align]
    first_baseline = (box.height - (len(lines) - 1) * pitch + size * 0.72) / 2
    for number, line in enumerate(lines):
        pen.text((x, round(first_baseline + number * pitch)), line, 255, font(size, label.bold), anchor)
    left, top, right, bottom = ink.getbbox() or (0, 0, 1, 1)
    right, bottom = right + 1, bottom + 1  # PsychoPy takes a picture one pixel wide for a 1D texture
    image = Image.new("RGBA", (right - left, bottom - top), label.colour)
    image.putalpha(ink.crop((left, top, right, bottom)))
    return Box(box.left + left, box.top + top, *image.size), image


def _fitted(label: Label) -> tuple[int, list[str]]:
    size = label.size
    while True:
        lines = wrapped(label.text, label.box.width, size, label.bold)
        widest = max(map(font(size, label.bold).getlength, lines))
        height = size * (LINE_SPACING * (len(lines) - 1) + 1.2)
        if (widest <= label.box.width and height <= label.box.height) or size <= _SMALLEST_TEXT:
            return size, lines
        size = int(size * 0.94)
