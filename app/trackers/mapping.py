"""The map from what a tracker reports to where the eye is on the screen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.trackers.timeline import Floats


@dataclass(frozen=True)
class Mapping:
    """A second-order polynomial for each axis. The default changes nothing."""

    centre: tuple[float, float] = (0.0, 0.0)
    scale: tuple[float, float] = (1.0, 1.0)
    x_terms: tuple[float, ...] = (0, 1, 0, 0, 0, 0)
    y_terms: tuple[float, ...] = (0, 0, 1, 0, 0, 0)

    def apply(self, raw_x: ArrayLike, raw_y: ArrayLike) -> tuple[Floats, Floats]:
        terms = self._terms(raw_x, raw_y)
        return terms @ self.x_terms, terms @ self.y_terms

    def _terms(self, raw_x: ArrayLike, raw_y: ArrayLike) -> Floats:
        u = (np.asarray(raw_x, float) - self.centre[0]) / self.scale[0]
        v = (np.asarray(raw_y, float) - self.centre[1]) / self.scale[1]
        return np.stack([np.ones_like(u), u, v, u * v, u * u, v * v], axis=-1)
