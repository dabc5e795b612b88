import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.gaze import velocity
from analysis.gaze.fixations import DETECTOR, METHOD, detect_fixations
from analysis.gaze.simulator import Imperfections, ScanPath, simulate_gaze
from analysis.gaze.tracking import SHORTEST_FIXATION_MS, is_tracked
from experiment_protocols.equipment.geometry import Geometry
from tests.support import labelled_gaze as labelled

SCREEN = Geometry(1280, 1024, 34, 27, 60)
DEGREE = SCREEN.px_per_degree


def planted_looks(rng, count=40):
    """Looks of 150-400 ms at a row of boxes two degrees apart: their edges in time, and their x."""
    edges = np.append(0, np.cumsum(rng.uniform(150, 400, count)))
    return edges, 300 + 2 * DEGREE * (np.cumsum(rng.integers(1, 3, count)) % 3)


def jumping_gaze(time, edges, targets, noise_deg, rng):
    x = targets[np.searchsorted(edges, time, "right") - 1]
    return rng.normal([x, np.full(len(x), 400)], noise_deg * DEGREE)


def steady_gaze(duration_ms=1000, rate_hz=60):
    time = np.arange(0, duration_ms, 1000 / rate_hz)
    return time, *np.random.default_rng(0).normal(400, 1, (2, len(time)))


@given(st.integers(0, 1000), st.sampled_from([0, 0.01, 0.05, 0.1]), st.booleans())
def test_jumps_between_boxes_give_the_planted_fixations(seed, noise_deg, whole_ms):
    rng = np.random.default_rng(seed)
    edges, targets = planted_looks(rng)
    time = np.arange(0, edges[-1] - 1, 1000 / 60).round(0 if whole_ms else 6)
    found = detect_fixations(time, *jumping_gaze(time, edges, targets, noise_deg, rng), SCREEN)

    first = np.searchsorted(time, edges)
    slack_ms = 17.1 * {0: 0, 0.01: 1, 0.05: 1, 0.1: 2}[noise_deg]
    assert found["x_px"] == pytest.approx(targets, abs=2 * noise_deg * DEGREE + 1e-6)
    assert found["onset_ms"] == pytest.approx(time[first[:-1]], abs=slack_ms)
    assert found["offset_ms"] == pytest.approx(time[first[1:] - 1], abs=slack_ms)


@pytest.mark.parametrize("rate_hz", [50, 60, 120, 150, 250, 500, 1000, 2000])
@pytest.mark.parametrize("noise_deg", [0, 0.03, 0.2])
def test_every_rate_finds_the_same_looks(rate_hz, noise_deg):
    rng = np.random.default_rng(rate_hz)
    edges, targets = planted_looks(rng)
    path = ScanPath(edges[:-1], targets, np.full(len(targets), 400), edges[-1])
    gaze = simulate_gaze(path, SCREEN, rate_hz, rng, Imperfections(noise_deg, 0, 0.3, 0, 0, 0))
    found = detect_fixations(gaze["time_ms"], gaze["x_px"], gaze["y_px"], SCREEN)
    assert found["x_px"] == pytest.approx(targets, abs=0.4 * DEGREE)
    assert found["onset_ms"] - edges[:-1] == pytest.approx(40, abs=60 if noise_deg > 0.1 else 40)


def test_a_resume_with_a_faster_tracker_is_read_at_its_own_rate():
    rng = np.random.default_rng(0)
    edges, targets = planted_looks(rng)
    slow, fast = (np.arange(0, edges[-1], step) for step in (1000 / 60, 1))
    x, y = np.hstack([jumping_gaze(time, edges, targets, 0.05, rng) for time in (slow, fast)])
    found = detect_fixations(np.append(slow, fast + 60_000), x, y, SCREEN)
    assert found["x_px"] == pytest.approx(np.tile(targets, 2), abs=5)


@pytest.mark.parametrize("lost", [np.nan, 0, np.inf, 1e8, "no samples"])
@pytest.mark.parametrize("rate_hz", [60, 500])
def test_track_loss_ends_a_fixation_and_never_makes_one(lost, rate_hz):
    time, x, y = steady_gaze(2000, rate_hz)
    away = (time < 200) | ((time > 900) & (time < 1100)) | (time > 1800)
    if lost == "no samples":
        time, x, y = time[~away], x[~away], y[~away]
    else:
        x[away] = y[away] = lost
    found = detect_fixations(time, x, y, SCREEN)
    assert found["onset_ms"] == pytest.approx([200, 1100], abs=17)
    assert found["offset_ms"] == pytest.approx([900, 1800], abs=17)


def test_a_dropout_or_a_spike_does_not_split_or_shift_a_fixation():
    time, x, y = steady_gaze()
    x[20:22] = np.nan
    y[40] += 5 * DEGREE
    [fixation] = detect_fixations(time, x, y, SCREEN)
    assert fixation.tolist() == pytest.approx((0, time[-1], 400, 400), abs=1)


def test_two_samples_around_a_loss_are_no_fixation():
    time, x, y = steady_gaze(200, 500)
    x[1:30] = x[31:] = np.nan
    assert len(detect_fixations(time, x, y, SCREEN)) == 0


