"""Screens and boxes. Pixels count from the top left everywhere."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls(round(x - width / 2), round(y - height / 2), round(width), round(height))

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)


@dataclass(frozen=True)
class Geometry:
    """A drawing area as the participant's eye meets it."""

    width_px: int
    height_px: int
    width_cm: float
    height_cm: float
    distance_cm: float

    @property
    def px_per_degree(self) -> float:
        """The pixels that one degree spans at the middle of the screen."""
        return 2 * self.distance_cm * math.tan(math.radians(0.5)) * self.width_px / self.width_cm
