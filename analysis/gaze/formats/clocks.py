"""Repairs the time of a gaze file in the ways that its format allows. Each function works in place."""

import numpy as np

from analysis.gaze.tracking import Floats, usual_step_ms

AGREEMENT_MS = 1.5
RESTART_MS = 100


def apply_unit(time: Floats, ms_per_unit: float | None) -> None:
    """Without a unit it is milli- or microseconds: no tracker takes 200 ms for a sample, or under 200 µs."""
    if ms_per_unit is None:
        ms_per_unit = 0.001 if len(time) > 1 and usual_step_ms(time) > 200 else 1
    if ms_per_unit != 1:
        time *= ms_per_unit
        time.round(4, out=time)


def use_second_clock(time: Floats, second: Floats, restarts: bool) -> None:
    """Takes the second clock if it is the first with more digits, or rises where the first does not."""
    fixable = (time[1:] <= time[:-1]).any() and (restarts or (time[1:] >= time[:-1]).all())
    if (np.abs(second - time) <= AGREEMENT_MS).all():
        time[:] = second
    elif fixable and (second[1:] > second[:-1]).all():
        time[:] = (second - second[0] + time[0]).round(4)


def continue_clock(time: Floats) -> int:
    """Where the clock falls back to near zero, counts on from the last sample. Returns how often."""
    falls = np.flatnonzero(time[1:] < time[:-1])
    restarts = falls[(time[falls + 1] < time[falls] - RESTART_MS) & (time[falls + 1] < time[falls] / 2)]
    if len(restarts):
        lost = np.zeros(len(time))
        lost[restarts + 1] = time[restarts] + np.maximum(0, usual_step_ms(time) - time[restarts + 1])
        time += np.cumsum(lost, out=lost)
        time.round(4, out=time)
    return len(restarts)


def separate_doubled_stamps(time: Floats) -> None:
    """At 2 kHz edf2asc writes each whole millisecond twice. A block may open on the second half of one."""
    if (time[1:] == time[:-1]).any():
        steps = np.diff(time, prepend=-np.inf, append=[np.inf]).astype(np.float32)
        second = steps[:-1] == 0
        opens_late = (steps[:-1] > 1) & (steps[1:] == 1) & np.append(steps[2:] == 0, False)
        time[(second | opens_late) & (time == np.floor(time))] += 0.5