@pytest.mark.parametrize("rate_hz", [60, 125, 1000])
@pytest.mark.parametrize("travel_ms", [100, 250, 500])
def test_a_pointer_rests_only_where_it_stops(rate_hz, travel_ms):
    time = np.arange(0, 1200 + 2 * travel_ms, 1000 / rate_hz)
    corners = np.cumsum([0, 400, travel_ms, 400, travel_ms, 400])
    x = np.interp(time, corners, [100, 100, 400, 400, 800, 800]).round()
    found = detect_fixations(time, x, np.full(len(x), 300), SCREEN)
    assert found["x_px"] == pytest.approx([100, 400, 800], abs=0.25 * DEGREE)


def test_a_slow_glide_does_not_blend_two_boxes():
    time = np.arange(0, 2000, 1000 / 60)
    x = np.interp(time, [0, 600, 1400, 2000], [100, 100, 100 + 2 * DEGREE, 100 + 2 * DEGREE]).round()
    found = detect_fixations(time, x, np.full(len(x), 300), SCREEN)
    assert found["x_px"][[0, -1]] == pytest.approx(x[[0, -1]], abs=0.4 * DEGREE)


coordinates = st.sampled_from([400.0] * 12 + [401.0, 500.0, 0.0, np.nan, -np.inf, 1e300])
steps = st.sampled_from([0.5, 2, 16, 17, 17, 17, 17, 100, 5000])


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(steps, coordinates, coordinates), max_size=120))
def test_any_samples_give_ordered_fixations_on_tracked_samples(rows):
    step, x, y = np.array(rows, float).reshape(-1, 3).T
    time = np.cumsum(step)
    found = detect_fixations(time, x, y, SCREEN)
    assert (found["offset_ms"] - found["onset_ms"] >= SHORTEST_FIXATION_MS).all()
    assert (found["onset_ms"][1:] > found["offset_ms"][:-1]).all()
    assert np.isin([found["onset_ms"], found["offset_ms"]], time[is_tracked(x, y)]).all()
    assert ((found["x_px"] >= 0) & (found["x_px"] <= 500)).all()


@pytest.mark.parametrize("rate_hz", [60, 1000])
def test_where_a_long_recording_is_cut_into_blocks_makes_no_difference(monkeypatch, rate_hz):
    rng = np.random.default_rng(3)
    edges, targets = planted_looks(rng)
    gaze = simulate_gaze(ScanPath(edges[:-1], targets, targets, edges[-1]), SCREEN, rate_hz, rng)
    whole = detect_fixations(gaze["time_ms"], gaze["x_px"], gaze["y_px"], SCREEN).tolist()
    monkeypatch.setattr(velocity, "BLOCK_SAMPLES", 37)
    assert detect_fixations(gaze["time_ms"], gaze["x_px"], gaze["y_px"], SCREEN).tolist() == whole
    assert len(whole) > 30


@pytest.mark.parametrize("rate_hz", [60, 150, 300])
def test_heavy_noise_neither_splits_looks_nor_blends_them(rate_hz):
    rng = np.random.default_rng(rate_hz)
    edges, targets = planted_looks(rng, 300)
    time = np.arange(0, edges[-1] - 1, 1000 / rate_hz)
    found = detect_fixations(time, *jumping_gaze(time, edges, targets, 0.4, rng), SCREEN)
    planted = targets[np.searchsorted(edges, (found["onset_ms"] + found["offset_ms"]) / 2) - 1]
    assert len(found) == pytest.approx(300, rel=0.03)
    assert np.mean(np.abs(found["x_px"] - planted) < 0.5 * DEGREE) > 0.97


def test_a_flicker_of_the_signal_does_not_split_or_shift_a_fixation():
    time, x, y = steady_gaze(1000, 500)
    y[250:268] += 2 * DEGREE
    [fixation] = detect_fixations(time, x, y, SCREEN)
    assert fixation.tolist() == pytest.approx((0, time[-1], 400, 400), abs=0.5)


def test_the_method_names_the_detector():
    assert DETECTOR in METHOD


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="length"):
        detect_fixations([0, 1, 2], [1, 1], [1, 1, 1], SCREEN)


@pytest.mark.parametrize(("group", "kappa", "f1"), [("adults", 0.830, 0.955), ("infants", 0.934, 0.961)])
def test_agreement_with_twelve_coders_is_as_high_as_their_median(group, kappa, f1):
    ours = labelled.agreement(labelled.counts(labelled.hooge_trials(group)))
    assert ours.kappa >= kappa
    assert ours.f1 >= f1
    assert ours.count_ratio == pytest.approx(1, abs=0.05)


def kappas(trials):
    return [labelled.agreement(labelled.counts(each)).kappa for each in (trials, labelled.at_60_hz(trials))]


def test_agreement_with_the_lund_coder():
    native, at_60_hz = kappas(labelled.lund_trials())
    assert native >= 0.91
    assert at_60_hz >= 0.87


@pytest.mark.parametrize("name", [name for name in labelled.DEGRADATIONS if name != "noise of 0.3°"])
def test_agreement_holds_on_degraded_recordings(name):
    native, at_60_hz = kappas(labelled.degraded_trials(name))
    assert native >= 0.83
    assert at_60_hz >= 0.79
