import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.clock import Clock
from app.trackers.check import check_tracker
from app.trackers.device import TrackerContext
from app.trackers.devices.gazepoint import COLUMNS, Decoder, Gazepoint
from app.trackers.emulators.lines import SocketLine
from app.trackers.emulators.units import GazepointUnit
from app.trackers.spec import parse_spec
from app.trackers.timeline import Timeline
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
    assert samples["pupil"][0] == 10


VALUES = st.sampled_from([b"1", b"0.5", b"nan", b"-inf", b"1e999", b"9e11", b""]) | st.binary(max_size=5)
ODD_RECORDS = st.dictionaries(st.sampled_from(COLUMNS), VALUES).map(
    lambda fields: b"<REC " + b" ".join(b'%s="%s"' % pair for pair in fields.items()) + b" />\r\n"
)


@pytest.mark.filterwarnings("error")
@given(st.lists(ODD_RECORDS | st.binary(max_size=60) | st.just(b"<REC" + b" a" * 9000), max_size=8))
def test_noise_costs_no_later_record(noise):
    timeline = Timeline()
    timeline.add(reading_of([*noise, b"\r\n", STREAM]))
    samples, _ = timeline.take(math.inf)
    assert samples["tracker_ms"][-4:] == pytest.approx([1000, 1017, 1033, 1050])
    assert np.isfinite(samples["time_ms"]).all()
    assert not np.isinf(samples["raw_x"]).any()


def test_gaze_and_markers_over_loopback():
    unit = GazepointUnit()
    with (
        emulating(unit, SocketLine(0), rate_hz=150) as line,
        tracking(f"gazepoint://127.0.0.1:{line.port}") as (tracker, recording),
    ):
        tracker.mark("onset 7")
        wait_until(lambda: b'USER="onset 7"' in unit.record(0, 0, None))
    samples = recording.samples
    assert set(samples[["x_px", "y_px", "pupil"]].tolist()) == {(320, 768, 18.5)}
    assert np.diff(samples["tracker_ms"]) == pytest.approx(1000 / 150, abs=0.02)
    assert np.diff(samples["time_ms"]) == pytest.approx(1000 / 150, rel=0.08)
    assert recording.named("tracker_dropped") == []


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
