import time

import numpy as np

from app.clock import Clock
from app.trackers.check import Recording, running
from app.trackers.device import TrackerContext
from app.trackers.mapping import Mapping
from app.trackers.spec import parse_spec
from tests.support.trackers import GEOMETRY, tracking, wait_until


def following(pointer, recording):
    return running(parse_spec("mouse"), TrackerContext(GEOMETRY, Clock(), pointer), recording)


def test_no_tracker_is_ready_and_records_nothing():
    with tracking("none") as (tracker, recording):
        tracker.mark("onset 1")
        time.sleep(0.1)
        assert tracker.alarm is None
    assert (recording.chunks, recording.events) == ([], [])


def test_the_pointer_is_mapped_and_its_raw_place_kept():
    place, recording = [10, 20], Recording()
    with following(lambda: tuple(place) or None, recording) as tracker:
        tracker.mapping = Mapping(x_terms=(5, 2, 0, 0, 0, 0))
        wait_until(lambda: recording.samples["x_px"][-1] == 25)
        assert recording.samples[["raw_x", "y_px"]][-1].item() == (10, 20)
        place.clear()
        wait_until(lambda: np.isnan(recording.samples["x_px"][-1]))
    assert recording.named("tracker_dropped") == []


def test_any_fault_in_a_device_is_an_alarm_and_not_a_crash():
    divisor, recording = [1], Recording()
    with following(lambda: (1 / divisor[0], 0), recording) as tracker:
        divisor[0] = 0
        wait_until(lambda: "division by zero" in (tracker.alarm or ""))
        divisor[0] = 1
        wait_until(lambda: tracker.ready)
    assert len(recording.named("tracker_lost")) == len(recording.named("tracker_gap")) == 1


def test_a_device_that_hangs_raises_the_alarm_and_holds_nobody_up():
    pause_s, recording = [0], Recording()
    with following(lambda: time.sleep(pause_s.pop() if pause_s else 0), recording) as tracker:
        pause_s.append(1.8)
        wait_until(lambda: tracker.alarm)
        tracker.mark("onset 1")
        wait_until(lambda: tracker.ready)
    (gap,) = recording.named("tracker_gap")
    assert gap["end_ms"] - gap["start_ms"] >= 1800
