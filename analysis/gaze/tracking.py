"""When a recording holds gaze, and when it does not."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

SHORTEST_FIXATION_MS = 40.0
# Long enough for the eye to leave, make the shortest fixation elsewhere and move on.
HIDING_LOSS_MS = 75.0
FARTHEST_PX = 100_000
PAUSE_MS = 1000
MISSED_SAMPLE_STEPS = 1.75


def is_tracked(x_px: NDArray, y_px: NDArray) -> NDArray[np.bool_]:
    """Trackers report a lost eye as a missing value, as exactly 0,0, or as a huge number."""
    tracked = (x_px != 0) | (y_px != 0)
    for values in (x_px, y_px):
        tracked &= (values > -FARTHEST_PX) & (values < FARTHEST_PX)
    return tracked


def usual_step_ms(time_ms: Floats) -> float:
    """The median time between samples, judged from a few thousand steps spread over the recording."""
    stride = len(time_ms) // 2000 + 1
    return float(np.median(time_ms[1::stride] - time_ms[:-1:stride]))


def sample_count(duration_ms: float, step_ms: float) -> int:
    """The number of samples that comes nearest to a duration, and at least one."""
    return max(1, round(duration_ms / step_ms))


def unpaused_parts(time_ms: Floats) -> list[slice]:
    """The runs of three samples or more between pauses. After a resume the rate may be another."""
    pauses = np.flatnonzero(np.diff(time_ms) > PAUSE_MS) + 1
    starts, ends = np.append(0, pauses), np.append(pauses, len(time_ms))
    return [slice(starts[part], ends[part]) for part in np.flatnonzero(ends - starts >= 3)]


def tracked_spans(time_ms: ArrayLike, x_px: ArrayLike, y_px: ArrayLike) -> Floats:
    """The start and end of each stretch with gaze, one a row.

    A sample stands for the time until the next one, or for one usual step where samples are missing.
    """
    time, tracked = np.asarray(time_ms, np.float64), is_tracked(np.asarray(x_px), np.asarray(y_px))
    spans = (_spans(time[part], tracked[part]) for part in unpaused_parts(time))
    return np.concatenate([np.empty((0, 2)), *spans])


def _spans(time: Floats, tracked: NDArray[np.bool_]) -> Floats:
    step = usual_step_ms(time)
    followed = np.append(np.diff(time) < MISSED_SAMPLE_STEPS * step, False)
    continues = tracked & followed & np.append(tracked[1:], False)
    first = np.flatnonzero(tracked & ~np.append(False, continues[:-1]))
    last = np.flatnonzero(tracked & ~continues)
    ends = np.where(followed[last], time.take(last + 1, mode="clip"), time[last] + step)
    return np.column_stack([time[first], ends])


def tracked_time_ms(spans: Floats, start_ms: Floats, end_ms: Floats) -> Floats:
    """How much of each period lies within the spans."""
    if not len(spans):
        return np.zeros(len(start_ms))
    totals = np.append(0, np.cumsum(spans[:, 1] - spans[:, 0]))
    edges, totals_at_edges = spans.ravel(), np.repeat(totals, 2)[1:-1]
    return np.interp(end_ms, edges, totals_at_edges) - np.interp(start_ms, edges, totals_at_edges)
