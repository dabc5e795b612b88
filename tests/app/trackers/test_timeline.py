"""Simulated streams from trackers whose clocks are sound."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.trackers.timing.checked import CheckedTimeline
from app.trackers.timing.counted import CountedTimeline, UncountedTimeline
from app.trackers.timing.timeline import Timeline
from tests.support import gaze_streams
from tests.support.gaze_streams import PERIOD, delays


def play(timeline, *stream):
    """With a sound clock, so that any fault found is a false alarm."""
    checked = timeline if isinstance(timeline, UncountedTimeline) else CheckedTimeline(timeline)
    times, dropped, faults = gaze_streams.play(checked, *stream)
    assert faults == []
    return times, dropped


def play_uncounted(true, arrivals):
    return play(UncountedTimeline(PERIOD), np.arange(len(true)), arrivals)


@pytest.mark.parametrize(("ppm", "minutes"), [(100, 60), (-100, 5)])
def test_an_hour_of_drift_stays_within_2_ms(ppm, minutes):
    true = np.arange(0, minutes * 60_000, PERIOD)
    reads = np.ceil(true / 97) * 97
    times, dropped, _ = gaze_streams.play(Timeline(), 5e6 + true * (1 + ppm / 1e6), reads + 0.2 + reads % 0.7)
    assert np.abs(times - true)[300:].max() < 2
    assert dropped == 0


@pytest.mark.parametrize("rate", [50, 59.94, 60, 120, 240, 360])
@pytest.mark.parametrize("kind", [CountedTimeline, UncountedTimeline])
def test_the_rate_of_records_is_found(kind, rate):
    true = np.arange(0, 20_000, 1000 / rate)
    ticks = np.arange(len(true), dtype=float)
    times, dropped = play(kind(PERIOD), ticks, true + delays(len(true)))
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
