"""The pupil's size around events, with blinks bridged and a baseline subtracted."""

from typing import NamedTuple

import numpy as np

from analysis.gaze.tracking import HIDING_LOSS_MS, MISSED_SAMPLE_STEPS, Floats, usual_step_ms

BLINK_MARGIN_MS = 100  # the lid covers part of the pupil before the tracker loses it, and after
LONGEST_BRIDGE_MS = 750
BASELINE_MS = 200
BIN_MS = 100
EPOCH_MS = 2000
WINDOW_MS = (500, 1500)  # the pupil takes about half a second to respond
BIN_MIDDLES_MS = np.arange(-BASELINE_MS, EPOCH_MS, BIN_MS) + BIN_MS / 2
_POINTS_A_BIN = 10

METHOD = (
    f"Pupil sizes within {BLINK_MARGIN_MS} ms of a loss of {HIDING_LOSS_MS:.0f} ms or more were dropped, and "
    f"gaps of up to {LONGEST_BRIDGE_MS} ms were bridged linearly. The mean of the {BASELINE_MS} ms before "
    f"each event was subtracted. The response is the mean from {WINDOW_MS[0]} to {WINDOW_MS[1]:,} ms after "
    "it, or until the screen changed, as a percentage of the participant's median pupil size."
)


class Epochs(NamedTuple):
    """One row an event, in the tracker's unit. NaN where the pupil is unknown."""

    baseline: Floats
    change: Floats  # event, bin of BIN_MIDDLES_MS

    @property
    def response(self) -> Floats:
        """The mean change within WINDOW_MS."""
        window = self.change[:, (WINDOW_MS[0] < BIN_MIDDLES_MS) & (WINDOW_MS[1] > BIN_MIDDLES_MS)]
        return np.ma.masked_invalid(window).mean(axis=1).filled(np.nan)


class PupilTrace(NamedTuple):
    """The samples that show the whole pupil."""

    time_ms: Floats
    size: Floats

    def at(self, times_ms: Floats) -> Floats:
        """Interpolated; NaN outside the recording and within a gap that is too long to bridge."""
        if len(self.time_ms) < 2:
            return np.full(times_ms.shape, np.nan)
        after = np.searchsorted(self.time_ms, times_ms).clip(1, len(self.time_ms) - 1)
        bridged = self.time_ms[after] - self.time_ms[after - 1] <= LONGEST_BRIDGE_MS
        return np.where(bridged, np.interp(times_ms, self.time_ms, self.size, np.nan, np.nan), np.nan)

    def epochs(self, start_ms: Floats, end_ms: Floats) -> Epochs:
        """Around each start. A bin that reaches past its end is left empty."""
        within = ((np.arange(_POINTS_A_BIN) + 0.5) / _POINTS_A_BIN - 0.5) * BIN_MS
        middles = start_ms[:, None] + BIN_MIDDLES_MS
        sizes = self.at(middles[:, :, None] + within).mean(axis=2)
        baseline = sizes[:, BIN_MIDDLES_MS < 0].mean(axis=1)
        shown = middles + within[-1] <= end_ms[:, None]
        return Epochs(baseline, np.where(shown, sizes - baseline[:, None], np.nan))


def without_blinks(time_ms: Floats, size: Floats) -> PupilTrace:
    """Trackers report a lost pupil as a missing value or as 0, or send no sample at all."""
    seen = np.isfinite(size) & (size > 0)
    if seen.sum() < 2:
        return PupilTrace(np.empty(0), np.empty(0))
    step = usual_step_ms(time_ms)
    time_ms, size = time_ms[seen], size[seen].astype(np.float64)
    blinks = np.flatnonzero(np.diff(time_ms) > max(HIDING_LOSS_MS + step, MISSED_SAMPLE_STEPS * step))
    edges = np.zeros(len(time_ms) + 1, np.int64)
    np.add.at(edges, np.searchsorted(time_ms, time_ms[blinks] - BLINK_MARGIN_MS), 1)
    np.add.at(edges, np.searchsorted(time_ms, time_ms[blinks + 1] + BLINK_MARGIN_MS, "right"), -1)
    clear = edges.cumsum()[:-1] == 0
    return PupilTrace(time_ms[clear], size[clear])
