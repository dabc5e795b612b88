"""Simulated streams, in which the moment of each sample is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.trackers.timeline import CountedTimeline, Reading, Timeline, UncountedTimeline, strictly_rising
from experiment_protocols.equipment.gaze import blank_samples

PERIOD = 1000 / 60


def delays(count, seed=0):
    rng = np.random.default_rng(seed)
    return 0.3 + rng.exponential(1.5, count) + 40 * (rng.random(count) < 0.002)


def play(timeline, ticks, arrivals, numbers=None):
    """The samples' times and the number dropped. Samples that arrive together are one reading."""
    arrivals = np.maximum.accumulate(arrivals)
    ends = np.flatnonzero(np.diff(arrivals, append=np.inf)) + 1
    whole = Reading(blank_samples(len(ticks)), np.asarray(ticks, float), 0, numbers)
    taken, handed = [], 0
    for start, end in zip([0, *ends], ends, strict=False):
        now = arrivals[start]
        while handed + 50 <= now:
            handed += 50
            taken.append(timeline.take(handed))
        timeline.add(whole.part(start, end)._replace(by_ms=now))
    taken.append(timeline.take(math.inf))
    return np.concatenate([samples["time_ms"] for samples, _ in taken]), sum(count for _, count in taken)


def play_uncounted(true, arrivals):
    return play(UncountedTimeline(PERIOD), np.arange(len(true)), arrivals)


@pytest.mark.parametrize("ppm", [100, -100])
def test_an_hour_of_drift_stays_within_2_ms(ppm):
    true = np.arange(0, 3_600_000, PERIOD)
    reads = np.ceil(true / 97) * 97
    times, dropped = play(Timeline(), 5e6 + true * (1 + ppm / 1e6), reads + 0.2 + reads % 0.7)
    assert np.abs(times - true)[300:].max() < 2
    assert dropped == 0


@pytest.mark.parametrize("rate", [50, 59.94, 60, 120, 240, 360])
@pytest.mark.parametrize("kind", [CountedTimeline, UncountedTimeline])
def test_the_rate_of_records_is_found(kind, rate):
    true = np.arange(0, 20_000, 1000 / rate)
    ticks = np.arange(len(true), dtype=float)
    times, dropped = play(kind(PERIOD), ticks, true + delays(len(true)), ticks)
    assert np.abs(times - true).max() < 6
    assert np.abs(times - true)[true > 3000].max() < 2
    assert dropped == 0


@pytest.mark.parametrize("every_ms", [16, 100, 500])
def test_records_without_a_counter_keep_their_spacing_in_bursts(every_ms):
    true = np.arange(0, 30_000, PERIOD)
    times, dropped = play_uncounted(true, np.ceil(true / every_ms - 1e-9) * every_ms + 0.5)
    assert np.abs(np.diff(times) - PERIOD)[120:].max() < 0.3
    assert np.abs(times - true)[120:].max() < 2
    assert dropped == 0


@pytest.mark.parametrize("stall_ms", [60, 400, 3000])
def test_records_held_up_and_sent_at_the_speed_of_the_line_are_no_loss(stall_ms):
    true = np.arange(0, 12_000, PERIOD)
    catching_up = 5000 + stall_ms + (true - 5000) / PERIOD * 1.74
    times, dropped = play_uncounted(true, np.where(true > 5000, np.maximum(true, catching_up), true) + 0.5)
    assert np.abs(times - true).max() < 1
    assert dropped == 0


@given(st.integers(120, 400), st.integers(1, 200), st.integers(0, 99))
def test_lost_records_are_counted_without_a_counter(start, count, seed):
    true = np.delete(np.arange(800) * PERIOD, slice(start, start + count))
    times, dropped = play_uncounted(true, true + np.minimum(delays(len(true), seed), 8))
    assert dropped == count
    assert np.abs(times - true)[100:].max() < 2


@pytest.mark.parametrize("numbered", [True, False])
def test_dropped_samples_are_counted_by_number_or_by_time(numbered):
    numbers = np.delete(np.arange(600.0), [100, 300, 301, 302])
    true = numbers * PERIOD
    assert play(Timeline(), true, true + delays(len(true)), numbers if numbered else None)[1] == 4


def test_steps_of_17_16_17_ms_are_kept():
    ticks = np.round(np.arange(600) * PERIOD)
    times, dropped = play(Timeline(), ticks, ticks + 1)
    assert np.diff(times) == pytest.approx(np.diff(ticks))
    assert dropped == 0


@pytest.mark.parametrize("jump_ms", [-5000, 1e9])
def test_a_tracker_clock_that_restarts_does_not_move_gaze(jump_ms):
    true = np.arange(0, 10_000, PERIOD)
    times, dropped = play(Timeline(), true + jump_ms * (true > 5010), true + 0.5)
    assert np.abs(times - true).max() < 1
    assert dropped == 0


@given(
    st.sampled_from([Timeline, CountedTimeline, UncountedTimeline]),
    st.lists(st.tuples(st.floats(-1e6, 1e6) | st.floats(0, 30), st.floats(0, 300)), min_size=1, max_size=80),
)
def test_no_stream_loses_a_sample_or_turns_time_back(kind, steps):
    ticks, arrivals = np.cumsum(steps, axis=0).T
    times, _ = play(kind(1), ticks, arrivals)
    assert len(times) == len(steps)
    assert (np.diff(strictly_rising(times, 0), prepend=0) > 0).all()
