"""Simulated streams from trackers whose clocks fail, and from sound ones that only look so."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.trackers.timing.checked import CheckedTimeline
from app.trackers.timing.counted import CountedTimeline, UncountedTimeline
from app.trackers.timing.timeline import Timeline, strictly_rising
from tests.support.gaze_streams import PERIOD, delays, play

RATES, SEEDS = st.sampled_from([60, 150, 1000]), st.integers(0, 999)
few = settings(max_examples=15)


def stream(rate, seconds=4, seed=0):
    """True times, and arrivals as the tracker's thread sees them: it pauses for 4 ms after a read."""
    true = np.arange(0, seconds * 1000, 1000 / rate)
    arrivals = true + np.minimum(delays(len(true), seed), 8)
    return true, np.ceil(arrivals / 4) * 4 if rate > 250 else arrivals


def timed(ticks, arrivals, numbered=True, ages=None):
    numbers = np.arange(len(ticks), dtype=float) if numbered is True else numbered
    return play(CheckedTimeline(Timeline()), ticks, arrivals, None if numbered is False else numbers, ages)


def error_ms(played, true):
    return np.abs(played.times - true)[true > 1000].max()


@few
@given(RATES, SEEDS, st.sampled_from([12, 60, 900, 1e9]), st.sampled_from([1, -1]), st.booleans())
def test_a_jump_is_reported_and_moves_no_sample(rate, seed, size_ms, sign, numbered):
    true, arrivals = stream(rate, seed=seed)
    played = timed(true + sign * size_ms * (true > 1500 + seed), arrivals, numbered)
    assert [fault.split(" by")[0] for fault in played.faults] == [f"jumped {'ahead' if sign > 0 else 'back'}"]
    assert error_ms(played, true) < 3
    assert played.dropped == 0


@few
@given(RATES, SEEDS, st.sampled_from([80, 300, 1e9]), st.booleans(), st.booleans())
def test_a_clock_that_stops_is_reported_and_costs_no_gaze(rate, seed, length_ms, catches_up, numbered):
    true, arrivals = stream(rate, seed=seed)
    start = 1500 + seed
    stopped = np.clip(true - start, 0, length_ms) * ~(catches_up & (true > start + length_ms))
    played = timed(true - stopped, arrivals, numbered)
    assert played.faults[0] == "stopped"
    assert ("no longer used" in played.faults[-1]) == (length_ms > 1000)
    assert error_ms(played, true) < 6
    assert played.dropped <= (0 if numbered or rate < 250 else 4)


@pytest.mark.parametrize("speed", [0, 0.001, 0.5, 0.95, 1.1, 2, 1000, np.nan])
@pytest.mark.parametrize("from_ms", [0, 6000])
def test_a_clock_at_the_wrong_speed_is_given_up(speed, from_ms):
    true, arrivals = stream(60, seconds=14)
    played = timed(np.where(true < from_ms, true, from_ms + (true - from_ms) * speed), arrivals)
    assert "no longer used" in played.faults[-1]
    assert np.abs(played.times - true)[true > from_ms + 5500].max() < 3


@few
@given(st.sampled_from([60, 360]), SEEDS, st.integers(0, 15), st.integers(1, 200))
def test_a_corrupt_counter_mistimes_nothing_and_invents_no_drop(rate, seed, bit, at):
    true, arrivals = stream(rate, seed=seed)
    counter = np.arange(len(true))
    counter[at] ^= 1 << bit
    played = play(CheckedTimeline(CountedTimeline(PERIOD)), counter, arrivals)
    sound = play(CheckedTimeline(CountedTimeline(PERIOD)), np.arange(len(true)), arrivals)
    assert played.faults
    assert played.dropped == 0
    assert np.abs(played.times - sound.times).max() < 2


@pytest.mark.parametrize("wrong", [-5, 1, 32, np.nan])
def test_a_corrupt_count_beside_a_sound_clock_invents_no_drop(wrong):
    numbers = np.delete(np.arange(300.0), [200, 201])
    true = numbers * PERIOD
    numbers[100] += wrong
    assert timed(true, true + 1, numbers).dropped == 2


def test_samples_lost_while_the_clock_restarts_leave_their_hole():
    true = np.delete(np.arange(400) * PERIOD, slice(120, 180))
    played = timed(true - 2900 * (true > 2500), true + 1, False)
    assert error_ms(played, true) < 2
    assert played.dropped == 60


def test_ages_that_come_from_a_faulty_clock_are_not_believed():
    true = np.arange(0, 8000, 5.0)
    ticks, arrivals = true - 900 * (true > 3000), np.ceil(true / 40) * 40 + 30
    assert error_ms(timed(ticks, arrivals, False, arrivals - ticks), true) < 1


@few
@given(RATES, SEEDS, st.sampled_from([0, 1, 3]), st.sampled_from([1, 16, 100, 500]), st.integers(0, 900))
@example(1000, 162, 0, 500, 851)  # a stall while there are still few readings to fit
def test_jitter_bursts_stalls_and_drops_are_no_fault(rate, seed, jitter_ms, burst_ms, stall_ms):
    rng, (true, arrivals) = np.random.default_rng(seed), stream(rate, 6, seed)
    kept = (rng.random(len(true)) > 0.02) & ~((true > 4000) & (true < 4000 + seed))
    ticks = np.sort(np.round(true + rng.uniform(0, jitter_ms, len(true))))
    arrivals = np.ceil((arrivals + jitter_ms) / burst_ms) * burst_ms
    arrivals = np.where(true > 2000, np.maximum(arrivals, 2000 + stall_ms), arrivals)
    assert timed(ticks[kept], arrivals[kept], False).faults == []


def test_a_line_that_falls_behind_and_a_new_rate_are_no_fault():
    true, arrivals = stream(60, seconds=14)
    assert timed(true, arrivals + np.clip(true - 6000, 0, 6000) / 10).faults == []
    true = np.append(np.arange(0, 6000, PERIOD), np.arange(6000, 12_000, 1000 / 150))
    assert timed(true, true + 1).faults == []


@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from([Timeline, CountedTimeline, UncountedTimeline]),
    st.lists(st.tuples(st.floats(-1e6, 1e6) | st.floats(0, 30), st.floats(0, 300)), min_size=1, max_size=80),
    st.sets(st.integers(0, 79), max_size=3),
    st.booleans(),
)
def test_no_stream_loses_a_sample_or_turns_time_back(kind, steps, unreadable, numbered):
    ticks, arrivals = np.cumsum(steps, axis=0).T
    ticks[[at for at in unreadable if at < len(ticks)]] = np.nan
    timeline = kind(1) if kind is UncountedTimeline else CheckedTimeline(kind(1))
    times = play(timeline, ticks, arrivals, ticks if numbered else None).times
    assert len(times) == len(steps)
    assert (np.diff(strictly_rising(times, 0), prepend=0) > 0).all()
