"""Finds fixations in gaze of any rate and noise. docs/gaze.md gives the method and its accuracy.

`DETECTOR` names the method in exports, and `METHOD` describes it for a paper. A change that alters the
fixations found raises the version in `DETECTOR`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.gaze.tracking import (
    HIDING_LOSS_MS,
    SHORTEST_FIXATION_MS,
    Floats,
    is_tracked,
    sample_count,
    unpaused_parts,
    usual_step_ms,
)
from analysis.gaze.velocity import Tuning, is_resting
from experiment_protocols.equipment.geometry import Geometry

FIXATION = np.dtype([("onset_ms", "<f8"), ("offset_ms", "<f8"), ("x_px", "<f8"), ("y_px", "<f8")])
Fixations = NDArray[np.void]
Indices = NDArray[np.intp]

TUNING = Tuning()
SHORTEST_STEP_MS = 0.05  # keeps the windows small where time is in the wrong unit
# Positions are compared as means over a window. Each distance widens by so many standard deviations of the
# window's samples, added in quadrature.
MERGE_DEG, MERGE_SDS, MERGE_WINDOW_MS = 0.35, 2.8, 120
SPREAD_DEG, SPREAD_SDS, SPREAD_WINDOW_MS = 1.6, 2, 90
FASTEST_DRIFT_DEG_PER_S = 10
NOISELESS_DEG = 0.001

DETECTOR = "playlab-ivt 2"
METHOD = (
    f"Fixations were found with Playlab's noise-adaptive velocity-threshold algorithm ({DETECTOR}), which "
    "subtracts the local noise from gaze speed and leaves out saccades and post-saccadic oscillations. "
    f"Periods of rest up to {HIDING_LOSS_MS:.0f} ms and {MERGE_DEG}° apart were merged, those that spread "
    f"over more than {SPREAD_DEG}° were split (both distances widen with noise), and those shorter than "
    f"{SHORTEST_FIXATION_MS:.0f} ms were discarded, as were split parts that drifted faster than "
    f"{FASTEST_DRIFT_DEG_PER_S}°/s."
)


class _Window(NamedTuple):
    """The mean and the variance of some spans of samples, with a row for x and a row for y."""

    mean: Floats
    variance: Floats
    size: Indices

    @property
    def is_noiseless(self) -> NDArray[np.bool_]:
        return (self.size > 2) & (self.variance.max(axis=0) < NOISELESS_DEG**2)


class _Runs:
    """Resting samples, in degrees, divided into runs. Each run lasts until the next of `starts`."""

    def __init__(self, time: Floats, points: Floats, starts: Indices, step_ms: float) -> None:
        self.time, self.points, self.starts, self.step_ms = time, points, starts, step_ms
        self._totals = np.zeros((2, 2, len(time) + 1))
        np.cumsum(points, axis=1, out=self._totals[0, :, 1:])
        np.cumsum(points**2, axis=1, out=self._totals[1, :, 1:])

    @property
    def ends(self) -> Indices:
        return np.append(self.starts, len(self.time))[1:]

    def window(self, starts: Indices, ends: Indices) -> _Window:
        mean, mean_square = (self._totals.take(ends, 2) - self._totals.take(starts, 2)) / (ends - starts)
        return _Window(mean, mean_square - mean**2, ends - starts)

    def are_long_enough(self) -> NDArray[np.bool_]:
        """Both from first to last sample, and by the number of samples."""
        starts, ends = self.starts, self.ends
        duration = np.minimum(self.time[ends - 1] - self.time[starts], (ends - starts) * self.step_ms)
        return (duration >= SHORTEST_FIXATION_MS) & (ends - starts > 1)


def detect_fixations(
    time_ms: ArrayLike, x_px: ArrayLike, y_px: ArrayLike, geometry: Geometry, tuning: Tuning = TUNING
) -> Fixations:
    """The fixations in samples whose time rises. Onset and offset are the first and last sample's times."""
    time, x, y = np.asarray(time_ms, np.float64), np.asarray(x_px), np.asarray(y_px)
    if not time.shape == x.shape == y.shape:
        raise ValueError("time_ms, x_px and y_px differ in length")
    found = [
        _detect(time[part], x[part], y[part], geometry.px_per_degree, tuning) for part in unpaused_parts(time)
    ]
    return np.concatenate([np.empty((0, 4)), *found]).ravel().view(FIXATION)


