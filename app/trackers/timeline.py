"""Puts a tracker's samples on the session's clock.

A sample can arrive late but never early. So the readings that arrived soonest after their ticks give the
offset between the clocks, and the same from earlier in the stream gives their drift.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiment_protocols.equipment.gaze import Samples, blank_samples

Floats = NDArray[np.float64]
WARM_UP_MS = 400.0
FIT_POINTS = 600  # one for each hand-over, so about half a minute
OFFSET_POINTS = 60
DRIFT_EVIDENCE_MS = 1.5  # the nominal rate stands until it is off by this much across the fit
SLEW_MS = 500.0  # a new offset is approached over this time, which keeps the spacing true
FASTEST_SLEW = 0.05
CLOCK_STEP_MS = 250.0
LOSS_VERDICT_MS = 150.0
LOSS_LATENESS = 0.85  # of a period


class Reading(NamedTuple):
    samples: Samples
    ticks: Floats  # on the tracker's clock, or its count of records
    by_ms: float  # on our clock; the last sample was taken no later than this
    numbers: Floats | None = None  # the tracker's running count of samples, where it has one

    def part(self, start: int, end: int | None) -> "Reading":
        numbers = None if self.numbers is None else self.numbers[start:end]
        return Reading(self.samples[start:end], self.ticks[start:end], self.by_ms, numbers)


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
        # Uneven stamps leave a hole and then bunch up, which is no loss.
        missing = int((np.round(steps / self._period) - 1).sum()) - self._surplus
        self._surplus = min(max(-missing, 0), int(CLOCK_STEP_MS / self._period))
        return max(missing, 0)


class Timeline:
    """For ticks that are milliseconds on the tracker's clock."""

    slope_limits = (0.98, 1.02)

    def __init__(self, tick_ms: float = 1.0, warm_up_ms: float = WARM_UP_MS) -> None:
        self._nominal = self._slope = tick_ms
        self._warm_up_ms = warm_up_ms
        self._points: deque[tuple[float, float]] = deque(maxlen=FIT_POINTS)
        self._waiting: list[Reading] = []
        self._unfitted: list[Reading] = []
        self._placed: list[Samples] = []
        self._newest: Reading | None = None
        self._anchor: tuple[float, float] | None = None  # the tick and time of the last sample placed
        self._drops = DropCounter()
        self._dropped = 0

    def add(self, reading: Reading) -> None:
        before = self._newest or reading._replace(ticks=reading.ticks[:1], by_ms=-np.inf)
        steps = np.diff(reading.ticks, prepend=before.ticks[-1]) * self._slope
        reset = (steps < -CLOCK_STEP_MS) | (steps > reading.by_ms - before.by_ms + 4 * CLOCK_STEP_MS)
        start = 0
        for end in np.flatnonzero(reset).tolist():
            if end > start:
                self._queue(reading.part(start, end))
            self._start_afresh()
            start = end
        self._queue(reading.part(start, None))

    def take(self, now_ms: float) -> tuple[Samples, int]:
        """The samples whose times are settled, and the number dropped. Infinity settles them all."""
        self._fit()
        if self._waiting and (self._anchor or now_ms - self._waiting[0].by_ms >= self._warm_up_ms):
            self._place()
        samples = np.concatenate(self._placed) if self._placed else blank_samples(0)
        dropped, self._dropped, self._placed = self._dropped, 0, []
        return samples, dropped

    def _queue(self, reading: Reading) -> None:
        self._waiting.append(reading)
        self._unfitted.append(reading)
        self._newest = reading

    def _start_afresh(self) -> None:
        """The tracker's clock was reset, so what is known of its offset no longer holds."""
        self._fit()
        if self._waiting:
            self._place()
        self._points.clear()
        self._anchor = None
        self._drops = DropCounter()

    def _fit(self) -> None:
        if not self._unfitted:
            return
        soonest = min(self._unfitted, key=lambda reading: reading.by_ms - reading.ticks[-1] * self._slope)
        self._points.append((soonest.ticks[-1], soonest.by_ms))
        self._unfitted = []
        ticks, times = self._fit_points = np.array(self._points).T
        if times[-1] - times[0] < WARM_UP_MS / 2:
            return
        slope, third = self._slope, max(1, len(ticks) // 3)
        for _ in range(2):
            lags = times - slope * ticks
            early, late = lags[:third].argmin(), lags[-third:].argmin() - third
            span = ticks[late] - ticks[early]
            if span <= 0:
                return
            slope = (times[late] - times[early]) / span
        evident = abs(slope - self._nominal) * span > DRIFT_EVIDENCE_MS
        low, high = self.slope_limits
        self._slope = min(max(slope, low), high) if evident else self._nominal

    def _time_of(self, tick: float) -> float:
        ticks, times = self._fit_points[:, -OFFSET_POINTS:]
        return float((times + (tick - ticks) * self._slope).min())

    def _place(self) -> None:
        samples = np.concatenate([reading.samples for reading in self._waiting])
        ticks = np.concatenate([reading.ticks for reading in self._waiting])
        tick, time_ms = self._anchor or (ticks[0], self._time_of(ticks[0]))
        elapsed = (ticks - tick) * self._slope
        error = self._time_of(tick) - time_ms
        correction = np.minimum(abs(error), np.abs(elapsed) * min(abs(error) / SLEW_MS, FASTEST_SLEW))
        samples["time_ms"] = time_ms + elapsed + np.sign(error) * correction
        self._anchor = (ticks[-1], samples["time_ms"][-1])
        self._placed.append(samples)
        self._dropped += self._drops.count(self._waiting)
        self._waiting = []


class CountedTimeline(Timeline):
    """For ticks that are the tracker's frame numbers. Its true rate is measured."""

    slope_limits = (0.1, 200.0)


class UncountedTimeline(CountedTimeline):
    """For ticks that only count what arrived.

    Records that come late were either held up, and the stream then catches up, or follow a loss, and it
    never does. They wait here until it is clear which.
    """

    def __init__(self, tick_ms: float) -> None:
        super().__init__(tick_ms)
        self._late: list[Reading] = []
        self._lost = 0

    def add(self, reading: Reading) -> None:
        reading = reading._replace(ticks=reading.ticks + self._lost)
        self._late.append(reading)
        # Even the newest record of a burst can be a whole period old.
        doubt = len(reading.ticks) > 1
        if not self._anchor or self._periods_late(reading) < LOSS_LATENESS + doubt:
            self._release(lost=0)
            return
        recent = [late for late in self._late if late.by_ms > reading.by_ms - LOSS_VERDICT_MS]
        if earlier := self._late[: -len(recent)]:
            lateness = min(map(self._periods_late, recent))
            if lateness > min(map(self._periods_late, earlier)) - 1:
                self._release_after_loss(lateness)

    def take(self, now_ms: float) -> tuple[Samples, int]:
        if self._late and now_ms - self._late[-1].by_ms > 4 * LOSS_VERDICT_MS:
            lateness = min(map(self._periods_late, self._late))
            self._release_after_loss(lateness if lateness * self._slope > LOSS_VERDICT_MS else 0)
        return super().take(now_ms)

    def _periods_late(self, reading: Reading) -> float:
        return (reading.by_ms - self._time_of(reading.ticks[-1])) / self._slope

    def _release_after_loss(self, lateness: float) -> None:
        self._release(lost=int(lateness + 1 - LOSS_LATENESS))

    def _release(self, lost: int) -> None:
        self._lost += lost
        for reading in self._late:
            super().add(reading._replace(ticks=reading.ticks + lost, numbers=reading.ticks + lost))
        self._late = []


def strictly_rising(times_ms: Floats, after_ms: float) -> Floats:
    """The times, each at least a microsecond after the one before."""
    ramp = np.arange(1, len(times_ms) + 1) / 1000
    floor = np.maximum.accumulate(np.maximum(times_ms - ramp, after_ms)) + ramp
    return np.maximum(times_ms, floor)
