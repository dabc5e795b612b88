"""Whole dilemma sessions in the real window, watched by an emulated ASL tracker on a serial line."""

import csv
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import pairwise

import pytest

from app.cli.main import main
from app.trackers.emulators.eyes import imperfect
from app.trackers.emulators.lines import PtyLine
from app.trackers.emulators.units import AslUnit
from experiment_protocols.equipment.station import Station
from participants_db.preferences import confirm_station
from participants_db.store import open_store
from tests.support.display import x_display
from tests.support.lab_session import LabSession
from tests.support.trackers import emulating, needs_pty

pytestmark = needs_pty
SIZE = 1280, 1024
NOWHERE = 200, 200  # outside every AOI
FIXATION_S = 0.3
PROTOCOL = """
name = "tracked"
tasks = ["dilemma"]
questionnaire = []
[dilemma]
games_per_index = 1
training_games = 0
feedback_s = 0.3
[tracking]
drift_check_every = 4
point_settle_ms = 800
point_sample_ms = 200
"""
SCAN_PATHS = {
    1: ["Ts", "Rs", "Ts", "Ps", "Sc", "move_2"],
    2: ["Rc", "Rs"],
    3: ["Ss", "Tc", "unplug", "Pc", "Ts"],
    4: ["Ps", None, "Ps", "Ss"],
    5: ["Rs", "Ts", "total_points"],
}


def serial_port(link):
    """A pseudo-terminal that the session may open although it runs as another user."""
    line = PtyLine(link)
    link.chmod(0o666)
    return line


class Participant:
    """An eye behind a tracker that distorts what it sees, and a hand on the mouse."""

    def __init__(self, lab, port):
        self.lab, self.port, self.gaze = lab, port, NOWHERE
        self._cable = ExitStack()

    def plug(self):
        eye = imperfect(lambda _: self.gaze and (self.gaze[0] / SIZE[0], self.gaze[1] / SIZE[1]))
        self._cable.enter_context(emulating(AslUnit(), serial_port(self.port), eye))

    def unplug(self):
        self._cable.close()

    def follow_dots(self, count, off_px=0):
        for _ in range(count):
            dot = self.lab.next_event("gaze_target").data
            self.gaze = dot["x_px"], dot["y_px"] + off_px

    def settle(self, event):
        """Looks away once the event is stored, and returns its data."""
        data = self.lab.next_event(event).data
        self.gaze = NOWHERE
        return data

    def play(self, trial, then=lambda: None):
        self.lab.next_event("trial_onset", trial=trial)
        aois = self.lab.aois()
        for step in [None, *SCAN_PATHS[trial], None]:
            if step == "unplug":
                self.unplug()
                self.lab.next_event("tracker_lost")
                self.gaze = NOWHERE
                self.plug()
                self.lab.next_event("tracker_connected")
            else:
                self.gaze = aois[step].centre if step else NOWHERE
            time.sleep(FIXATION_S)
        then()
        self.lab.display.click(*aois["move_1"].centre)
        self.lab.until(lambda record: len(record.trials) == trial, "the choice")


@pytest.fixture
def person(tmp_path):
    (tmp_path / "tracked.toml").write_text(PROTOCOL, encoding="utf-8")
    with x_display(SIZE) as display, LabSession(display, tmp_path / "lab.db", "P1") as lab:
        person = Participant(lab, tmp_path / "asl")
        person.plug()
        yield person
        person.unplug()


def start(person):
    protocol = person.port.with_name("tracked.toml")
    words = ["--pilot", "--skip-intro", "--participant", "P1", "--protocol", protocol]
    person.lab.start("run", *words, "--tracker", f"asl:{person.port}")


def exported(lab, *names):
    out = lab.db.with_name("export")
    assert main(["export", "--out", str(out), "--include", "pilot", "--db", str(lab.db)]) == 0
    texts = [(out / f"{name}.csv").read_text(encoding="utf-8-sig") for name in names]
    return [list(csv.DictReader(text.splitlines())) for text in texts]


def test_a_known_scan_path_is_exported_exactly_across_unplugging_and_a_resume(person):
    lab = person.lab
    start(person)
    person.follow_dots(9 + 5)
    calibration = person.settle("calibration")
    assert calibration["passed"]
    assert calibration["accuracy_deg"] < 0.25

    person.play(1)
    person.play(2, then=person.unplug)
    lab.screen("device_lost")
    person.plug()
    lab.press("drift_check")
    person.follow_dots(1)
    assert person.settle("drift_check")["passed"]
    lab.press("dilemma_ready")
    person.play(3)

    lab.next_event("trial_onset", trial=4)
    lab.kill()
    person.unplug()
    person.port = person.port.with_name("another port")
    person.plug()
    with open_store(lab.db, write=True) as store:
        confirm_station(store, Station(tracker=f"asl:{person.port}"))
    lab.start("resume", "P1")
    person.follow_dots(1, off_px=25)  # between the AOIs, since --skip-intro goes straight on to the trial
    assert person.settle("drift_check")["passed"]  # so the stored calibration is back in use
    person.play(4)

    lab.press("drift_check")
    person.follow_dots(2, off_px=80)
    lab.decide("drift_failed", "go_on")
    person.gaze = NOWHERE
    lab.press("dilemma_ready")
    person.play(5)
    lab.screen("payment")

    record = lab.record()
    assert len(record.named("calibration")) == 1
    assert len(record.named("tracker_gap")) == 2
    checks = [(check.data["trial"], check.data["passed"]) for check in record.named("drift_check")]
    assert checks == [(3, True), (4, True), (5, False), (5, False)]

    looks, moves = exported(lab, "aoi_looks", "transitions")
    gaps = (None, "unplug")
    assert {
        (int(row["trial"]), row["aoi"]): int(row["fixations"]) for row in looks if row["fixations"] != "0"
    } == (Counter((trial, aoi) for trial, path in SCAN_PATHS.items() for aoi in path if aoi not in gaps))
    assert {
        (int(row["trial"]), row["from_aoi"], row["to_aoi"]): int(row["transitions"]) for row in moves
    } == (
        Counter(
            (trial, *pair)
            for trial, path in SCAN_PATHS.items()
            for pair in pairwise(path)
            if not set(pair) & set(gaps)
        )
    )


def test_choices_and_triggers_go_on_when_no_eye_can_be_calibrated(person, tmp_path):
    lab, person.gaze = person.lab, None
    with closing(serial_port(tmp_path / "box")) as box:
        with open_store(lab.db, create=True) as store:
            confirm_station(store, Station(trigger_port=box.address))
        start(person)
        assert "No eye" in lab.next_event("calibration").data["problem"]
        lab.decide("calibration_result", "no_gaze")
        lab.decide("go_on_without", "without")
        lab.choose(1, label=2)
        lab.next_event("trial_onset", trial=2)
        lab.until(lambda record: len(record.named("trigger")) == 4, "the triggers")
        assert box.receive().replace(b"\0", b"") == bytes([1, 2, 3, 1])
    time.sleep(0.25)
    lab.display.click(*lab.aois()["move_1"].centre)
    lab.decide("device_lost", "without")
    lab.decide("go_on_without", "without")
    lab.press("dilemma_ready")
    lab.choose(3, label=2)

    trials, looks = exported(lab, "dilemma_trials", "aoi_looks")
    assert [row["label"] for row in trials] == ["2", "1", "2"]
    assert {row["fixations"] for row in looks} == {""}
