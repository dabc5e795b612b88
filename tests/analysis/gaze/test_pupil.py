import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.gaze.pupil import BIN_MIDDLES_MS, without_blinks

ONSET = np.array([2000.0])


def ramp(rate_hz):
    time = np.arange(0, 6000, 1000 / rate_hz)
    return time, 4 + time / 10_000


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from([30, 60, 500]),
    st.integers(1500, 3800),
    st.integers(130, 450),
    st.sampled_from([0, np.nan, None]),
)
def test_a_blink_and_its_lid_leave_no_trace_however_it_is_reported(rate_hz, start, length, lost_as):
    time, size = ramp(rate_hz)
    size[(start - 60 < time) & (time < start + length + 60)] /= 2
    lost = (start < time) & (time < start + length)
    time, size = (time[~lost], size[~lost]) if lost_as is None else (time, np.where(lost, lost_as, size))
    epochs = without_blinks(time, size).epochs(ONSET, ONSET + 5000)
    assert epochs.baseline == pytest.approx([4.19])
    assert epochs.change[0] == pytest.approx((BIN_MIDDLES_MS + 100) / 10_000)
    assert epochs.response == pytest.approx([0.11])


def test_a_long_loss_is_not_bridged():
    time, size = ramp(60)
    size[(time > 1500) & (time < 2400)] = np.nan
    epochs = without_blinks(time, size).epochs(np.array([2000.0, 3000, np.nan, 7000]), np.full(4, 9000.0))
    assert list(np.isnan(epochs.response)) == [True, False, True, True]


def test_an_epoch_ends_when_the_screen_changes():
    trace = without_blinks(*ramp(60))
    assert trace.epochs(ONSET, ONSET + 700).response == pytest.approx([0.07])
    assert np.isnan(trace.epochs(ONSET, ONSET + 550).response).all()
