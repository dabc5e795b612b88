from contextlib import closing

import pytest

from app.clock import Clock
from app.trackers.check import Recording
from app.trackers.emulators.lines import PtyLine
from app.trackers.triggers import TriggerBox, check_trigger_box
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import needs_pty, wait_until

pytestmark = needs_pty


def test_each_marker_is_its_code_and_then_zero(tmp_path):
    clock, recording = Clock(), Recording()
    with closing(PtyLine(tmp_path / "box")) as line:
        with closing(TriggerBox(line.address, clock, recording)) as box:
            wait_until(lambda: line.receive() == b"\0")
            box.mark("onset", 4, clock.now() - 1000)
            for name in ("onset", "choice", "feedback"):
                box.mark(name, 5, clock.now() + 1000)
        assert line.receive() == bytes([1, 0, 2, 0, 3, 0])
    assert [(event["trial"], event["code"]) for event in recording.named("trigger")] == [
        (5, 1),
        (5, 2),
        (5, 3),
    ]
    assert [event["trial"] for event in recording.named("trigger_missed")] == [4]


def test_an_unplugged_box_is_reported_and_found_again(tmp_path):
    clock, recording, line = Clock(), Recording(), PtyLine(tmp_path / "box")
    with closing(TriggerBox(line.address, clock, recording)) as box:
        wait_until(lambda: line.receive() == b"\0")
        line.close()
        box.mark("onset", 1, clock.now() + 1000)
        box.mark("choice", 1, clock.now() + 1000)
        wait_until(lambda: box.alarm and len(recording.named("trigger_missed")) == 2)
        with closing(PtyLine(tmp_path / "box")) as line:
            wait_until(lambda: not box.alarm)
            box.mark("feedback", 2, clock.now() + 1000)
            wait_until(lambda: 3 in line.receive())


def test_a_wrong_port_is_named(tmp_path):
    with pytest.raises(PlaylabError, match="no such port"):
        check_trigger_box(str(tmp_path / "box"))
