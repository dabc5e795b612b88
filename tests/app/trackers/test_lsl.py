"""Run as a script, this file plays the outlet. That happens only inside a private network."""

import json
import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from app.clock import Clock
from app.trackers.check import check_tracker
from app.trackers.devices.lsl.channels import Channel, GazeChannels
from app.trackers.spec import parse_spec
from experiment_protocols.equipment.gaze import combine_eyes
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import GEOMETRY, run_in_private_network, tracking, wait_until

LOOPBACK_ONLY = (
    "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\n[lab]\nKnownPeers = {127.0.0.1}\n"
)
XY = [Channel("x"), Channel("y")]
TWO_EYES = [
    Channel(type=kind, eye=eye) for eye in ("left", "right") for kind in ("ScreenX", "ScreenY", "Confidence")
]
PUPIL_CORE = [Channel("confidence"), Channel("norm_pos_x", "ScreenX"), Channel("norm_pos_y", "ScreenY")]
# As the makers' own programs describe their streams.
NEON = [Channel(axis, eye="both", unit="pixels", coordinate_system="world") for axis in "xy"]
TOBII = [Channel("device_ts", "timestamp", unit="milliseconds")] + [
    Channel(f"{eye}_{name}", kind, eye, "screencoords" * (name != "pupil"))
    for eye in ("left", "right")
    for name, kind in (("x", "ScreenX"), ("y", "ScreenY"), ("pupil", "pupilsize"))
]
EYELINK = [
    Channel(label, "eyetracking")
    for label in (
        *("leftEyeX", "leftEyeY", "rightEyeX", "rightEyeY", "leftPupilArea", "rightPupilArea"),
        *("pixelsPerDegreeX", "pixelsPerDegreeY", "eyelink_timestamp", "LSL_timestamp"),
    )
]
SMI = [
    Channel(f"{kind}_{axis}_{eye}", kind + axis, eye, "pixels")
    for kind in ("Screen", "Diameter", "Pupil")
    for eye in ("left", "right")
    for axis in "XY"
]
PLACE, LOST = (320, 768), (np.nan, np.nan)


def position(options, channels, row):
    sample = GazeChannels(parse_spec(f"lsl:eye?{options}"), channels, GEOMETRY).samples(
        np.array([row], float)
    )
    combine_eyes(sample)
    return sample["x_px"][0], sample["y_px"][0]


@pytest.mark.parametrize(
    ("options", "channels", "row", "expected"),
    [
        ("", [Channel()] * 2, [320, 768], PLACE),
        ("", [Channel()] * 3, [0.25, 0.75, 4], PLACE),
        ("", [Channel("pupil"), Channel("Gaze Y"), Channel("gaze_x")], [3, 768, 320], PLACE),
        ("", [Channel("x", unit="pixels"), Channel("y")], [1, 2], (1, 2)),
        ("origin=bottom-left", XY, [0.25, 0.25], PLACE),
        ("origin=centre", XY, [-320, -256], PLACE),
        ("x=4&y=1", [Channel()] * 4, [768, 0, 0, 320], PLACE),
        ("", TWO_EYES, [300, 760, 1, 340, 776, 1], PLACE),
        ("", [Channel(type=f"Screen{axis}") for axis in "XYXY"], [300, 760, 340, 776], PLACE),
        ("", [Channel(label) for label in ("lx", "ly", "rx", "ry")], [300, 760, 340, 776], PLACE),
        ("x=x&y=y", NEON, [320, 768], PLACE),
        ("", TWO_EYES, [9, 9, 0.1, 320, 768, 1], PLACE),
        ("", TWO_EYES, [0, 0, 1, np.nan, 5, 1], LOST),
        ("origin=bottom-left", XY, [0, 0], LOST),
        ("", XY, [-32768, -32768], LOST),
        ("x=norm_pos_x&y=norm_pos_y&origin=bottom-left", PUPIL_CORE, [0.9, 0.25, 0.25], PLACE),
    ],
)
def test_streams_share_one_origin(options, channels, row, expected):
    np.testing.assert_allclose(position(options, channels, row), expected)


@pytest.mark.parametrize(
    ("options", "channels", "cause"),
    [
        ("", [Channel()] * 8, "which channels"),
        ("", PUPIL_CORE, "scene camera"),
        ("", NEON, "scene camera.*x=x&y=y to use"),
        ("x=3", XY, "no channel '3'"),
        ("", [Channel("x", unit="mm"), Channel("y", unit="mm")], "in mm"),
    ],
)
def test_a_doubtful_stream_is_refused(options, channels, cause):
    with pytest.raises(PlaylabError, match=cause):
        position(options, channels, [1] * len(channels))


