"""Run as a script, this file drives SR Research's plug-in. That happens only in a private network."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from app.trackers.check import check_tracker
from app.trackers.devices.bridge import BridgeError
from app.trackers.devices.iohub.bridge import check_in_force
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.display import x_display
from tests.support.shared import CHECKOUT
from tests.support.trackers import GEOMETRY, run_in_private_network, tracking, wait_until

pytestmark = pytest.mark.skipif(not find_spec("pylink"), reason="the extra `eyelink` is not installed")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "eyelink.yaml").write_text("network_settings: 127.0.0.1\n", encoding="utf-8")
    return tmp_path


def test_an_eyelink_that_does_not_answer_is_named(folder):
    assert run_in_private_network(__file__, "check", folder).startswith("No EyeLink answers at 127.0.0.1")


def test_a_setting_that_the_eyelink_passed_over_is_refused():
    in_force = {"rate_hz": 1000, "eyes": "left"}
    check_in_force({"sampling_rate": 1000, "track_eyes": "LEFT_EYE"}, in_force)
    for chosen in {"sampling_rate": 2000}, {"track_eyes": "BOTH"}:
        with pytest.raises(BridgeError, match=r"1000 Hz \(eyes: left\)"):
            check_in_force(chosen, in_force)


def test_a_session_with_an_emulated_host(folder):
    (folder / "данни").mkdir()
    (folder / "данни" / "P1-1.edf").write_bytes(b"from before a resume")
    path = f"{Path(__file__).with_name('fake_eyelink')}:{CHECKOUT}"
    with x_display((1280, 1024)) as display:
        seen = run_in_private_network(__file__, "record", folder, DISPLAY=display.name, PYTHONPATH=path)
    events = [(name, data) for name, data in seen["events"] if name != "tracker_gap"]
    assert [name for name, _ in events] == [
        "tracker_connected",
        "tracker_set_up",
        "tracker_connected",
        "tracker_file",
    ]
    first, _, after_set_up, file = (data for _, data in events)
    assert (first["eyes"], first["pupil_unit"], first["rate_hz"]) == ("both", "arbitrary diameter", 1000)
    assert (after_set_up["rate_hz"], seen["problem"]) == (500, "The tracker's own set-up failed.")
    assert seen["gaze"] == [[320, 768, 1000, 300, 768, 900, 340, 768, 1100]]

    assert file == {"file": "P1-2.edf", "problem": None}
    assert sorted(path.name for path in (folder / "данни").iterdir()) == ["P1-1.edf", "P1-2.edf"]
    sent = json.loads((folder / "данни" / "P1-2.edf").read_bytes())
    assert [
        text for text in sent if text.startswith(("screen_", "sample_rate", "active_eye", "binoc", "onset"))
    ] == [
        "screen_pixel_coords = 0 0 1279 1023",
        "screen_phys_coords = -168.5, 135.0, 168.5, -135.0",
        "screen_distance = 600",
        "sample_rate = 1000",
        "onset 1",
    ]


def check(spec, folder):
    with pytest.raises(PlaylabError) as error:
        check_tracker(parse_spec(spec), GEOMETRY)
    return str(error.value)


def record(spec, folder):
    with tracking(spec, files=folder / "данни" / "P1") as (tracker, recording):
        tracker.mark("onset 1")
        tracker.begin_own_set_up()
        wait_until(lambda: len(recording.named("tracker_connected")) == 2 or tracker.alarm, seconds=60)
    rows = np.array(recording.samples.tolist())[:, [2, 3, 6, 7, 8, 9, 10, 11, 12]]
    return {
        "events": recording.events,
        "problem": tracker.set_up_problem,
        "gaze": np.unique(rows, axis=0).tolist(),
    }


if __name__ == "__main__":
    action, folder = {"check": check, "record": record}[sys.argv[1]], Path(sys.argv[2])
    print(json.dumps(action(f"iohub:eyelink?config={folder / 'eyelink.yaml'}", folder)))
