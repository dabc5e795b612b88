"""Fixation detection."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.gaze.tracking import SHORTEST_FIXATION_MS, is_tracked, usual_step_ms
from experiment_protocols.geometry import Geometry

FIXATION = np.dtype([("onset_ms", "<f8"), ("offset_ms", "<f8"), ("x_px", "<f8"), ("y_px", "<f8")])
Fixations = NDArray[np.void]


def detect_fixations(time_ms: ArrayLike, x_px: ArrayLike, y_px: ArrayLike, geometry: Geometry) -> Fixations:
    time, x, y = (np.asarray(values, np.float64) for values in (time_ms, x_px, y_px))
    if len(time) < 2:
        return np.empty(0, FIXATION)
    tracked = is_tracked(x, y)
    step = usual_step_ms(time)
    distance = np.hypot(np.diff(x), np.diff(y)) / geometry.px_per_degree
    still = tracked[1:] & tracked[:-1] & (np.diff(time) < 3 * step) & (distance < max(0.03 * step, 0.1))
    first, last = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2).T
    keep = time[last] - time[first] >= SHORTEST_FIXATION_MS
    first, last = first[keep], last[keep]
    fixations = np.empty(len(first), FIXATION)
    fixations["onset_ms"], fixations["offset_ms"] = time[first], time[last]
    for name, values in (("x_px", x), ("y_px", y)):
        sums = np.append(0, np.cumsum(np.where(tracked, values, 0)))
        fixations[name] = (sums[last + 1] - sums[first]) / (last + 1 - first)
    return fixations
