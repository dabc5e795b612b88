"""The map from what a tracker reports to where the eye is on the screen."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from app.trackers.timing.reading import Floats
from experiment_protocols.equipment.gaze import EYES, SAMPLE, Samples

WORST_CONDITION = 100
# For calibrating each eye. These fields are not stored, since the stored mapping gives them back.
RAW_EYES_SAMPLE = np.dtype(SAMPLE.descr + [(f"{eye}_raw_{axis}", "<f4") for eye in EYES for axis in "xy"])


@dataclass(frozen=True)
class Mapping:
    """A second-order polynomial for each axis. The default changes nothing."""

    centre: tuple[float, ...] = (0.0, 0.0)
    scale: tuple[float, ...] = (1.0, 1.0)
    x_terms: tuple[float, ...] = (0, 1, 0, 0, 0, 0)
    y_terms: tuple[float, ...] = (0, 0, 1, 0, 0, 0)
    eyes: dict[str, "Mapping"] = field(default_factory=dict)  # an eye that has none of its own takes this one

    def __post_init__(self) -> None:
        """Takes the eyes as they are stored too, so that `Mapping(**stored)` gives the mapping back."""
        for eye, own in self.eyes.items():
            self.eyes[eye] = Mapping(**own) if isinstance(own, dict) else own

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

    def calibrate(self, samples: Samples) -> None:
        """Maps the positions in place, and keeps the combined one in `raw_x` and `raw_y`."""
        samples["raw_x"], samples["raw_y"] = samples["x_px"], samples["y_px"]
        for prefix, mapping in ("", self), *((f"{eye}_", self.eyes.get(eye, self)) for eye in EYES):
            x, y = f"{prefix}x_px", f"{prefix}y_px"
            samples[x], samples[y] = mapping.apply(samples[x], samples[y])

    def _terms(self, raw_x: ArrayLike, raw_y: ArrayLike) -> Floats:
        u = (np.asarray(raw_x, float) - self.centre[0]) / self.scale[0]
        v = (np.asarray(raw_y, float) - self.centre[1]) / self.scale[1]
        return np.stack([np.ones_like(u), u, v, u * v, u * u, v * v], axis=-1)


def with_raw_eyes(calibrated: Samples, uncalibrated: Samples) -> Samples:
    """The calibrated samples, as `RAW_EYES_SAMPLE`."""
    both = np.empty(len(calibrated), RAW_EYES_SAMPLE)
    both[list(SAMPLE.names or ())] = calibrated
    for eye in EYES:
        both[f"{eye}_raw_x"], both[f"{eye}_raw_y"] = uncalibrated[f"{eye}_x_px"], uncalibrated[f"{eye}_y_px"]
    return both
