"""Calibration and drift checks in the window. Every attempt and every decision is stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.screens.calibration import dot_scene, result_scene
from app.session.experimenter import ask_experimenter
from app.session.pages import Pages
from app.session.state import Screen
from app.trackers.calibration import (
    CALIBRATION_POINTS,
    DRIFT_POINT,
    VALIDATION_POINTS,
    Calibration,
    Point,
    TargetGaze,
    fit,
    judge,
    measure,
    on_screen,
)
from app.trackers.mapping import Mapping
from app.trackers.tracker import Tracker
from participants_db.records import Event

LAST_SAMPLES_MS = 600  # how long a point waits for samples that are still on their way


class Calibrator:
    def __init__(self, pages: Pages, tracker: Tracker) -> None:
        self._pages, self._tracker, self._geometry = pages, tracker, pages.state.geometry
        self._settings, self._log = pages.state.session.protocol.tracking, pages.state.log
        self._attempts = 0

    def restore(self, earlier: Sequence[Event]) -> bool:
        """Takes up the calibration that was accepted last, unless the screen has changed since."""
        attempts = {event.data["attempt"]: event.data for event in earlier if event.name == "calibration"}
        decisions = [
            event.data for event in earlier if event.name in ("calibration_decision", "screen_changed")
        ]
        self._attempts = max(attempts, default=0)
        if not decisions or decisions[-1].get("decision") != "accept":
            return False
        self._tracker.mapping = Mapping(**attempts[decisions[-1]["attempt"]]["mapping"])
        return True

    def attempt(self) -> Calibration:
        looks = self._looks(CALIBRATION_POINTS, "calibration")
        checks = self._looks(VALIDATION_POINTS, "validation") if fit(looks) else []
        calibration = judge(looks, checks, self._geometry, self._settings.accuracy_threshold_deg)
        if calibration.problem and self._tracker.alarm:
            calibration = replace(calibration, problem="The tracker stopped sending.")
        self._attempts += 1
        self._log("calibration", attempt=self._attempts, **calibration.as_event())
        return calibration

    def ask(self, calibration: Calibration) -> str:
        """The experimenter's choice: accept, repeat or no_gaze."""
        if calibration.problem is None:
            options, usual = {"repeat": "Repeat", "accept": "Accept"}, "accept"
        else:
            anyway = {"accept": "Accept anyway"} if calibration.mapping else {}
            options, usual = {"no_gaze": "Go on without gaze", **anyway, "repeat": "Repeat"}, "repeat"
        call = self._pages.state.text("call_experimenter")
        scene = result_scene(calibration, self._geometry, self._settings.accuracy_threshold_deg, call)
        verdict = calibration.problem or f"It passed, with a mean error of {calibration.accuracy_deg:.2f}°."
        text = f"The calibration's result is waiting for you. {verdict}"
        return ask_experimenter(self._pages, "calibration_result", text, options, usual, scene) or usual

    def decide(self, calibration: Calibration, decision: str) -> None:
        if decision == "accept" and calibration.mapping:
            self._tracker.mapping = calibration.mapping
        self._log("calibration_decision", attempt=self._attempts, decision=decision)

    def drift_problem(self, trial: int) -> str | None:
        """Shows one dot, and says what is wrong if gaze is not on it."""
        look = self._look(on_screen(DRIFT_POINT, self._geometry), "drift")
        error = measure(look, self._tracker.mapping, self._geometry).error_deg
        limit = self._settings.drift_threshold_deg
        passed = error is not None and error <= limit
        self._log("drift_check", trial=trial, error_deg=error, passed=passed)
        if error is None:
            return "Drift check: no eye was seen."
        return None if passed else f"Drift check: the gaze is {error:.2f}° off (limit {limit:g}°)."

    def _looks(self, points: Iterable[Point], purpose: str) -> list[TargetGaze]:
        """A point that a blink hid is shown once more at the end."""
        looks = [self._look(on_screen(point, self._geometry), purpose) for point in points]
        if sum(look.seen for look in looks) < len(looks) / 2:
            return looks
        return [look if look.seen else self._look(look.target, purpose) for look in looks]

    def _look(self, target: Point, purpose: str) -> TargetGaze:
        pages, tracker, settings = self._pages, self._tracker, self._settings
        if tracker.alarm:
            return TargetGaze.at(target, tracker.samples(0, 0))
        pages.window.hide_pointer()
        onset_ms = pages.window.show(dot_scene(target, self._geometry))
        pages.state.screen = Screen("gaze_target")
        self._log("gaze_target", purpose=purpose, x_px=target[0], y_px=target[1])
        duration_ms = settings.point_settle_ms + settings.point_sample_ms
        end_ms = pages.hold(onset_ms, duration_ms) + duration_ms
        while tracker.newest_ms < end_ms and pages.window.clock.now() < end_ms + LAST_SAMPLES_MS:
            pages.listen()
        return TargetGaze.at(target, tracker.samples(end_ms - settings.point_sample_ms, end_ms))
