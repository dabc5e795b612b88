"""The display's refresh: measuring its rate, and flipping in step with it."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np

_SETTLING_FLIPS, _PAUSED_FLIPS, _MEASURING_MS, _ATTEMPTS = 7, 7, 300, 3
_SHORTEST_FRAME_MS = 1.5
_PAUSE_SHARE = 0.4  # of a frame

LEAD_MS = 1.2  # before the refresh, a frame is drawn and flipped. No key is stamped from then to the refresh
_LATEST_MS = 0.4  # a flip that starts later would miss the refresh, and block for a whole frame
_LEAD_STEP_MS, _LEAD_DECAY_MS = 0.5, 0.0005
_CREEP = 0.005  # of a frame: how far one late return may move the expected refreshes


def intervals_ms(step: Callable[[], object], count: int, pause_ms: float = 0) -> list[float]:
    """From the end of each call to the end of the next, with a pause before each."""
    intervals, before = [], time.perf_counter()
    for _ in range(count):
        time.sleep(pause_ms / 1000)
        step()
        now = time.perf_counter()
        intervals.append(1000 * (now - before))
        before = now
    return intervals


def measure_refresh_hz(flip: Callable[[], object]) -> float | None:
    """None if a flip does not wait for the display. It takes about half a second."""
    for _ in range(_ATTEMPTS):  # a new window may take a while to settle
        rough_ms = median(intervals_ms(flip, _SETTLING_FLIPS))
        if rough_ms < _SHORTEST_FRAME_MS:
            return None
        # A display that is waited for swallows a pause. Any other is slowed by it.
        paused = intervals_ms(flip, _PAUSED_FLIPS, _PAUSE_SHARE * rough_ms)
        if min(paused[1:]) > (1 + _PAUSE_SHARE / 2) * rough_ms:
            return None
        plain = intervals_ms(flip, max(_PAUSED_FLIPS, round(_MEASURING_MS / rough_ms)))
        period_ms, regularity = _best_period(np.cumsum(plain), median(plain))
        if regularity > 0.6 and abs(median(paused) / period_ms - 1) < _PAUSE_SHARE / 3:
            return round(1000 / period_ms, 1)
    return None


def _best_period(times_ms: np.ndarray, rough_ms: float) -> tuple[float, float]:
    """The period whose multiples the times keep to, and how closely from 0 to 1. A late one counts little."""
    periods = rough_ms * np.linspace(0.9, 1.1, 1001)
    regularity = abs(np.exp(2j * np.pi * times_ms / periods[:, None]).mean(axis=1))
    return float(periods[regularity.argmax()]), float(regularity.max())


class FramePacer:
    """Holds each flip back until just before the refresh, so that it hardly blocks and keys are read on time.

    Where a flip waits for nothing, it gives 60 frames a second.
    """

    def __init__(self, refresh_hz: float | None, flipped_ms: float) -> None:
        """`flipped_ms` is when a flip has just returned."""
        self._synchronised, self._period_ms = bool(refresh_hz), 1000 / (refresh_hz or 60)
        self._lead_ms = LEAD_MS if refresh_hz else 0.0
        self._skipped, self._overshot = 0, False
        self.refresh_ms = flipped_ms + self._period_ms  # when the next frame will show

    def is_due(self, now_ms: float) -> bool:
        late_ms = now_ms - self.refresh_ms + (_LATEST_MS if self._synchronised else -self._period_ms)
        if late_ms > 0:
            self._skip(1 + int(late_ms // self._period_ms))
        return now_ms >= self.refresh_ms - self._lead_ms

    def flipped(self, now_ms: float) -> int:
        """Call it when the flip has returned. Returns how many refreshes were missed before this frame."""
        if self._synchronised:
            overshoot = max(0, round((now_ms - self.refresh_ms) / self._period_ms))
            self._skip(overshoot)
            if overshoot and self._overshot:  # once may be chance, but twice running the flip needs more time
                self._lead_ms = min(self._lead_ms + _LEAD_STEP_MS, 0.75 * self._period_ms)
            self._overshot = bool(overshoot)
            self._lead_ms = max(LEAD_MS, self._lead_ms - _LEAD_DECAY_MS)
            # A flip can return late, but never before its refresh.
            self.refresh_ms = min(now_ms, self.refresh_ms + _CREEP * self._period_ms)
        self.refresh_ms += self._period_ms
        missed, self._skipped = self._skipped, 0
        return missed

    def _skip(self, frames: int) -> None:
        self._skipped += frames
        self.refresh_ms += frames * self._period_ms
