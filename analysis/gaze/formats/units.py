"""Turns the positions of a gaze file into pixels from the screen's top left."""

import math
from typing import NamedTuple

import numpy as np

from analysis.gaze.tracking import Floats
from experiment_protocols.errors import PlaylabError

Size = tuple[float, float]
# Where each origin lies, as fractions of the screen from the top left, and whether y counts down or up.
ORIGINS = {
    "top-left": (0, 0, 1),
    "bottom-left": (0, 1, -1),
    "centre-up": (0.5, 0.5, -1),
    "centre-down": (0.5, 0.5, 1),
}


class Screen(NamedTuple):
    """As much as the user said about the screen."""

    px: Size | None = None
    cm: Size | None = None
    distance_cm: float | None = None


class PixelScale:
    """Converts from one unit and origin. It refuses at once if too little of the screen is known."""

    def __init__(self, source: str, unit: str, origin: str, screen: Screen) -> None:
        needed = {
            "--screen-px 1920x1080": (unit, origin) != ("px", "top-left") and not screen.px,
            "--screen-cm 53x30": unit in ("cm", "mm", "deg", "angle") and not screen.cm,
            "--distance-cm 60": unit in ("deg", "angle") and not screen.distance_cm,
        }
        if options := [option for option, is_needed in needed.items() if is_needed]:
            raise PlaylabError(
                f"{source} has positions in the unit `{unit}`, with the origin {origin}. "
                f"To turn them into pixels, add the screen's size, such as {' '.join(options)}."
            )
        self.unit = unit
        self.size = size = np.array(screen.px or (0, 0))
        per_cm, distance = size / (screen.cm or 1), screen.distance_cm or 0
        per_unit = {
            "px": np.ones(2),
            "fraction": size,
            "norm": size / 2,
            "height": size[[1, 1]],
            "cm": per_cm,
            "mm": per_cm / 10,
            "deg": per_cm * distance * math.radians(1),
            "angle": per_cm * distance,
        }[unit]
        *place, downward = ORIGINS[origin]
        self._scale, self._offset = per_unit * (1, downward), size * place

    def __call__(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        if self.unit == "angle":
            x, y = (np.tan(np.radians(angle.clip(-90, 90))) for angle in (x, y))
        return x * self._scale[0] + self._offset[0], y * self._scale[1] + self._offset[1]
