from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.gaze.aoi import LOOK, NO_AOI, aoi_at, looks_of, measure_looks, measure_sequences
from analysis.gaze.fixations import detect_fixations
from analysis.gaze.simulator import PERFECT, ScanPath, simulate_gaze
from analysis.gaze.tracking import tracked_spans, tracked_time_ms
from experiment_protocols.equipment.geometry import Box, Geometry

AOIS = {"Ts": Box(100, 100, 60, 60), "Rs": Box(180, 100, 60, 60)}


def measure(looks, windows, tracked=None):
    spans = None if tracked is None else np.array(tracked, float).reshape(-1, 2)
    return measure_looks(np.array(looks, LOOK), 2, windows, spans)


def test_a_box_holds_its_left_and_top_edges_and_the_earlier_box_wins():
    aois = {**AOIS, "all": Box(0, 0, 170, 500)}
    assert aoi_at([100, 160, 175, 180, np.nan], [100] * 5, aois).tolist() == [0, 2, NO_AOI, 1, NO_AOI]


def test_counts_dwell_first_and_last():
    looks = [(0, 90, NO_AOI), (100, 300, 1), (330, 430, 1), (460, 700, 0), (730, 900, NO_AOI)]
    found = measure(looks, [(0, 1000)])
    assert found.fixations.tolist() == [[1, 2]]
    assert found.dwell_ms.tolist() == [[240, 300]]
    assert [looks[0] for looks in found.first_and_last()] == [1, 0]
    assert found.transitions.tolist() == [[[0, 0], [1, 0]]]


@pytest.mark.parametrize(("lost_ms", "transitions"), [(0, 1), (50, 1), (100, 0)])
def test_only_a_loss_that_could_hide_a_fixation_breaks_a_transition(lost_ms, transitions):
    found = measure([(0, 200, 0), (400, 600, 1)], [(0, 1000)], [(0, 250), (250 + lost_ms, 1000)])
    assert found.transitions.sum() == transitions
    assert found.valid_share[0] == pytest.approx(1 - lost_ms / 1000)


def test_a_look_across_an_edge_is_cut_and_counts_if_enough_remains():
    found = measure([(-200, 30, 0), (60, 300, 1), (900, 1500, 0)], [(0, 1000)])
    assert found.fixations.tolist() == [[1, 1]]
    assert found.dwell_ms.tolist() == [[100, 240]]
    assert found.first_and_last()[0][0] == 1


def test_no_gaze_is_missing_but_gaze_elsewhere_is_zero():
    found = measure([(0, 900, NO_AOI)], [(0, 1000), (2000, 3000), (500, np.nan)], [(0, 1000)])
    assert found.fixations[0].tolist() == [0, 0]
    for values in (found.fixations, found.dwell_ms, found.transitions):
        assert np.isnan(values[1:]).all()
    assert found.valid_share.tolist() == [1, 0, 0]


def test_a_session_without_samples_or_trials():
    assert np.isnan(measure([], [(0, 1000)], tracked_spans([], [], [])).fixations).all()
    assert measure([(0, 100, 0)], []).transitions.shape == (0, 2, 2)


def test_sequences_from_a_model_have_counts_but_no_times():
    found = measure_sequences([[0, 1, 1, 0], [], [1]], 2)
    assert found.fixations.tolist() == [[2, 2], [0, 0], [0, 1]]
    assert found.transitions.sum((1, 2)).tolist() == [2, 0, 0]
    assert found.first_and_last()[1].tolist() == [0, NO_AOI, 1]
    assert np.isnan(found.dwell_ms).all()


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 400), st.integers(NO_AOI, 1)), max_size=30),
    st.lists(st.tuples(st.integers(-100, 5000), st.integers(1, 2000)), max_size=5),
)
def test_measures_match_counting_one_trial_at_a_time(plan, periods):
    looks, now = [], 0
    for pause, length, aoi in plan:
        looks.append((now + pause, now + pause + length, aoi))
        now += pause + length
    windows = [(start, start + length) for start, length in periods]
    found = measure(looks, windows)
    for trial, (start, end) in enumerate(windows):
        cut = [(min(offset, end) - max(onset, start), offset - onset, aoi) for onset, offset, aoi in looks]
        kept = [(aoi, inside) for inside, whole, aoi in cut if inside >= min(whole, 40)]
        order = [aoi for aoi, _ in kept]
        assert found.order[found.order[:, 0] == trial, 1].tolist() == order
        for aoi in (0, 1):
            assert found.fixations[trial, aoi] == order.count(aoi)
            assert found.dwell_ms[trial, aoi] == sum(inside for each, inside in kept if each == aoi)
            assert found.transitions[trial, aoi, 1 - aoi] == list(pairwise(order)).count((aoi, 1 - aoi))


@pytest.mark.parametrize("jitter_ms", [0, 6])
def test_uneven_steps_are_valid_and_holes_and_losses_are_not(jitter_ms):
    time = (np.arange(0, 3000, 1000 / 60) + np.random.default_rng(0).uniform(-1, 1, 180) * jitter_ms).round()
    time = time[(time < 1200) | (time > 1700)]
    x = np.where(time > 2750, np.nan, 300)
    starts = np.array([10.0, 1000, 2000])
    tracked_ms = tracked_time_ms(tracked_spans(time, x, x), starts, starts + 1000)
    assert tracked_ms[0] == pytest.approx(1000)
    assert tracked_ms[1:] == pytest.approx([500, 750], abs=25)


def test_each_side_of_a_resume_is_judged_at_its_own_rate():
    time = np.append(np.arange(0, 1000, 20), np.arange(5000, 6000))
    assert tracked_spans(time, time + 1, time + 1).tolist() == [[0, 1000], [5000, 6000]]


def test_a_scan_path_keeps_its_counts_across_an_unplugging():
    screen = Geometry(1280, 1024, 34, 27, 60)
    path = ScanPath(np.arange(10) * 300, [130, 210] * 5, [130] * 10, 3000)
    gaze = simulate_gaze(path, screen, 60, np.random.default_rng(0), PERFECT)
    gaze = gaze[(gaze["time_ms"] < 1200) | (gaze["time_ms"] > 1800)]
    columns = gaze["time_ms"], gaze["x_px"], gaze["y_px"]
    looks = looks_of(detect_fixations(*columns, screen), AOIS)
    found = measure_looks(looks, 2, [(0, 3000)], tracked_spans(*columns))
    assert found.fixations.tolist() == [[4, 4]]
    assert found.transitions.tolist() == [[[0, 4], [2, 0]]]
    assert found.valid_share[0] == pytest.approx(0.8, abs=0.01)
