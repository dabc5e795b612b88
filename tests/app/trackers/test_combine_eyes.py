import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiment_protocols.equipment.gaze import blank_samples, combine_eyes

FIELDS = ("x_px", "y_px", "pupil")
LOSSES = st.lists(st.tuples(st.sampled_from(["left", "right"]), st.integers(20, 199), st.integers(1, 90)))


def two_eyes(losses=(), noise=0.0, step_ms=1000 / 60):
    """Eyes that are 40 apart in every field, and their true mean."""
    rng, samples = np.random.default_rng(0), blank_samples(200)
    true = np.repeat(rng.integers(100, 900, 20), 10)
    samples["time_ms"] = np.arange(200) * step_ms
    for name in FIELDS:
        samples[f"left_{name}"] = rng.normal(true - 20, noise)
        samples[f"right_{name}"] = rng.normal(true + 20, noise)
        for eye, start, length in losses:
            samples[f"{eye}_{name}"][start : start + length] = np.nan
    return samples, true


@given(LOSSES, st.integers(0, 10))
def test_the_mean_does_not_jump_when_an_eye_is_lost(losses, late_start):
    samples, true = two_eyes([*losses, ("left", 0, late_start)])
    combine_eyes(samples)
    neither = np.isnan(samples["left_x_px"]) & np.isnan(samples["right_x_px"])
    for name in FIELDS:
        np.testing.assert_array_equal(samples[name], np.where(neither, np.nan, true))


@given(LOSSES, st.integers(1, 30), st.sampled_from([2, 1000 / 60]))
def test_chunks_give_what_the_whole_stream_gives(losses, chunks, step_ms):
    whole, _ = two_eyes(losses, 3, step_ms)
    streamed, earlier = whole.copy(), None
    combine_eyes(whole)
    for chunk in np.array_split(streamed, chunks):
        earlier = combine_eyes(chunk, earlier)
    assert streamed.tobytes() == whole.tobytes()
    assert len(earlier) <= max(15, 200 / step_ms + 1)


def test_a_stray_sample_of_a_lost_eye_does_not_shift_the_other():
    samples, true = two_eyes([("right", 50, 150)])
    samples["right_x_px"][[49, 100]] = 5000
    combine_eyes(samples)
    assert np.flatnonzero(samples["x_px"] != true).tolist() == [49, 100]


def test_one_eye_alone_stands_as_it_is_and_gaze_of_no_named_eye_is_kept():
    samples, true = two_eyes([("right", 0, 200), ("left", 0, 1)])
    samples["x_px"][0] = 7
    combine_eyes(samples)
    assert samples["x_px"] == pytest.approx([7, *(true[1:] - 20)])
    assert len(combine_eyes(blank_samples(0))) == 0
