import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.clock import Clock
from app.trackers.calibration import TargetGaze
from app.trackers.check import check_tracker
from app.trackers.device import TrackerContext
from app.trackers.devices.gazepoint import COLUMNS, Decoder, Gazepoint
from app.trackers.emulators.lines import SocketLine
from app.trackers.emulators.units import GazepointUnit
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import GEOMETRY, emulating, tracking, wait_until

STREAM = (
    b'<ACK ID="ENABLE_SEND_DATA" STATE="1" />\r\n'
    b'<REC CNT="1" TIME="1.000" BPOGX="0.5"BPOGY="0.25" BPOGV="1" LPD="10" LPV="1" RPD="99" RPV="0"/>\r\n'
    b'<CAL ID="CALIB_START_PT" PT="1" CALX="0.5" CALY="0.5" />\r\n'
    b'<REC CNT="2" TIME="1.017" BPOGX="0.5" BPOGY="0.5" BPOGV="0" />\r\n'
    b'<REC CNT="3" TIME="1.033" BPOGX="0.0" BPOGY="0.0" BPOGV="1" />\r\n'
    b'<REC CNT="4" TIME="1.050" BPOGX="-0.1" BPOGY="1.25" BPOGV="1" />\r\n'
)


def reading_of(pieces):
    decoder, device = Decoder(), Gazepoint(parse_spec("gazepoint"), TrackerContext(GEOMETRY, Clock()))
    return device.reading_of([element for piece in pieces for element in decoder.feed(piece)], 0)


@given(st.integers(1, len(STREAM)))
def test_records_survive_wherever_reads_end(step):
    samples = reading_of(STREAM[at : at + step] for at in range(0, len(STREAM), step)).samples
    np.testing.assert_allclose(samples["raw_x"], [640, np.nan, np.nan, -128])
    np.testing.assert_allclose(samples["raw_y"], [256, np.nan, np.nan, 1280])
    np.testing.assert_allclose(samples["tracker_ms"], [1000, 1017, 1033, 1050])
    assert samples[["left_pupil", "right_pupil"]][0].item() == pytest.approx((10, np.nan), nan_ok=True)


VALUES = st.sampled_from([b"1", b"0.5", b"nan", b"-inf", b"1e999", b"9e11", b""]) | st.binary(max_size=5)
ODD_RECORDS = st.dictionaries(st.sampled_from([name.encode() for name in COLUMNS]), VALUES).map(
    lambda fields: b"<REC " + b" ".join(b'%s="%s"' % pair for pair in fields.items()) + b" />\r\n"
)


@pytest.mark.filterwarnings("error")
@given(st.lists(ODD_RECORDS | st.binary(max_size=60) | st.just(b"<REC" + b" a" * 9000), max_size=8))
def test_noise_costs_no_later_record(noise):
    timeline = Gazepoint(parse_spec("gazepoint"), TrackerContext(GEOMETRY, Clock())).new_timeline()
    timeline.add(reading_of([*noise, b"\r\n", STREAM]))
    samples = timeline.take(math.inf).samples
    assert samples["tracker_ms"][-4:] == pytest.approx([1000, 1017, 1033, 1050])
    assert np.isfinite(samples["time_ms"]).all()
    assert not np.isinf(samples["raw_x"]).any()


def test_gaze_and_markers_over_loopback():
    unit = GazepointUnit(150)
    with (
        emulating(unit, SocketLine(0), rate_hz=150) as line,
        tracking(f"gazepoint://127.0.0.1:{line.port}") as (tracker, recording),
    ):
        tracker.mark("onset 7")
        look = TargetGaze.at((320, 768), tracker.samples(0, math.inf))
        wait_until(lambda: b'USER="onset 7"' in unit.record(0, 0, None))
    samples = recording.samples
    assert set(samples[["x_px", "y_px", "pupil"]].tolist()) == {(320, 768, 18.5)}
    assert np.diff(samples["tracker_ms"]) == pytest.approx(1000 / 150, abs=0.02)
    assert np.diff(samples["time_ms"]) == pytest.approx(1000 / 150, rel=0.08)
    assert set(samples[["left_x_px", "left_pupil", "right_x_px"]].tolist()) == {(312, 18, 328)}
    assert [eye[0].tolist() for eye in look.eyes] == [[312, 768], [328, 768]]
    ((name, connected),) = recording.events
    assert (name, connected["eyes"], connected["pupil_unit"]) == ("tracker_connected", "both", "px")
    assert connected["rate_hz"] == 150 == int(connected["settings"]["PRODUCT_ID"]["RATE"])


def test_a_clock_that_stops_and_an_eye_that_is_lost_cost_no_gaze():
    class Failing(GazepointUnit):
        def record(self, number, seconds, position):
            record = super().record(number, min(seconds, 0.6), position)
            return re.sub(rb'(RPOGV|RPV)="1"', rb'\1="0"', record) if number > 40 else record

    clock = Clock()
    with (
        emulating(Failing(), SocketLine(0)) as line,
        tracking(f"gazepoint://127.0.0.1:{line.port}", clock) as (tracker, recording),
    ):
        wait_until(lambda: len(recording.samples) > 100)
        assert tracker.ready
    samples, faults = recording.samples, recording.named("tracker_clock_fault")
    assert "stopped" in faults[0]["cause"]
    assert samples["time_ms"][-1] - samples["time_ms"][0] == pytest.approx((len(samples) - 1) / 0.06, abs=40)
    assert np.isnan(samples["right_x_px"][-1])
    assert set(samples[["x_px", "pupil"]].tolist()) == {(320, 18.5)}


def test_silence_raises_the_alarm_until_gaze_is_back():
    class Stalling(GazepointUnit):
        silent = False

        def record(self, *arguments):
            return b"" if self.silent else super().record(*arguments)

    unit = Stalling()
    with (
        emulating(unit, SocketLine(0)) as line,
        tracking(f"gazepoint://127.0.0.1:{line.port}") as (tracker, recording),
    ):
        unit.silent = True
        wait_until(lambda: recording.alarm, seconds=2)
        assert "sends no gaze" in tracker.alarm
        unit.silent = False
        wait_until(lambda: tracker.ready)
    (gap,), (dropped,) = recording.named("tracker_gap"), recording.named("tracker_dropped")
    assert gap["end_ms"] - gap["start_ms"] == pytest.approx((dropped["count"] + 1) * 1000 / 60, abs=30)


def test_a_refusal_and_a_closed_port_are_named():
    class Refusing(GazepointUnit):
        def answer(self, data):
            return re.sub(rb"<SET", b"<NACK", data)

    with emulating(Refusing(), SocketLine(0)) as line:
        spec = parse_spec(f"gazepoint://127.0.0.1:{line.port}")
        with pytest.raises(PlaylabError, match="refused ENABLE_SEND_COUNTER"):
            check_tracker(spec, GEOMETRY)
    with pytest.raises(PlaylabError, match="Start Gazepoint Control"):
        check_tracker(spec, GEOMETRY)
