"""Run as a script, this file drives ioHub's mouse tracker on the display that it is given."""

import json
import math
import os
import subprocess

import numpy as np
import psutil
import pytest

from app.trackers.check import check_tracker
from app.trackers.devices.iohub.samples import eyes_of, sample_row, set_up_problem
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.display import x_display
from tests.support.trackers import GEOMETRY, run_in_private_network, tracking, wait_until

NONE, LEFT, RIGHT = [math.nan] * 3, [0.7, 0.4, 0.2], [0.9, 0.3, 0.4]


@pytest.mark.parametrize(
    ("status", "gaze"), [(0, LEFT + RIGHT), (2, LEFT + NONE), (20, NONE + RIGHT), (22, NONE + NONE)]
)
def test_only_the_eyes_that_were_seen_count(status, gaze):
    event = {"status": status, "device_time": 5}
    for eye, value in ("left", 0.2), ("right", 0.4):
        event |= {f"{eye}_{name}": value for name in ("gaze_x", "gaze_y", "pupil_measure1")}
    np.testing.assert_allclose(sample_row(event, eyes_of(event), "gp3", (1, 2)), [5000, *NONE, *gaze])


def test_one_eye_keeps_its_name_and_tobii_counts_microseconds():
    event = {"status": 0, "device_time": 5000, "eye": 21, "gaze_x": 0.2, "gaze_y": 0.2, "pupil_measure1": 0.2}
    row = sample_row(event, eyes_of(event), "eyetracker.hw.tobii.EyeTracker", (1, 2))
    np.testing.assert_allclose(row, [5, *NONE, *LEFT, *NONE])


@pytest.mark.parametrize(
    ("outcome", "problem"),
    [
        (201, "failed"),
        (None, "failed"),
        ({"result": -1}, "failed"),
        ({"result": 1}, "gave a poor calibration"),
        ({"result": 27}, "was cancelled"),
        ({"RESULT": "CALIBRATION_ABORTED"}, "was cancelled"),
        ({"result": 0}, None),
        ({"result": 1000}, None),
        ({"RESULT": "CALIBRATION_OK"}, None),
    ],
)
def test_a_failed_set_up_never_passes(outcome, problem):
    assert set_up_problem(outcome) == (problem and f"The tracker's own set-up {problem}.")


def test_settings_that_are_no_yaml_table_are_refused(tmp_path):
    (tmp_path / "eye.yaml").write_text("rate: [", encoding="utf-8")
    with pytest.raises(PlaylabError, match="YAML"):
        check_tracker(parse_spec(f"iohub:mouse?config={tmp_path / 'eye.yaml'}"), GEOMETRY)


def test_the_mouse_tracker_on_a_real_display(tmp_path):
    settings = tmp_path / "mouse.yaml"
    settings.write_text("runtime_settings:\n  sampling_rate: 100\n", encoding="utf-8")
    with x_display((1280, 1024)) as display:
        seen = run_in_private_network(__file__, DISPLAY=display.name, SETTINGS=str(settings))
    assert seen["step_ms"] == pytest.approx(10, abs=0.5)
    assert seen["listening"] == ["127.0.0.1"]
    assert "server stopped" in seen["alarm"]


def follow_the_pointer(settings):
    def arrived():
        subprocess.run(["xdotool", "mousemove", "1", "1", "mousemove", "320", "768"], check=True)
        return recording.samples[-1][["x_px", "y_px"]].item() == (320, 768)

    def press_escape():
        subprocess.run(["xdotool", "key", "Escape", "sleep", "0.3"], check=True)

    with tracking(f"iohub:mouse?config={settings}") as (tracker, recording):
        tracker.mark("onset 1")
        wait_until(arrived)
        tracker.begin_own_set_up()
        wait_until(lambda: press_escape() or tracker.ready or tracker.alarm, seconds=60)
        assert tracker.alarm is None
        assert "cancelled" in tracker.set_up_problem
        (server,) = psutil.Process().children()[0].children()
        listening = [connection.laddr.ip for connection in server.net_connections()]
        server.kill()
        wait_until(lambda: "stopped" in (tracker.alarm or ""))
        step_ms = np.median(np.diff(recording.samples["time_ms"]))
        return {"step_ms": step_ms, "listening": listening, "alarm": tracker.alarm}


if __name__ == "__main__":
    print(json.dumps(follow_the_pointer(os.environ["SETTINGS"])))
