"""The pixel art, and the means to put one picture on another."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from experiment_protocols.tasks.platformer.versions import rgb

OPAQUE = 255


def picture(name: str) -> np.ndarray:
    """A picture of `studies/art`, as height by width by red, green, blue and alpha."""
    return _pictures()[name].copy()


def box(colour: str, width: int, height: int) -> np.ndarray:
    return np.full((height, width, 4), (*rgb(colour), OPAQUE), np.uint8)


def paste(canvas: np.ndarray, image: np.ndarray, left: int, top: int) -> None:
    """Copy the opaque pixels of `image`, as far as they fall on the canvas."""
    target = canvas[max(top, 0) : top + image.shape[0], max(left, 0) : left + image.shape[1]]
    source = image[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
    np.copyto(target, source[..., : canvas.shape[2]], where=source[..., 3:] == OPAQUE)


@cache
def _pictures() -> dict[str, np.ndarray]:
    path = files("experiment_protocols.studies") / "art" / "castle.toml"
    art = tomllib.loads(path.read_text(encoding="utf-8"))
    palette = {".": (0, 0, 0, 0)} | {name: (*rgb(colour), OPAQUE) for name, colour in art["palette"].items()}
    return {
        name: np.array([[palette[pixel] for pixel in row] for row in text.split()], np.uint8)
        for name, text in art["pictures"].items()
    }
