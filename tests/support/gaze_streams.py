"""Simulated streams of ticks, in which the moment of each sample is known."""

import math
from typing import NamedTuple

import numpy as np

from app.trackers.timing.reading import Reading
from experiment_protocols.equipment.gaze import blank_samples

PERIOD = 1000 / 60


class Played(NamedTuple):
    times: np.ndarray
    dropped: int
    faults: list


def delays(count, seed=0):
    rng = np.random.default_rng(seed)
    return 0.3 + rng.exponential(1.5, count) + 40 * (rng.random(count) < 0.002)


def play(timeline, ticks, arrivals, numbers=None, ages=None):
    """Feeds a timeline as the tracker's thread does. Samples that arrive together are one reading."""
    ticks, arrivals = np.asarray(ticks, float), np.maximum.accumulate(arrivals)
    ends = np.flatnonzero(np.diff(arrivals, append=np.inf)) + 1
    samples, batches, taken_ms = blank_samples(len(ticks)), [], 0
    for part in map(slice, [0, *ends], ends):
        now = arrivals[part.start]
        while taken_ms + 50 <= now:
            taken_ms += 50
            batches.append(timeline.take(taken_ms))
        age_ms = 0 if ages is None else ages[part][-1]
        timeline.add(
            Reading(samples[part], ticks[part], now, None if numbers is None else numbers[part], age_ms)
        )
    batches.append(timeline.take(math.inf))
    return Played(
        np.concatenate([batch.samples["time_ms"] for batch in batches]),
        sum(batch.dropped for batch in batches),
        [batch.clock_fault for batch in batches if batch.clock_fault],
    )
