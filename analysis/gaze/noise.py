"""Estimates a recording's noise from moment to moment, from its second differences ("bends")."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from analysis.gaze.loops import Loop
from analysis.gaze.tracking import Floats

Singles = NDArray[np.float32]

NOISE_STEP_MS = 6  # trackers' own filters hide the noise between closer samples
MEDIAN_OF, MEDIAN_EVERY = 45, 15
BURST_REACH_MS = 70
BEND_VARIANCE = 6  # as a multiple of one sample's


def local_noise(x: Floats, y: Floats, tracked: NDArray[np.bool_], step_ms: float, drift_px: float) -> Singles:
    """The mean squared error around each sample. Gaze that moves by less than `drift_px` stays in place."""
    stride = max(1, round(NOISE_STEP_MS / step_ms))
    chosen = np.flatnonzero(tracked[::stride]) * stride
    if len(chosen) < 3:
        return np.zeros(len(x), np.float32)
    points = np.empty(len(chosen), np.complex64)
    points.real, points.imag = x[chosen], y[chosen]
    second = np.diff(points, 2)
    bends = (second.real**2 + second.imag**2) / BEND_VARIANCE
    reach = max(2, round(BURST_REACH_MS / (stride * step_ms)))
    noise = np.maximum(_steady_noise(bends), _burst_noise(bends, points, reach, drift_px))
    return np.repeat(noise, np.diff(chosen[2:-1], prepend=0, append=len(x)))


def _steady_noise(bends: Singles) -> Singles:
    """A running median, which saccades leave alone. Squared noise has a median of ln 2 times its mean."""
    padded = np.pad(
        bends, (MEDIAN_OF // 2 - MEDIAN_EVERY // 2, MEDIAN_OF // 2 + MEDIAN_EVERY // 2), "reflect"
    )
    windows = sliding_window_view(padded, MEDIAN_OF)[::MEDIAN_EVERY]
    medians = np.sort(windows, axis=1)[:, MEDIAN_OF // 2] / math.log(2)
    return np.repeat(medians, MEDIAN_EVERY)[: len(bends)]


@Loop
def _burst_noise(bends: Singles, points: NDArray[np.complex64], reach: int, drift_px: float) -> Singles:
    """A short running mean, which sees the bursts and spikes that a median misses. It skips saccades."""
    count = len(bends)
    totals, counts = np.zeros(count + 1), np.zeros(count + 1, np.int32)
    shift = 0j  # the sum of the `reach` points ahead, less the sum of those behind
    moved_before = False
    for index in range(-reach, count + 1):
        middle = np.complex128(points[max(index, 0)])
        shift += (points[min(index + reach, count + 1)] - middle) - (middle - points[max(index - reach, 0)])
        moved = shift.real**2 + shift.imag**2 > (drift_px * reach) ** 2
        if index > 0:
            in_place = not (moved or moved_before)
            totals[index] = totals[index - 1] + bends[index - 1] * in_place
            counts[index] = counts[index - 1] + in_place
        moved_before = moved
    noise = np.empty(count, np.float32)
    for index in range(count):
        start, end = max(index - reach, 0), min(index + reach + 1, count)
        noise[index] = (totals[end] - totals[start]) / (counts[end] - counts[start] + 1)
    return noise
