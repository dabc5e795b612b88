import threading
from contextlib import closing, contextmanager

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


@contextmanager
def cedrus(line, protocol, firmware):
    """Answers as a Cedrus device does, and collects what it is sent."""
    received, stop = bytearray(), threading.Event()

    def answer():
        while not stop.wait(0.002):
            if data := line.receive():
                received.extend(data)
                line.send({b"_c1": b"_xid" + protocol, b"_d4": firmware}.get(bytes(received[-3:]), b""))

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield received
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(("protocol", "firmware", "switch"), [(b"0", b"2", b""), (b"3", b"1", b"c10")])
def test_a_cedrus_box_gets_commands_at_the_chosen_speed(tmp_path, protocol, firmware, switch):
    import termios

    clock, recording = Clock(), Recording()
    with closing(PtyLine(tmp_path / "box")) as line, cedrus(line, protocol, firmware) as received:
        with closing(TriggerBox(f"{line.address}?baud=9600&Protocol=Cedrus", clock, recording)) as box:
            for name in "fixation", "start", "blink", "end":
                box.mark(name, 1, clock.now() + 5000)
            wait_until(lambda: received.endswith(b"mh\6\0"))
        assert termios.tcgetattr(line._far)[5] == termios.B9600
    assert received == b"_c1" + switch + b"_d4mp\x0a\0\0\0mh\0\0mh\4\0mh\5\0mh\6\0"
    assert [event["marker"] for event in recording.named("trigger_missed")] == ["blink"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("protocol=cedrus", "No Cedrus device answers.*115,200 baud"),
        ("protocol=mh", "byte or cedrus"),
        ("baud=9.600", "whole number"),
        ("baud=0", "whole number"),
        ("speed=9600", "baud=…"),
    ],
)
def test_a_mistake_in_the_options_names_its_remedy(tmp_path, options, remedy):
    with closing(PtyLine(tmp_path / "box")) as line:
        with pytest.raises(PlaylabError, match=remedy):
            check_trigger_box(f"{line.address}?{options}")
        check_trigger_box(line.address)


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
