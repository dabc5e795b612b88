"""The map from what a tracker reports to where the eye is on the screen."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from app.trackers.timeline import Floats

WORST_CONDITION = 100


@dataclass(frozen=True)
class Mapping:
    """A second-order polynomial for each axis. The default changes nothing."""

    centre: tuple[float, ...] = (0.0, 0.0)
    scale: tuple[float, ...] = (1.0, 1.0)
    x_terms: tuple[float, ...] = (0, 1, 0, 0, 0, 0)
    y_terms: tuple[float, ...] = (0, 0, 1, 0, 0, 0)

    @classmethod
    def fit(cls, raw: Floats, targets: Floats) -> "Mapping | None":
        """The least-squares map between rows of (x, y); None if the raw points do not spread out."""
        spread = raw.std(axis=0)
        if not spread.all():
            return None
        plain = cls(tuple(raw.mean(axis=0).tolist()), tuple(spread.tolist()))
        terms = plain._terms(*raw.T)
        if np.linalg.cond(terms) > WORST_CONDITION:
            return None
        x_terms, y_terms = np.linalg.lstsq(terms, targets, rcond=None)[0].T.tolist()
        return replace(plain, x_terms=tuple(x_terms), y_terms=tuple(y_terms))

    def apply(self, raw_x: ArrayLike, raw_y: ArrayLike) -> tuple[Floats, Floats]:
        terms = self._terms(raw_x, raw_y)
        return terms @ self.x_terms, terms @ self.y_terms

    def _terms(self, raw_x: ArrayLike, raw_y: ArrayLike) -> Floats:
        u = (np.asarray(raw_x, float) - self.centre[0]) / self.scale[0]
        v = (np.asarray(raw_y, float) - self.centre[1]) / self.scale[1]
        return np.stack([np.ones_like(u), u, v, u * v, u * u, v * v], axis=-1)