def _detect(time: Floats, x: NDArray, y: NDArray, px_per_degree: float, tuning: Tuning) -> Floats:
    step_ms = max(usual_step_ms(time), SHORTEST_STEP_MS)
    tracked = is_tracked(x, y)
    if not tracked.any():
        return np.empty((0, 4))
    time, points = time[tracked], np.array([x[tracked], y[tracked]], np.float64) / px_per_degree
    resting, first = _resting_samples(time, points, step_ms, tuning)
    time, points = time[resting], points.compress(resting, 1)
    runs = _Runs(time, points, np.flatnonzero(first[resting]), step_ms)
    _merge_neighbours(runs)

    # A short run elsewhere, such as a flicker of the signal, may stand between two parts of one fixation.
    long, counts = runs.are_long_enough(), runs.ends - runs.starts
    kept, counts = np.repeat(long, counts), counts[long]
    del runs
    time, points = time[kept], points.compress(kept, 1)
    runs = _Runs(time, points, np.cumsum(counts) - counts, step_ms)
    _merge_neighbours(runs)
    cuts = _cuts_of_wide_runs(runs)
    runs.starts = np.union1d(runs.starts, cuts)

    valid = runs.are_long_enough()
    starts, ends = runs.starts[valid], runs.ends[valid]
    # Rounding error must not move a pointer that rests on an AOI's edge out of it.
    position = (runs.window(starts, ends).mean * px_per_degree).round(6)
    rows = np.column_stack([time[starts], time[ends - 1], *position])
    was_split = np.isin(starts, cuts) | np.isin(ends, cuts)
    return rows[~was_split | _are_slow(runs, starts, ends)]


def _resting_samples(
    time: Floats, points: Floats, step_ms: float, tuning: Tuning
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which samples rest, and which of those begin a run."""
    resting = is_resting(points, step_ms, tuning)
    first = np.append(True, ~resting[:-1] | (np.diff(time) > HIDING_LOSS_MS))
    # A source without noise, such as a pointer, stops dead and needs no time to settle.
    repeats = np.concatenate([[False], (points[:, 1:] == points[:, :-1]).all(axis=0), [False]])
    stops = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2)
    for start, last in stops[time[stops[:, 1]] - time[stops[:, 0]] >= SHORTEST_FIXATION_MS].tolist():
        resting[start : last + 1] = first[start] = first[last + 1 : last + 2] = True
    return resting, first


def _are_near(one: _Window, other: _Window, degrees: float | Floats, sds: float) -> NDArray[np.bool_]:
    variance = (one.variance * one.size + other.variance * other.size) / (one.size + other.size)
    variance *= ~(one.is_noiseless | other.is_noiseless)  # beside a pointer at rest, variance is movement
    return _is_within(one.mean - other.mean, degrees, sds**2 * variance)


def _is_within(shift: Floats, degrees: float | Floats, variance: Floats) -> NDArray[np.bool_]:
    """Whether the shift lies in an ellipse whose axes widen from `degrees` with the noise on each."""
    return (shift**2 / (degrees**2 + variance)).sum(axis=0) <= 1


def _merge_neighbours(runs: _Runs) -> None:
    """Compares the end of each run with the beginning of the next."""
    width = max(2, sample_count(MERGE_WINDOW_MS, runs.step_ms))
    breaks = runs.starts[1:]
    before = runs.window(np.maximum(breaks - width, runs.starts[:-1]), breaks)
    after = runs.window(breaks, np.minimum(breaks + width, runs.ends[1:]))
    brief = runs.time[breaks] - runs.time[breaks - 1] <= HIDING_LOSS_MS
    runs.starts = np.append(
        runs.starts[:1], breaks[~(brief & _are_near(before, after, MERGE_DEG, MERGE_SDS))]
    )


def _cuts_of_wide_runs(runs: _Runs) -> Indices:
    """A slow glide, or a saccade hidden in noise, must not blend two places into one."""
    starts, ends, found = runs.starts, runs.ends, [np.empty(0, np.intp)]
    while len(starts) and (wide := ~_are_compact(runs, starts, ends)).any():
        starts, ends = starts[wide], ends[wide]
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        cuts = np.array([start + _change_point(runs.points[:, start:end]) for start, end in spans])
        found.append(cuts)
        starts, ends = np.append(starts, cuts), np.append(cuts, ends)
    return np.concatenate(found)


def _are_compact(runs: _Runs, starts: Indices, ends: Indices) -> NDArray[np.bool_]:
    """Cuts each run into short windows, and measures the range of their means."""
    counts = ends - starts
    parts = np.maximum(counts // max(2, sample_count(SPREAD_WINDOW_MS, runs.step_ms)), 1)
    firsts, run = np.cumsum(parts) - parts, np.repeat(np.arange(len(starts)), parts)
    place = np.arange(len(run)) - firsts[run]
    windows = runs.window(*(starts[run] + counts[run] * edge // parts[run] for edge in (place, place + 1)))
    spread = np.maximum.reduceat(windows.mean, firsts, 1) - np.minimum.reduceat(windows.mean, firsts, 1)
    variance = np.add.reduceat(windows.variance, firsts, 1) / parts
    return _is_within(spread, SPREAD_DEG, SPREAD_SDS**2 * variance)


def _change_point(points: Floats) -> int:
    """The number of samples before the peak of the cumulative sum of the deviations (CUSUM)."""
    deviations = np.cumsum(points - points.mean(axis=1, keepdims=True), axis=1)[:, :-1]
    return int((deviations**2).sum(axis=0).argmax()) + 1


def _are_slow(runs: _Runs, starts: Indices, ends: Indices) -> NDArray[np.bool_]:
    """Compares the two halves of each run."""
    middles = (starts + ends) // 2
    drift = FASTEST_DRIFT_DEG_PER_S * (runs.time[ends - 1] - runs.time[starts]) / 2000
    return _are_near(runs.window(starts, middles), runs.window(middles, ends), drift, SPREAD_SDS)
