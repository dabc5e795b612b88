import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.trackers.check import check_tracker
from app.trackers.devices.asl.records import Decoder, RecordFormat
from app.trackers.emulators.lines import PtyLine, SocketLine
from app.trackers.emulators.units import AslUnit
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import GEOMETRY, emulating, needs_pty, tracking, wait_until

WORD, SIGNED = st.integers(0, 65_535), st.integers(-32_768, 32_767)
FIELDS = st.fixed_dictionaries(
    {"status": st.integers(0, 255), "counter": WORD, "pupil": WORD, "x": SIGNED, "y": SIGNED}
)
LAYOUTS = st.sampled_from(
    ["basic", "counter", "x,y", "status,counter,pupil,spare,spare,spare,spare,spare,y,x"]
)


@pytest.mark.parametrize(
    ("name", "wire"),
    [("basic", "80 00 48 00 05 19 7f 44 6c 01"), ("counter", "80 7f 7f 00 48 00 05 16 19 7f 6c 06")],
)
def test_the_known_records(name, wire):
    layout = RecordFormat(name)
    assert layout.pack(status=0, counter=65_535, pupil=200, x=1305, y=-20) == bytes.fromhex(wire)
    assert layout.unpack(bytes.fromhex(wire))[["status", "pupil", "x", "y"]].tolist() == [(0, 200, 1305, -20)]


@given(LAYOUTS, st.lists(FIELDS, min_size=4, max_size=12), st.integers(1, 40))
def test_records_survive_wherever_reads_end(name, sent, step):
    layout = RecordFormat(name)
    wire, decoder = b"\x01\x02" + b"".join(layout.pack(**fields) for fields in sent), Decoder(layout)
    records = np.concatenate([decoder.feed(wire[at : at + step]) for at in range(0, len(wire), step)])
    for field in layout.names:
        assert records[field].tolist() == [fields[field] for fields in sent]


@given(st.lists(st.binary(max_size=400), max_size=6), FIELDS)
def test_the_decoder_finds_its_step_again_after_noise(noise, fields):
    layout = RecordFormat("basic")
    decoder, record = Decoder(layout), layout.pack(**fields)
    decoder.feed(record * 4)
    for data in noise:
        decoder.feed(data)
    assert decoder.feed(record * 3)["x"].tolist() == [fields["x"]] * 3


@given(st.integers(0, 1000))
def test_noise_alone_is_never_gaze(seed):
    with pytest.raises(PlaylabError, match="baud"):
        Decoder(RecordFormat("basic")).feed(np.random.default_rng(seed).bytes(2000))


@needs_pty
@pytest.mark.parametrize("layout", ["basic", "counter"])
def test_gaze_over_a_serial_line(tmp_path, layout):
    def blinking(seconds):
        return None if seconds % 0.3 < 0.1 else (0.25, 0.75)

    with (
        emulating(AslUnit(layout), PtyLine(tmp_path / "порт 1"), blinking) as line,
        tracking(f"asl:{line.address}?layout={layout}&eye=left") as (_, recording),
    ):
        wait_until(lambda: len(recording.samples) > 40)
    samples = recording.samples
    seen = np.isfinite(samples["x_px"])
    assert 0.4 < seen.mean() < 0.9
    assert set(samples[seen][["x_px", "y_px", "pupil"]].tolist()) == {(320, 768, 200)}
    assert set(samples[seen][["left_x_px", "left_y_px", "left_pupil"]].tolist()) == {(320, 768, 200)}
    assert recording.named("tracker_connected")[0]["eyes"] == "left"
    assert np.median(np.diff(samples["time_ms"])) == pytest.approx(1000 / 60, rel=0.1)


def test_a_wrapping_counter_shows_what_was_dropped_even_when_one_is_corrupt():
    class Faulty(AslUnit):
        def record(self, number, seconds, position):
            fields = {"status": 0, "counter": (65_500 + number) % 65_536, "pupil": 9, "x": 130, "y": 120}
            fields |= {40: {"status": 4}, 41: {"pupil": 0}, 42: {"x": 0, "y": 0}}.get(number, {})
            fields["counter"] ^= 32 * (number == 60)
            return b"" if number in (35, 36, 50) else self._format.pack(**fields)

    with (
        emulating(Faulty("counter"), SocketLine(0)) as line,
        tracking(f"asl:{line.address}?layout=counter&scale=1") as (_, recording),
    ):
        wait_until(lambda: len(recording.samples) > 75)
    assert sum(event["count"] for event in recording.named("tracker_dropped")) == 3
    assert set(np.round(np.diff(recording.samples["time_ms"]) * 0.06)) == {1, 2, 3}
    assert len(recording.named("tracker_clock_fault")) == 1
    assert np.isnan(recording.samples["x_px"]).sum() == 3
    assert np.nanmax(np.abs(recording.samples["x_px"] - 640)) == 0


@needs_pty
def test_unplugging_raises_the_alarm_and_the_gap_is_recorded(tmp_path):
    port = tmp_path / "asl"
    first = emulating(AslUnit(), PtyLine(port))
    first.__enter__()
    with tracking(f"asl:{port}") as (tracker, recording):
        first.__exit__(None, None, None)
        wait_until(lambda: tracker.alarm)
        time.sleep(0.3)
        with emulating(AslUnit(), PtyLine(port)):
            wait_until(lambda: tracker.ready)
            assert tracker.alarm is None
            tracker.stop()
    times, (gap,) = recording.samples["time_ms"], recording.named("tracker_gap")
    longest = np.diff(times).argmax()
    assert (gap["start_ms"], gap["end_ms"]) == (times[longest], times[longest + 1])
    assert gap["end_ms"] - gap["start_ms"] > 250
    assert (np.diff(times) > 0).all()
    story = [name for name, _ in recording.events if name != "tracker_dropped"]
    assert story == ["tracker_connected", "tracker_lost", "tracker_gap", "tracker_connected"]


@needs_pty
def test_each_fault_of_the_port_is_named(tmp_path):
    def check():
        check_tracker(parse_spec(f"asl:{tmp_path / 'asl'}"), GEOMETRY)

    with pytest.raises(PlaylabError, match="no such port"):
        check()
    with closing(PtyLine(tmp_path / "asl")), pytest.raises(PlaylabError, match="sends no gaze"):
        check()
    with emulating(AslUnit("counter"), PtyLine(tmp_path / "asl")) as line:
        with pytest.raises(PlaylabError, match=r"12 bytes, not 10.*layout=counter"):
            check()
        with (
            tracking(f"asl:{line.address}?layout=counter"),
            pytest.raises(PlaylabError, match="another program"),
        ):
            check()
