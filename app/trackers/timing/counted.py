"""Timelines for trackers that have no clock, whose ticks count their records."""

import numpy as np

from app.trackers.timing.reading import Reading
from app.trackers.timing.timeline import Batch, Timeline

LOSS_WAIT_MS = 150.0
LOSS_LATENESS = 0.85  # of a period


class CountedTimeline(Timeline):
    """For ticks that are the tracker's frame numbers. Its true rate is measured."""

    slope_limits = (0.1, 200.0)
    fewest_points = 2
    jitter_ticks = 0.0

    def add(self, reading: Reading) -> None:
        super().add(reading._replace(numbers=reading.ticks))


class UncountedTimeline(CountedTimeline):
    """For a stream with neither clock nor counter. Its ticks are ignored, and arrivals counted instead.

    Records that come late were either held up, and the stream then catches up, or follow a loss, and it
    never does. They wait here until it is clear which.
    """

    def __init__(self, tick_ms: float) -> None:
        super().__init__(tick_ms)
        self._late: list[Reading] = []
        self._received = self._lost = 0

    def add(self, reading: Reading) -> None:
        ticks = self._received + self._lost + np.arange(len(reading.ticks), dtype=float)
        reading, self._received = reading._replace(ticks=ticks), self._received + len(ticks)
        self._late.append(reading)
        # Even the newest record of a burst can be a whole period old.
        burst = len(reading.ticks) > 1
        if not self._anchor or self._periods_late(reading) < LOSS_LATENESS + burst:
            self._release(lost=0)
            return
        recent = [late for late in self._late if late.taken_by_ms > reading.taken_by_ms - LOSS_WAIT_MS]
        if earlier := self._late[: -len(recent)]:
            lateness = min(map(self._periods_late, recent))
            if lateness > min(map(self._periods_late, earlier)) - 1:
                self._release_after_loss(lateness)

    def take(self, now_ms: float) -> Batch:
        if self._late and now_ms - self._late[-1].taken_by_ms > 4 * LOSS_WAIT_MS:
            lateness = min(map(self._periods_late, self._late))
            self._release_after_loss(lateness if lateness * self.tick_ms > LOSS_WAIT_MS else 0)
        return super().take(now_ms)

    def _periods_late(self, reading: Reading) -> float:
        return (reading.taken_by_ms - self.time_of(reading.ticks[-1])) / self.tick_ms

    def _release_after_loss(self, lateness: float) -> None:
        self._release(lost=int(lateness + 1 - LOSS_LATENESS))

    def _release(self, lost: int) -> None:
        self._lost += lost
        for reading in self._late:
            super().add(reading._replace(ticks=reading.ticks + lost))
        self._late = []
