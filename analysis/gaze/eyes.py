"""Turns the eyes that a file reports into one gaze point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.gaze.tracking import Floats, is_tracked
from experiment_protocols.equipment.gaze import Samples, blank_samples


class Eye(NamedTuple):
    x: Floats
    y: Floats
    pupil: Floats


def mean_of_eyes(time_ms: Floats, eyes: Sequence[Eye]) -> Samples:
    """Samples at the mean of the eyes that are tracked, and missing where none is."""
    tracked = [is_tracked(eye.x, eye.y) for eye in eyes]
    measured = [(eye.pupil > 0) & (eye.pupil < np.finfo(np.float32).max) for eye in eyes]
    samples = blank_samples(len(time_ms))
    samples["time_ms"] = samples["tracker_ms"] = time_ms
    samples["x_px"] = _mean([eye.x for eye in eyes], tracked)
    samples["y_px"] = _mean([eye.y for eye in eyes], tracked)
    samples["pupil"] = _mean([eye.pupil for eye in eyes], measured)
    return samples


def _mean(values: Sequence[Floats], usable: Sequence[np.ndarray]) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(usable, values, 0).sum(axis=0) / np.sum(usable, axis=0)
