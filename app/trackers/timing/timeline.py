"""Maps a tracker's ticks to the session's clock.

A sample can arrive late but never early. So the readings that arrived soonest after their ticks give the
offset between the clocks, and the same from earlier in the stream gives their drift.
"""

from collections import deque
from itertools import groupby
from typing import NamedTuple

import numpy as np

from app.trackers.timing.reading import Floats, Reading
from experiment_protocols.equipment.gaze import Samples, blank_samples

WARM_UP_MS = 400.0
POINT_MS = 50.0  # the least delayed reading of each such stretch is a point of the fit
FIT_POINTS = 600
OFFSET_POINTS = 60
DRIFT_EVIDENCE_MS = 1.5  # the nominal rate stands until it is off by this much across the fit
SLEW_MS = 500.0  # a new offset is approached over this time, which keeps the spacing true
FASTEST_SLEW = 0.05
LONGEST_BUNCH_MS = 250.0


class Batch(NamedTuple):
    """Samples whose times are settled, and what went wrong since the last batch."""

    samples: Samples
    dropped: int
    clock_fault: str | None = None  # completes "The tracker's clock …"


class DropCounter:
    """Counts missing samples by the tracker's numbers, or else by the holes between its ticks."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._period = 0.0
        self._surplus = 0

    def count(self, readings: list[Reading]) -> int:
        numbered = readings[0].numbers is not None
        marks = np.concatenate([part.ticks if part.numbers is None else part.numbers for part in readings])
        steps = np.diff(marks) if self._last is None else np.diff(marks, prepend=self._last)
        self._last = marks[-1]
        if numbered:
            return int(np.fmax(steps - 1, 0).sum())
        if self._period <= 0:
            self._period = steps.mean() if len(steps) else 0
            return 0
        # Uneven stamps leave a hole and then bunch up, which is not a loss.
        missing = int((np.round(steps / self._period) - 1).sum()) - self._surplus
        self._surplus = min(max(-missing, 0), int(LONGEST_BUNCH_MS / self._period))
        return max(missing, 0)


class Timeline:
    """For ticks that are milliseconds on a sound clock. `CheckedTimeline` guards it against any other."""

    slope_limits = (0.98, 1.02)
    fewest_points = 40  # a clock drifts so little that with fewer, a delay would pass for drift
    jitter_ticks = 4.0  # how unevenly a sound tracker may stamp its samples

    def __init__(self, tick_ms: float = 1.0, warm_up_ms: float = WARM_UP_MS) -> None:
        self._nominal = self.tick_ms = tick_ms
        self._warm_up_ms = warm_up_ms
        self._points: deque[tuple[float, float]] = deque(maxlen=FIT_POINTS)
        self._waiting: list[Reading] = []
        self._unfitted: list[Reading] = []
        self._anchor: tuple[float, float] | None = None  # the tick and time of the last sample placed
        self._drops = DropCounter()

    def add(self, reading: Reading) -> None:
        self._waiting.append(reading)
        self._unfitted.append(reading)

    def take(self, now_ms: float) -> Batch:
        """The samples whose times are settled by now. Infinity settles them all."""
        self.fit()
        if self._waiting and (self._anchor or now_ms - self._waiting[0].arrived_ms >= self._warm_up_ms):
            return self._place()
        return Batch(blank_samples(0), 0)

    def time_of(self, tick: float) -> float:
        """When the sample with this tick was taken, by the last fit."""
        ticks, times = self._fit_points[:, -OFFSET_POINTS:]
        return float((times + (tick - ticks) * self.tick_ms).min())

    def fit(self) -> None:
        """Updates the offset and the drift with the readings added since the last fit."""
        if not self._unfitted:
            return
        first_ms = self._unfitted[0].arrived_ms
        for _, readings in groupby(
            self._unfitted, lambda reading: (reading.arrived_ms - first_ms) // POINT_MS
        ):
            points = ((reading.ticks[-1], reading.taken_by_ms) for reading in readings)
            self._points.append(min(points, key=lambda point: point[1] - point[0] * self.tick_ms))
        self._unfitted = []
        ticks, times = self._fit_points = np.array(self._points).T
        if len(times) < self.fewest_points or times[-1] - times[0] < WARM_UP_MS / 2:
            return
        slope, third = self.tick_ms, max(1, len(ticks) // 3)
        for _ in range(2):
            lags = times - slope * ticks
            early, late = lags[:third].argmin(), lags[-third:].argmin() - third
            span = ticks[late] - ticks[early]
            if span <= 0:
                return
            slope = (times[late] - times[early]) / span
        evident = abs(slope - self._nominal) * span > DRIFT_EVIDENCE_MS
        low, high = self.slope_limits
        self.tick_ms = min(max(slope, low), high) if evident else self._nominal

    def _place(self) -> Batch:
        samples = np.concatenate([reading.samples for reading in self._waiting])
        ticks = np.concatenate([reading.ticks for reading in self._waiting])
        tick, time_ms = self._anchor or (ticks[0], self.time_of(ticks[0]))
        elapsed = (ticks - tick) * self.tick_ms
        error = self.time_of(tick) - time_ms
        correction = np.minimum(abs(error), np.abs(elapsed) * min(abs(error) / SLEW_MS, FASTEST_SLEW))
        samples["time_ms"] = time_ms + elapsed + np.sign(error) * correction
        self._anchor = (ticks[-1], samples["time_ms"][-1])
        dropped, self._waiting = self._drops.count(self._waiting), []
        return Batch(samples, dropped)


def usual_period(ticks: Floats) -> float:
    """The median step, or 0 if there is none. It is taken over several steps, since stamps may be rounded."""
    span = min(max(len(ticks) // 6, 1), 32)
    spans = ticks[span:] - ticks[:-span]
    spans = spans[np.isfinite(spans)]
    return max(float(np.median(spans)) / span, 0) if len(spans) else 0.0


def strictly_rising(times_ms: Floats, after_ms: float) -> Floats:
    """The times, each at least a microsecond after the one before."""
    ramp = np.arange(1, len(times_ms) + 1) / 1000
    floor = np.maximum.accumulate(np.maximum(times_ms - ramp, after_ms)) + ramp
    return np.maximum(times_ms, floor)
