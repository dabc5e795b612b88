"""Measuring and following a display, on a simulated clock."""

import math
import random
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.screens import refresh
from app.screens.refresh import LEAD_MS, FramePacer, measure_refresh_hz
from app.session.block_run import BlockRun
from app.tasks.platformer.view import between

RATES = st.sampled_from([59.94, 60, 75, 120, 144, 165, 240])


class Display:
    """A flip takes `work_ms`, waits for the refresh if there is one, and returns a little late."""

    def __init__(self, hz, seed=0, work_ms=0.3):
        self.now_ms, self.period_ms, self._work_ms, self._rng = (
            3.0,
            hz and 1000 / hz,
            work_ms,
            random.Random(seed),
        )
        self.shown = []  # the numbers of the refreshes that had a new picture

    def flip(self):
        self.now_ms += self._work_ms
        if self.period_ms:
            self.shown.append(math.ceil(self.now_ms / self.period_ms))
            self.now_ms = self.shown[-1] * self.period_ms
        self.now_ms += self._rng.expovariate(20)
        return self.now_ms

    def sleep(self, seconds):
        self.now_ms += 1000 * seconds


def measured(display):
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(
            refresh, "time", SimpleNamespace(sleep=display.sleep, perf_counter=lambda: display.now_ms / 1000)
        )
        return measure_refresh_hz(display.flip)


def play(display, hz, frames, stall_at=None):
    """Returns how long each flip blocked, and the refreshes that the pacer counted as missed."""
    pacer, blocked, missed = FramePacer(hz, display.flip()), [], 0
    while len(blocked) < frames:
        display.now_ms += 0.15
        if pacer.is_due(before := display.now_ms):
            missed += pacer.flipped(display.flip())
            blocked.append(display.now_ms - before)
            display.now_ms += 40 * (len(blocked) == stall_at)
    return blocked, missed


@given(RATES, st.integers(0, 999))
def test_any_rate_is_measured(hz, seed):
    assert measured(Display(hz, seed)) == pytest.approx(hz, rel=0.004)


@pytest.mark.parametrize("work_ms", [0.2, 4, 16.7])
def test_a_flip_that_is_only_slow_is_not_taken_for_a_refresh(work_ms):
    assert measured(Display(None, work_ms=work_ms)) is None


@given(RATES, st.integers(0, 999), st.sampled_from([0.998, 1, 1.002]))
def test_every_refresh_gets_a_frame_and_no_flip_blocks_for_long(hz, seed, error):
    display = Display(hz, seed)
    blocked, missed = play(display, hz * error, 200)
    assert {later - earlier for earlier, later in pairwise(display.shown)} == {1} and missed == 0
    assert max(blocked) < LEAD_MS + 0.7


@given(RATES)
def test_a_stall_is_counted_and_costs_no_long_flip(hz):
    display = Display(hz)
    blocked, missed = play(display, hz, 100, stall_at=50)
    assert missed == display.shown[-1] - display.shown[0] - 100 >= 2
    assert max(blocked) < LEAD_MS + 0.7


def test_a_slow_graphics_card_is_given_the_time_that_it_needs():
    display = Display(60, work_ms=4)
    _, missed = play(display, 60, 1000)
    assert missed == display.shown[-1] - display.shown[0] - 1000 < 25


def test_without_a_refresh_it_gives_sixty_frames_a_second():
    display = Display(None)
    assert play(display, None, 600)[1] == 0
    assert display.now_ms == pytest.approx(10_000, abs=10)


@given(RATES, st.sampled_from([0.05, 0.3, 0.5, 1.5]))
def test_a_screen_lasts_the_nearest_whole_number_of_frames(hz, seconds):
    display, pages = Display(hz), Mock()
    pages.window = Mock(frame_ms=1000 / hz, show=lambda _: display.flip())
    pages.state.recorder.record.of().trials = []
    pages.hold = lambda onset_ms, duration_ms: (
        display.sleep((onset_ms + duration_ms - display.now_ms) / 1000) or onset_ms
    )
    run = BlockRun(Mock(), pages, Mock())
    run.show_for("blank", [], seconds)
    run.show_for("blank", [], seconds)
    assert display.shown[1] - display.shown[0] == pytest.approx(seconds * hz, abs=0.5)


def test_a_figure_moves_between_ticks_but_does_not_glide_back_to_the_start():
    assert between([(1, 10, 20)], [(2, 12, 16)], 0.25) == [(1, 10.5, 19)]
    assert between([(1, 300, 20)], [(1, 12, 16)], 0.25) == [(1, 300, 20)]
