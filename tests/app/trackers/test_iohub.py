"""Run as a script, this file drives ioHub's mouse tracker on the display that it is given."""

import json
import math
import os
import subprocess

import numpy as np
import psutil
import pytest

from app.trackers.check import check_tracker
from app.trackers.devices.iohub_bridge import sample_row
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.display import x_display
from tests.support.trackers import GEOMETRY, run_in_private_network, tracking, wait_until


@pytest.mark.parametrize(("status", "x"), [(0, 0.3), (2, 0.2), (20, 0.4), (22, math.nan)])
def test_only_the_eyes_that_were_seen_count(status, x):
    event = {"status": status, "device_time": 5, "time": 7}
    for eye, value in ("left", 0.2), ("right", 0.4):
        event |= {f"{eye}_{name}": value for name in ("gaze_x", "gaze_y", "pupil_measure1")}
    np.testing.assert_allclose(sample_row(event, 100, (1, 2)), [5, 107, 0.5 + x, 0.5 - x / 2, x])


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
    assert "stopped answering" in seen["alarm"]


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
        (server,) = [child for child in psutil.Process().children(True) if "-P" in child.cmdline()]
        listening = [connection.laddr.ip for connection in server.net_connections()]
        server.kill()
        wait_until(lambda: "stopped" in (tracker.alarm or ""))
        step_ms = np.median(np.diff(recording.samples["time_ms"]))
        return {"step_ms": step_ms, "listening": listening, "alarm": tracker.alarm}


if __name__ == "__main__":
    print(json.dumps(follow_the_pointer(os.environ["SETTINGS"])))
