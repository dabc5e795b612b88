"""Tells resting gaze from moving gaze by its speed, allowing for the noise of the moment.

Points have a row for x and a row for y, in degrees, and hold only tracked samples.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.gaze.tracking import Floats, sample_count

BLOCK_SAMPLES = 16_384  # short enough to stay in the processor's cache
NOISE_FLOOR_DEG = 0.005
# The variance of normal noise over the squared geometric mean of its second differences' sizes.
VARIANCE_RATIO = 2 * math.exp(np.euler_gamma) / 6
TIME_CONSTANTS = 6  # after so many, a fading weight is cut off


class Tuning(NamedTuple):
    """The constants fitted to labelled data. tests/benchmarks/fixation_accuracy.py validates them."""

    short_window_ms: float = 8.5
    long_window_ms: float = 28
    long_weight: float = 0.3
    noise_window_ms: float = 130
    noise_lag_ms: float = 16
    """Trackers' own filters hide the noise between closer samples."""
    noise_margin: float = 3.5
    """So many times the squared speed that noise alone gives is taken off."""
    half_score_deg_per_s: float = 63
    settling_ms: float = 8
    next_step_weight: float = 0.28
    threshold: float = 0.415


def is_resting(points: Floats, step_ms: float, tuning: Tuning) -> NDArray[np.bool_]:
    """Whether the movement score around each sample is under the threshold."""
    reach_ms = tuning.noise_window_ms + tuning.long_window_ms + 2 * TIME_CONSTANTS * tuning.settling_ms
    overlap = sample_count(reach_ms, step_ms) + 4
    blocks = []
    for start in range(0, points.shape[1], BLOCK_SAMPLES):
        before = min(start, overlap)
        score = _movement_score(points[:, start - before : start + BLOCK_SAMPLES + overlap], step_ms, tuning)
        blocks.append(score[before : before + BLOCK_SAMPLES] < tuning.threshold)
    return np.concatenate(blocks)


def _movement_score(points: Floats, step_ms: float, tuning: Tuning) -> Floats:
    """Each step scores from 0 to 1. A sample gets a fading mean of past steps, and some of the next."""
    noise = _noise_variance(points, step_ms, tuning)

    def speed(window_ms: float) -> Floats:
        width = sample_count(window_ms, step_ms)
        before, after = _sums_around(points, width)
        excess = np.maximum((after - before) ** 2 - 2 * width * tuning.noise_margin * noise, 0)
        return np.sqrt(excess[0] + excess[1]) * (1000 / (width**2 * step_ms))

    speeds = speed(tuning.short_window_ms) + tuning.long_weight * speed(tuning.long_window_ms)
    weights = np.append(tuning.next_step_weight, _fading_weights(tuning.settling_ms, step_ms))
    return np.convolve(speeds / (speeds + tuning.half_score_deg_per_s), weights)[1 : len(speeds)]


def _noise_variance(points: Floats, step_ms: float, tuning: Tuning) -> Floats:
    """On each axis, at each step. Taking a geometric mean, on the quieter side, keeps saccades out."""
    lag = sample_count(tuning.noise_lag_ms, step_ms)
    padded = _mirrored(points, lag)
    second_differences = padded[:, 2 * lag :] - 2 * points + padded[:, : -2 * lag]
    width = max(2, sample_count(tuning.noise_window_ms, step_ms))
    logs = np.log(np.abs(second_differences, dtype=np.float32) + NOISE_FLOOR_DEG)
    quieter = np.minimum(*_sums_around(logs, width), dtype=np.float32)
    return VARIANCE_RATIO * np.exp(quieter * (2 / width))


def _sums_around(values: NDArray[np.floating], width: int) -> tuple[Floats, Floats]:
    """At the step into each sample, and out of the last, the sums of `width` values before it and after."""
    totals = np.cumsum(_mirrored(values, width + 1), axis=1, dtype=np.float64)
    sums = totals[:, width:-1] - totals[:, : -width - 1]
    return sums[:, :-width], sums[:, width:]


def _mirrored(values: NDArray[np.floating], width: int) -> Floats:
    return np.pad(values, ((0, 0), (width, width)), "symmetric")


def _fading_weights(time_constant_ms: float, step_ms: float) -> Floats:
    """An exponential curve's area over each step, so that the weights mean the same at any rate."""
    edges = np.arange(sample_count(TIME_CONSTANTS * time_constant_ms, step_ms) + 1) * step_ms
    return -np.diff(np.exp(-edges / time_constant_ms))
