"""Simulated gaze: the samples that a tracker would give for a planned scan path."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.gaze.tracking import Floats
from experiment_protocols.equipment.gaze import Samples, blank_samples
from experiment_protocols.equipment.geometry import Geometry

Points = NDArray[np.complex128]  # x + iy, so that one operation moves both

PUPIL_PEAK_MS = 930
LID_TRAVEL_MS = 50
LID_SHIFT_DEG = 4  # a closing lid hides the top of the pupil, so gaze seems to drop


class ScanPath(NamedTuple):
    """At each start time the eye sets off for that point. The recording begins on the first point."""

    start_ms: ArrayLike
    x_px: ArrayLike
    y_px: ArrayLike
    end_ms: float
    dilations: Sequence[tuple[float, float]] = ()  # when the pupil begins to widen, and by how many mm


@dataclass(frozen=True)
class Imperfections:
    """The defaults are those of a well-calibrated tracker. Degrees are standard deviations on each axis."""

    noise_deg: float = 0.05
    landing_deg: float = 0.1
    drift_deg_per_s: float = 0.3
    offset_deg: float = 0.1
    blinks_per_minute: float = 12
    dropouts_per_minute: float = 6
    pupil_noise_mm: float = 0.02


TYPICAL = Imperfections()
PERFECT = Imperfections(0, 0, 0, 0, 0, 0, 0)


def simulate_gaze(
    path: ScanPath,
    geometry: Geometry,
    rate_hz: float,
    rng: np.random.Generator,
    imperfections: Imperfections = TYPICAL,
) -> Samples:
    start = np.asarray(path.start_ms, np.float64)
    time = np.arange(start[0], path.end_ms, 1000 / rate_hz)
    targets = (np.asarray(path.x_px) + 1j * np.asarray(path.y_px)) / geometry.px_per_degree
    targets = targets + _scatter(len(start), imperfections.landing_deg, rng)
    gaze = _follow(time, start, targets, _scatter(len(start), imperfections.drift_deg_per_s, rng))
    gaze += _scatter(len(time), imperfections.noise_deg, rng) + _scatter(1, imperfections.offset_deg, rng)

    since, until = _episodes(time, imperfections.blinks_per_minute, (180, 350), rng)
    closed = (np.minimum(since, until) / LID_TRAVEL_MS).clip(0, 1)
    gaze.imag += LID_SHIFT_DEG * closed**2
    lost = (closed == 1) | (_episodes(time, imperfections.dropouts_per_minute, (5, 60), rng)[1] > 0)
    gaze[lost] = complex(np.nan, np.nan)

    samples = blank_samples(len(time))
    samples["time_ms"], samples["tracker_ms"] = time, time - start[0]
    samples["x_px"] = samples["raw_x"] = gaze.real * geometry.px_per_degree
    samples["y_px"] = samples["raw_y"] = gaze.imag * geometry.px_per_degree
    pupil_mm = 4 + 0.3 * np.sin(time / 3000 + rng.uniform(0, 2 * np.pi))
    pupil_mm += _dilation(time, path.dilations) + imperfections.pupil_noise_mm * rng.standard_normal(
        len(time)
    )
    samples["pupil"] = np.where(lost, np.nan, pupil_mm * (1 - closed / 2))
    return samples


def _dilation(time: Floats, dilations: Sequence[tuple[float, float]]) -> Floats:
    """The sum of the responses, each with the shape that Hoeks and Levelt (1993) measured."""
    total = np.zeros(len(time))
    for start_ms, size_mm in dilations:
        span = slice(*np.searchsorted(time, [start_ms, start_ms + 4 * PUPIL_PEAK_MS]))
        since = (time[span] - start_ms) / PUPIL_PEAK_MS
        total[span] += size_mm * (since * np.exp(1 - since)) ** 10.1
    return total


def _scatter(count: int, deviation: float, rng: np.random.Generator) -> Points:
    return deviation * rng.standard_normal(2 * count).view(np.complex128)


def _follow(time: Floats, start: Floats, targets: Points, drift_per_s: Points) -> Points:
    """Saccades along the main sequence (21 ms and 2.2 ms a degree; Carpenter 1988), and drift between."""

    def resting(look: NDArray[np.intp], elapsed_ms: Floats) -> Points:
        # The eye corrects its drift, so a long look does not wander off.
        return targets[look] + drift_per_s[look] * 0.5 * np.tanh(elapsed_ms / 500)

    origins = np.append(targets[0], resting(np.arange(len(start) - 1), np.diff(start)))
    duration_ms = 21 + 2.2 * np.abs(targets - origins)
    look = np.searchsorted(start, time, "right") - 1
    elapsed_ms = time - start[look]
    gaze = resting(look, elapsed_ms)
    moving = np.flatnonzero(elapsed_ms < duration_ms[look])
    phase = elapsed_ms[moving] / duration_ms[look[moving]]
    travelled = phase**3 * (10 - 15 * phase + 6 * phase**2)  # the path of least jerk
    gaze[moving] += (origins - targets)[look[moving]] * (1 - travelled)
    return gaze


def _episodes(
    time: Floats, per_minute: float, lengths_ms: tuple[float, float], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For randomly placed episodes: the time since the latest began, and until it ends (negative after)."""
    count = rng.poisson(per_minute * np.ptp(time) / 60_000) if len(time) else 0
    starts = np.append(-np.inf, np.sort(rng.choice(time, count)))
    ends = starts + rng.uniform(*lengths_ms, len(starts))
    latest = np.searchsorted(starts, time, "right") - 1
    return time - starts[latest], ends[latest] - time
