"""Finds fixations in gaze of any rate and noise. docs/gaze.md gives the method and its accuracy.

Distances are in pixels throughout, and most are squared.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.gaze.loops import Loop
from analysis.gaze.noise import Singles, local_noise
from analysis.gaze.tracking import (
    HIDING_LOSS_MS,
    SHORTEST_FIXATION_MS,
    Floats,
    is_tracked,
    unpaused_parts,
    usual_step_ms,
)
from experiment_protocols.equipment.geometry import Geometry

FIXATION = np.dtype([("onset_ms", "<f8"), ("offset_ms", "<f8"), ("x_px", "<f8"), ("y_px", "<f8")])
Fixations = NDArray[np.void]

SMOOTHING_MS = 8
PIECE_MS = 35  # under the shortest fixation, so that each has two pieces to measure its drift by
SAME_PLACE_DEG = 0.5
WIDEST_DRIFT_DEG = 1.0
FASTEST_DRIFT_DEG_PER_S = 10
CHANCE = 9  # noise alone exceeds nine times its mean square about once in 8,000
DEAD_STOP = 1e-9
RING = 256  # room for two smoothing windows


class Tuning(NamedTuple):
    """The constants fitted to labelled data. tests/benchmarks/fixation_accuracy.py validates them."""

    saccade_deg_per_s: float = 45  # the speed that is half evidence of a saccade
    settling_ms: float = 10  # how fast that evidence fades
    look_ahead: float = 0.4  # the weight of the step that leaves a sample
    threshold: float = 0.4


TUNING = Tuning()


class _Gaze(NamedTuple):
    time: Floats
    x: Floats
    y: Floats
    tracked: NDArray[np.bool_]
    noise: Singles  # the mean squared error of each sample
    step_ms: float
    px_per_degree: float


def detect_fixations(
    time_ms: ArrayLike, x_px: ArrayLike, y_px: ArrayLike, geometry: Geometry, tuning: Tuning = TUNING
) -> Fixations:
    """The fixations in samples whose time rises. Onset and offset are the first and last sample's times."""
    time, x, y = (np.require(values, np.float64, ["C", "W"]) for values in (time_ms, x_px, y_px))
    if not time.shape == x.shape == y.shape:
        raise ValueError("time_ms, x_px and y_px differ in length")
    found = [
        _detect(time[part], x[part], y[part], geometry.px_per_degree, tuning) for part in unpaused_parts(time)
    ]
    return np.concatenate([np.empty((0, 4)), *found]).ravel().view(FIXATION)


def _detect(time: Floats, x: Floats, y: Floats, px_per_degree: float, tuning: Tuning) -> Floats:
    step_ms = max(usual_step_ms(time), 2 * SMOOTHING_MS / RING)
    tracked = is_tracked(x, y)
    noise = local_noise(x, y, tracked, step_ms, WIDEST_DRIFT_DEG * px_per_degree)
    gaze = _Gaze(time, x, y, tracked, noise, step_ms, px_per_degree)
    width = max(1, round(SMOOTHING_MS / step_ms))
    evidence = _saccade_evidence(time, gaze, width, float(tuning.saccade_deg_per_s))
    fading = math.exp(-step_ms / tuning.settling_ms)
    pieces = _resting_pieces(evidence, gaze, fading, tuning.look_ahead, tuning.threshold)
    return _join(pieces, px_per_degree, step_ms)