@pytest.mark.parametrize(
    ("maker", "channels", "row", "eyes", "unit", "expected"),
    [
        ("TobiiPro", TOBII, [9e9, 0.25, 0.75, 3, 0.5, 0.5, 4], "both", "mm", (320, 768, 3, 640, 512, 4)),
        (
            "",
            EYELINK,
            [320, 768, 640, 512, 900, 800, 30, 30, 1, 1],
            "both",
            "arbitrary area",
            (320, 768, 900, 640, 512, 800),
        ),
        (
            "",
            EYELINK,
            [0, 0, 640, 512, 0, 800, 30, 30, 1, 1],
            "right",
            "arbitrary area",
            (*[np.nan] * 3, 640, 512, 800),
        ),
        ("", EYELINK, [-32768, -32768, 0, 0, 0, 0, 30, 30, 1, 1], "left", "arbitrary area", [np.nan] * 6),
        (
            "SMI",
            SMI,
            [320, 768, 640, 512, 20, 9, 22, 9, 5, 5, 5, 5],
            "both",
            "px",
            (320, 768, 20, 640, 512, 22),
        ),
    ],
)
def test_the_makers_programs_need_no_options(maker, channels, row, eyes, unit, expected):
    gaze = GazeChannels(parse_spec("lsl:eye"), channels, GEOMETRY, maker)
    sample = gaze.samples(np.array([row], float))[0]
    np.testing.assert_allclose(sample.item()[-6:], expected)
    assert (gaze.eyes, gaze.pupil_unit) == (eyes, unit)


@pytest.mark.parametrize(
    ("name", "maker"), [("Neon Companion_Neon Gaze", ""), ("pl_Gaze", "Pupil Labs"), ("iViewNG-Gaze", "SMI")]
)
def test_glasses_that_do_not_name_their_coordinates_are_refused_too(name, maker):
    with pytest.raises(PlaylabError, match="scene camera"):
        GazeChannels(parse_spec(f"lsl:{name}"), XY, GEOMETRY, maker)


def test_a_real_outlet_that_goes_and_comes_back(tmp_path):
    pytest.importorskip("pylsl")
    (tmp_path / "lsl.cfg").write_text(LOOPBACK_ONLY, encoding="utf-8")
    seen = run_in_private_network(__file__, LSLAPICFG=str(tmp_path / "lsl.cfg"))
    assert "streams found: Lab's eye" in seen["wrong_name"]
    assert seen["y_px"] == [768]
    assert seen["connected"]["rate_hz"] is None  # the outlet states 600 Hz and sends 200
    assert seen["connected"]["settings"]["manufacturer"] == "Lab"
    assert seen["clock_error_ms"] < 2
    assert seen["story"] == ["tracker_connected", "tracker_lost", "tracker_gap", "tracker_connected"]


@contextmanager
def outlet(clock):
    """Sends 200 Hz in late bursts. Each sample's x is its true time on `clock`."""
    import pylsl

    info = pylsl.StreamInfo("Lab's eye", "Gaze", 2, 600, "double64", "test")
    info.set_channel_types(["ScreenX", "ScreenY"])
    info.set_channel_units("pixels")
    info.desc().append_child("acquisition").append_child_value("manufacturer", "Lab")
    stop = threading.Event()

    def send():
        stream, origin_s = pylsl.StreamOutlet(info), pylsl.local_clock() - clock.now() / 1000
        due_ms = clock.now()
        while not stop.wait(0.08):
            while due_ms < clock.now() - 30:
                stream.push_sample([due_ms, 768], origin_s + due_ms / 1000)
                due_ms += 5

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield stop.set
    finally:
        stop.set()
        thread.join()


def play_outlet():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    clock = Clock()
    with outlet(clock) as unplug, tracking("lsl:Lab's eye", clock) as (tracker, recording):
        with pytest.raises(PlaylabError) as wrong_name:
            check_tracker(parse_spec("lsl:other"), GEOMETRY)
        unplug()
        wait_until(lambda: tracker.alarm)
        time.sleep(0.2)
        with outlet(clock):
            wait_until(lambda: tracker.ready)
            tracker.stop()
    samples = recording.samples
    return {
        "wrong_name": str(wrong_name.value),
        "connected": recording.named("tracker_connected")[0],
        "y_px": np.unique(samples["y_px"]).tolist(),
        "clock_error_ms": np.abs(samples["time_ms"] - samples["x_px"]).max(),
        "story": [name for name, _ in recording.events],
    }


if __name__ == "__main__":
    print(json.dumps(play_outlet()))
