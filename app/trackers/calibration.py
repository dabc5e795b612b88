"""Fits gaze to the screen, and measures how good the fit is on other points."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from app.trackers.mapping import RAW_EYES_SAMPLE, Mapping
from app.trackers.timing.reading import Floats
from experiment_protocols.equipment.gaze import EYES, Samples
from experiment_protocols.equipment.geometry import Geometry

Point = tuple[float, float]
# Fractions of the screen, in an order in which the next point cannot be foreseen.
CALIBRATION_POINTS = (
    (0.5, 0.5),
    (0.1, 0.1),
    (0.9, 0.5),
    (0.5, 0.9),
    (0.9, 0.1),
    (0.1, 0.5),
    (0.9, 0.9),
    (0.5, 0.1),
    (0.1, 0.9),
)
VALIDATION_POINTS = ((0.75, 0.3), (0.25, 0.7), (0.5, 0.62), (0.75, 0.7), (0.25, 0.3))
DRIFT_POINT = (0.5, 0.5)
LEAST_VALID_SHARE = 0.5
LEAST_SAMPLES = 3
LEAST_SPREAD_OVER_NOISE = 2
WORST_POINT_FACTOR = 2  # one bad corner must not hide in a good mean


class TargetGaze(NamedTuple):
    """What the tracker reported while a target was shown."""

    target: Point
    raw: Floats  # rows of (x, y); none if the eye was not seen for long enough
    eyes: tuple[Floats, ...] = ()  # the same for the left and the right eye

    @classmethod
    def at(cls, target: Point, samples: Samples) -> "TargetGaze":
        """From the samples that `Tracker.samples` gives for that time."""
        eyes = EYES if samples.dtype == RAW_EYES_SAMPLE else ()
        return cls(
            target, _positions(samples, "raw"), tuple(_positions(samples, f"{eye}_raw") for eye in eyes)
        )

    @property
    def seen(self) -> bool:
        return len(self.raw) > 0


class Measured(NamedTuple):
    """A look once it is mapped to the screen. All but the target is None where no eye was seen."""

    target: Point
    gaze: Point | None = None
    error_deg: float | None = None
    precision_deg: float | None = None


@dataclass(frozen=True)
class Calibration:
    """One attempt. It passes if there is no `problem`, and can be used at all if it has a mapping."""

    mapping: Mapping | None
    fitted: list[Measured]
    validation: list[Measured]
    problem: str | None

    @property
    def accuracy_deg(self) -> float | None:
        return _mean([point.error_deg for point in self.validation])

    @property
    def precision_deg(self) -> float | None:
        return _mean([point.precision_deg for point in self.validation])

    @property
    def worst_deg(self) -> float | None:
        return max(
            (point.error_deg for point in self.validation if point.error_deg is not None), default=None
        )

    def as_event(self) -> dict[str, Any]:
        """The data of the stored `calibration` event."""
        return {
            "accuracy_deg": self.accuracy_deg,
            "precision_deg": self.precision_deg,
            "worst_deg": self.worst_deg,
            "passed": self.problem is None,
            "problem": self.problem,
            "mapping": asdict(self.mapping) if self.mapping else None,
            "fitted": [point._asdict() for point in self.fitted],
            "points": [point._asdict() for point in self.validation],
        }


def on_screen(fractions: Point, geometry: Geometry) -> Point:
    """The pixel at these fractions of the screen."""
    return round(fractions[0] * geometry.width_px), round(fractions[1] * geometry.height_px)


def fit(looks: list[TargetGaze]) -> Mapping | None:
    """None unless all but one of the points were seen, at different places. Each eye gets a fit too."""
    mapping, eyes = _fit(looks), {}
    for eye, positions in zip(EYES, zip(*(look.eyes for look in looks), strict=False), strict=False):
        if own := _fit([TargetGaze(look.target, raw) for look, raw in zip(looks, positions, strict=True)]):
            eyes[eye] = own
    return mapping and replace(mapping, eyes=eyes)


def _fit(looks: list[TargetGaze]) -> Mapping | None:
    seen = [look for look in looks if look.seen]
    if len(seen) < len(looks) - 1:
        return None
    raw = np.array([np.median(look.raw, axis=0) for look in seen])
    noise = np.median([look.raw.std(axis=0) for look in seen], axis=0)
    if (raw.std(axis=0) < LEAST_SPREAD_OVER_NOISE * noise).any():
        return None
    return Mapping.fit(raw, np.array([look.target for look in seen], float))


def measure(look: TargetGaze, mapping: Mapping, geometry: Geometry) -> Measured:
    """Accuracy is the angle from the median gaze to the target; precision is the RMS step between samples."""
    if not look.seen:
        return Measured(look.target)
    gaze = np.column_stack(mapping.apply(*look.raw.T))
    x, y = np.median(gaze, axis=0).tolist()
    steps = degrees_between(gaze[:-1], gaze[1:], geometry)
    error = degrees_between((x, y), look.target, geometry)
    return Measured(look.target, (x, y), float(error), float(np.sqrt(np.mean(steps**2))))


def judge(
    looks: list[TargetGaze], checks: list[TargetGaze], geometry: Geometry, threshold_deg: float
) -> Calibration:
    """Fits `looks` and validates the fit on `checks`."""
    mapping = fit(looks)
    fitted = [measure(look, mapping or Mapping(), geometry) for look in looks]
    if mapping is None:
        unseen = sum(not look.seen for look in looks)
        cause = f"No eye was seen at {unseen} of {len(looks)} points." if unseen > 1 else None
        return Calibration(None, fitted, [], cause or "The gaze did not follow the dot.")
    validation = [measure(look, mapping, geometry) for look in checks]
    return Calibration(mapping, fitted, validation, _problem(validation, threshold_deg))


def degrees_between(first: ArrayLike, second: ArrayLike, geometry: Geometry) -> Floats:
    """The angles between points on the screen, for an eye in front of its middle."""
    a, b = _rays(first, geometry), _rays(second, geometry)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))


def _positions(samples: Samples, name: str) -> Floats:
    raw = np.column_stack([samples[f"{name}_x"], samples[f"{name}_y"]]).astype(float)
    valid = raw[np.isfinite(raw).all(axis=1)]
    return valid if len(valid) >= max(LEAST_SAMPLES, LEAST_VALID_SHARE * len(raw)) else valid[:0]


def _rays(points: ArrayLike, geometry: Geometry) -> Floats:
    size_px, size_cm = (geometry.width_px, geometry.height_px), (geometry.width_cm, geometry.height_cm)
    across = (np.asarray(points, float) / size_px - 0.5) * size_cm
    return np.concatenate([across, np.full((*across.shape[:-1], 1), geometry.distance_cm)], axis=-1)


def _problem(validation: list[Measured], threshold_deg: float) -> str | None:
    errors = [point.error_deg for point in validation if point.error_deg is not None]
    if len(errors) < len(validation):
        return f"No eye was seen at {len(validation) - len(errors)} of {len(validation)} validation points."
    if np.mean(errors) > threshold_deg:
        return f"The mean error is above {threshold_deg:g}°."
    if max(errors) > WORST_POINT_FACTOR * threshold_deg:
        return f"One point is off by more than {WORST_POINT_FACTOR * threshold_deg:g}°."
    return None


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