@Loop
def _saccade_evidence(time: Floats, gaze: _Gaze, width: int, saccade_deg_per_s: float) -> Singles:
    """From 0 to 1, how much the step into each sample looks like a saccade. Lost gaze holds its place."""
    half = (saccade_deg_per_s * gaze.px_per_degree * gaze.step_ms / 1000 * width**2) ** 2
    evidence = np.zeros(len(time) + 2, np.float32)
    first = np.argmax(gaze.tracked)
    if not gaze.tracked[first]:
        return evidence
    point = complex(gaze.x[first], gaze.y[first])
    recent = np.full(RING, point)
    shift = 0j  # the sum of the last `width` points, less the sum of those before
    for index in range(width - 1, len(time)):
        if gaze.tracked[index]:
            point = complex(gaze.x[index], gaze.y[index])
        middle = recent[(index - width) % RING]
        shift += (point - middle) - (middle - recent[(index - 2 * width) % RING])
        recent[index % RING] = point
        size = shift.real**2 + shift.imag**2
        step = index - width + 1
        evidence[step] = max(0.0, size - 2 * width * gaze.noise[step]) / (size + half)
    return evidence


@Loop
def _resting_pieces(
    evidence: Singles, gaze: _Gaze, fading: float, look_ahead: float, threshold: float
) -> Floats:
    """Short runs of resting samples: onset, offset, sums of x and y, count, noise, 1 if after a break."""
    pieces = np.empty((len(gaze.time), 7))
    count = 0
    unrest = 0.0
    broken = True
    for index in range(len(gaze.time)):
        now, noise = gaze.time[index], gaze.noise[index]
        arriving, leaving = evidence[index], evidence[index + 1]
        unrest = unrest * fading + (1 - fading) * arriving
        # A source without noise, such as a pointer, stops dead and needs no time to settle.
        stopped = noise == 0 and min(arriving, leaving) < DEAD_STOP
        resting = gaze.tracked[index] and (stopped or unrest + look_ahead * leaving < threshold)
        broken = broken or not resting or (stopped and arriving >= threshold)
        if not resting:
            continue
        if broken or now - pieces[count - 1, 0] > PIECE_MS:
            # Assigning a whole row would take numba seconds to compile.
            for field, value in enumerate((now, now, 0.0, 0.0, 0.0, np.float64(noise), np.float64(broken))):
                pieces[count, field] = value
            count += 1
            broken = False
        pieces[count - 1, 1] = now
        pieces[count - 1, 2] += gaze.x[index]
        pieces[count - 1, 3] += gaze.y[index]
        pieces[count - 1, 4] += 1
    return pieces[:count]


@Loop
def _join(pieces: Floats, px_per_degree: float, step_ms: float) -> Floats:
    """Joins neighbouring pieces that lie in one place, and keeps what is long and slow enough."""
    fixations = np.empty((len(pieces), 4))
    count = first = 0
    while first < len(pieces):
        total, samples = complex(pieces[first, 2], pieces[first, 3]), pieces[first, 4]
        last = first
        for other in range(first + 1, len(pieces)):
            onset, _, sum_x, sum_y, size, noise, broken = pieces[other]
            if onset - pieces[last, 1] > HIDING_LOSS_MS:
                break
            reach = (SAME_PLACE_DEG if broken or other > last + 1 else WIDEST_DRIFT_DEG) * px_per_degree
            away = complex(sum_x / size - total.real / samples, sum_y / size - total.imag / samples)
            if away.real**2 + away.imag**2 <= max(reach**2, CHANCE * noise * (1 / size + 1 / samples)):
                total, samples, last = total + complex(sum_x, sum_y), samples + size, other
        head, tail = pieces[first], pieces[last]
        travel = (tail[2] / tail[4] - head[2] / head[4]) ** 2 + (tail[3] / tail[4] - head[3] / head[4]) ** 2
        between_ms = (tail[0] + tail[1] - head[0] - head[1]) / 2
        drift = max(SAME_PLACE_DEG, FASTEST_DRIFT_DEG_PER_S * between_ms / 1000) * px_per_degree
        slow = travel <= drift**2 + CHANCE * head[5] * (1 / head[4] + 1 / tail[4])
        if slow and min(tail[1] - head[0], samples * step_ms) >= SHORTEST_FIXATION_MS:
            for field, value in enumerate((head[0], tail[1], total.real / samples, total.imag / samples)):
                fixations[count, field] = value
            count += 1
        first = last + 1
    return fixations[:count]
