"""The tracker and the trigger box, as the dilemma meets them. No fault of theirs ends a session."""

from collections.abc import Callable
from typing import Self

from app.screens.inputs import Click
from app.screens.pages import Pages
from app.screens.prose import message_scene
from app.screens.scene import FAINT, Label, Scene
from app.screens.widgets import bottom_row, button_at
from app.session.calibrating import Calibrator
from app.session.sitting import Sitting
from app.trackers.device import TrackerContext
from app.trackers.spec import parse_spec
from app.trackers.tracker import Tracker
from app.trackers.triggers import TriggerBox
from experiment_protocols.equipment.geometry import Box
from participants_db.records import Record

GRACE_MS = 1000  # a device that is back within this time troubles nobody


class EyeTracking:
    def __init__(self, pages: Pages, sitting: Sitting) -> None:
        self._pages, self._sitting = pages, sitting
        self._station, window = sitting.session.station, pages.window
        spec = parse_spec(self._station.tracker)
        context = TrackerContext(
            pages.geometry, sitting.clock, lambda: window.pointer, window.psychopy_number
        )
        self._tracker = Tracker(spec, context, sitting.recorder)
        self._calibrator = Calibrator(pages, self._tracker)
        self._triggers: TriggerBox | None = None
        self._follows_eye = spec.follows_eye
        self._checked_trial = 0
        self._called_experimenter = False

    def __enter__(self) -> Self:
        self._tracker.start()
        if port := self._station.trigger_port:
            self._triggers = TriggerBox(port, self._sitting.clock, self._sitting.recorder)
        return self

    def __exit__(self, *_: object) -> None:
        self._tracker.stop()
        if self._triggers:
            self._triggers.close()

    def prepare(self, earlier: Record) -> None:
        """Calibrates, unless an earlier sitting left a calibration to check and go on with."""
        self._checked_trial = len(earlier.trials) + 1
        if not self._follows_eye:
            self._wait_for_connection()
        elif self._calibrator.restore(earlier.events):
            self._check_drift(self._checked_trial, prompt=not self._sitting.skip_intro)
        else:
            self._calibrate(prompt=not self._sitting.skip_intro)

    def before_trial(self, number: int) -> None:
        self._called_experimenter = False
        if self._triggers:
            self._await_triggers(self._triggers)
        every = self._sitting.protocol.tracking.drift_check_every
        due = every and (number - 1) % every == 0 and number != self._checked_trial
        # People move while they wait for the experimenter.
        checking = self._await_tracker() and (due or self._called_experimenter)
        if checking:
            self._check_drift(number, prompt=True)
        # The participant starts the trial. Or the look at the dot would count as one at the payoff behind it.
        if checking or self._called_experimenter:
            self._pages.message("pause_over", self._pages.text("dilemma_ready"))

    def mark(self, name: str, trial: int, time_ms: float) -> None:
        if self._triggers:
            self._triggers.mark(name, trial, time_ms)
        self._tracker.mark(f"{name} {trial}")

    def _calibrate(self, prompt: bool) -> None:
        pages = self._pages
        while self._await_tracker():
            if self._tracker.has_own_set_up:
                self._offer_own_set_up()
            if prompt:
                pages.message("calibration", pages.text("calibration"))
            calibration = self._calibrator.attempt()
            prompt = prompt or calibration.problem is not None
            decision = self._calibrator.ask(calibration) if prompt else "accept"
            while decision == "no_gaze" and not self._confirmed_without("gaze"):
                decision = self._calibrator.ask(calibration)
            self._calibrator.decide(calibration, decision)
            if decision == "no_gaze":
                self._abandon_gaze()
            elif decision == "accept":
                return

    def _offer_own_set_up(self) -> None:
        scene = self._for_experimenter(
            "Run the tracker's own camera set-up and calibration before Playlab's."
        )
        options = {"skip": "It is done", "run": "Tracker's set-up"}
        if self._pages.choose("tracker_set_up", scene, options, "run") == "run":
            with self._pages.window.making_way():
                self._tracker.begin_own_set_up()
                self._wait_for_connection()

    def _check_drift(self, trial: int, prompt: bool) -> None:
        pages = self._pages
        options = {"go_on": "Go on anyway", "check": "Check again", "calibrate": "Calibrate"}
        while self._await_tracker():
            if prompt:
                pages.message("drift_check", pages.text("drift_check"))
            # One stray glance is no reason to fetch the experimenter.
            problem = self._calibrator.drift_problem(trial) and self._calibrator.drift_problem(trial)
            if problem is None:
                return
            decision = pages.choose("drift_failed", self._for_experimenter(problem), options, "calibrate")
            self._sitting.note("drift_decision", trial=trial, decision=decision)
            prompt = True
            if decision == "calibrate":
                self._calibrate(prompt)
            if decision != "check":
                return

    def _await_tracker(self) -> bool:
        """Waits until gaze comes in. False if there is no eye to follow, or no longer."""
        tracker = self._tracker
        if self._follows_eye:
            self._wait_for_connection()
            if not self._await(lambda: None if tracker.ready else tracker.alarm or "Connecting…", "gaze"):
                self._abandon_gaze()
        return self._follows_eye

    def _await_triggers(self, triggers: TriggerBox) -> None:
        if not self._await(lambda: triggers.alarm, "triggers"):
            self._sitting.note("triggers_abandoned")
            triggers.close()
            self._triggers = None

    def _await(self, alarm: Callable[[], str | None], what: str) -> bool:
        """Shows a device's alarm while it lasts. False if the experimenter goes on without the device."""
        pages, until_ms = self._pages, self._sitting.clock.now() + GRACE_MS
        self._wait_while(lambda: bool(alarm()) and self._sitting.clock.now() < until_ms)
        buttons = bottom_row(pages.window.size, {"without": f"Go on without {what}"})
        while cause := alarm():
            pages.present("device_lost", self._for_experimenter(cause), buttons)
            while alarm() == cause:
                event = pages.listen()
                if isinstance(event, Click) and pages.is_meant(event) and button_at(buttons, *event[1:]):
                    if self._confirmed_without(what):
                        return False
                    break
        return True

    def _confirmed_without(self, what: str) -> bool:
        question = f"# Go on without {what}?\nThe choices are still recorded, but no more {what}."
        options = {"without": f"Go on without {what}", "back": "Back"}
        scene = message_scene(self._pages.window.size, question)
        return self._pages.choose("go_on_without", scene, options, "back") == "without"

    def _abandon_gaze(self) -> None:
        """Uncalibrated gaze would pass for real looks, so the tracker is stopped."""
        self._follows_eye = False
        self._tracker.stop()
        self._sitting.note("tracker_abandoned")

    def _wait_for_connection(self) -> None:
        self._wait_while(lambda: not (self._tracker.ready or self._tracker.alarm))

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        if condition():
            self._pages.window.show([])
        while condition():
            self._pages.listen()

    def _for_experimenter(self, words: str) -> Scene:
        self._called_experimenter = True
        (width, height), unit = self._pages.window.size, self._pages.unit
        foot = Box(4 * unit, height - 10 * unit, width - 8 * unit, 4 * unit)
        call = message_scene((width, height), self._pages.text("call_experimenter"))
        return [*call, Label(foot, words, unit * 3 // 4, FAINT)]
