"""The tracker and the trigger box, as any task meets them. No fault of theirs ends a session."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from app.session.calibrator import LAST_SAMPLES_MS, Calibrator
from app.session.experimenter import ask_experimenter
from app.session.gaze_sink import GazeSink
from app.session.pages import Pages
from app.session.state import Screen
from app.trackers.device import TrackerContext
from app.trackers.spec import parse_spec
from app.trackers.tracker import Tracker
from app.trackers.triggers import TriggerBox
from experiment_protocols.equipment.gaze import Samples, blank_samples

if TYPE_CHECKING:
    from app.screens.psychopy_window import PsychoPyWindow

GRACE_MS = 1000  # a device that is back within this time troubles nobody
NO_EYE_ALARM_MS = 2000
CLOCK_ALARM_MS = 30_000  # how long a fault of the tracker's clock stays on the console
ON_TARGET_DEG, ON_TARGET_SHARE = 1.5, 0.8


class Devices:
    def __init__(self, pages: Pages, window: "PsychoPyWindow | None", files: Path | None) -> None:
        """Without a window there are no devices, as in a preview."""
        self._pages, self._state, self._window = pages, pages.state, window
        state, session = pages.state, pages.state.session
        tracked = window and any(block.settings.eye_tracking for block in session.blocks)
        spec = parse_spec(session.station.tracker if tracked else "none")
        screen = window.psychopy_number if window else 0
        self._sink = GazeSink(state.recorder)
        context = TrackerContext(state.geometry, state.clock, lambda: state.window.pointer, screen, files)
        self._tracker = Tracker(spec, context, self._sink)
        self._calibrator = Calibrator(pages, self._tracker)
        self._trigger_port = session.station.trigger_port if window else ""
        self._triggers: TriggerBox | None = None
        self._follows_eye, self._connected = spec.follows_eye, False
        self._called_experimenter = False
        self._stopping = threading.Thread(target=self._tracker.stop, name="tracker's end")

    def __enter__(self) -> Self:
        if self._trigger_port:
            self._triggers = TriggerBox(self._trigger_port, self._state.clock, self._state.recorder)
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()
        self._state.screen = Screen("waiting_for_device")
        while self._stopping.is_alive():
            self._stopping.join(0.1)
            self._state.polled_ms = self._state.clock.now()  # or the console would call it frozen
        if self._triggers:
            self._triggers.close()

    def connect(self, consented: bool) -> None:
        """A tracker that keeps its own recording waits for the consent."""
        if not self._connected and (consented or not self._tracker.has_own_set_up):
            self._connected = True
            self._tracker.start()

    def disconnect(self) -> None:
        """For the rest of this run. Nobody waits for it, since a tracker's own file can take minutes."""
        self._follows_eye = self._connected = False
        if self._stopping.ident is None:
            self._stopping.start()

    @property
    def alarms(self) -> list[str]:
        """For the console. Called from another thread."""
        now, sink, triggers = self._state.clock.now(), self._sink, self._triggers
        found = [self._tracker.alarm if self._connected else None, triggers and triggers.alarm]
        if sink.clock_fault and now - sink.clock_fault[0] < CLOCK_ALARM_MS:
            found.append(sink.clock_fault[1])
        blind_ms = self._tracker.newest_ms - sink.eye_seen_ms
        if self.follows_eye and not found[0] and blind_ms >= NO_EYE_ALARM_MS:
            found.append(f"No eye has been found for {blind_ms / 1000:.0f} s. Check the seat and the camera.")
        return [alarm for alarm in found if isinstance(alarm, str)]

    @property
    def follows_eye(self) -> bool:
        """Whether an eye is being recorded just now."""
        return self._follows_eye and self._sink.recording

    def recent_gaze(self, duration_ms: float) -> Samples:
        newest_ms = self._tracker.newest_ms
        live = self._connected and self._sink.recording and not self._tracker.alarm
        return self._tracker.samples(newest_ms - duration_ms, newest_ms + 1) if live else blank_samples(0)

    def is_looking_at(self, x: float, y: float, since_ms: float, duration_ms: float) -> bool:
        samples = self.recent_gaze(duration_ms)
        if not len(samples) or self._tracker.newest_ms - duration_ms < since_ms:
            return False
        distance_px = np.hypot(samples["x_px"] - x, samples["y_px"] - y)
        return bool(
            np.mean(distance_px <= ON_TARGET_DEG * self._state.geometry.px_per_degree) >= ON_TARGET_SHARE
        )

    @contextmanager
    def recording(self, last: bool) -> Iterator[None]:
        """Stores gaze. It calibrates first, or checks an earlier calibration."""
        state, tracker = self._state, self._tracker
        if not self._connected:
            yield
            return
        self._sink.start(state.clock.now())
        if not self._follows_eye:
            self._wait_for_connection()
        elif self._calibrator.restore(state.recorder.record.events):
            self._check_drift(prompt=not state.skip_intro)
        else:
            self._calibrate(prompt=not state.skip_intro)
        yield
        if last:  # the sink stays open for the tracker's last samples
            self.disconnect()
            return
        end_ms = state.clock.now()
        while self.recent_gaze(1).size and tracker.newest_ms < end_ms > state.clock.now() - LAST_SAMPLES_MS:
            self._pages.listen()
        self._sink.stop()

    def before_trial(self, check_drift: bool) -> bool:
        """Waits for a lost device, and checks the drift. True if the participant was interrupted for that."""
        self._called_experimenter = False
        if self._triggers:
            self._await_triggers(self._triggers)
        # People move while they wait for the experimenter.
        checking = self._await_tracker() and (check_drift or self._called_experimenter)
        if checking:
            self._check_drift(prompt=True)
        return checking or self._called_experimenter

    def mark(self, name: str, trial: int, time_ms: float) -> None:
        """Sends a marker to the trigger box, and into the tracker's own recording."""
        if self._triggers:
            self._triggers.mark(name, trial, time_ms)
        if self._connected:
            self._tracker.mark(f"{name} {trial}")

    def _calibrate(self, prompt: bool) -> None:
        while self._await_tracker():
            if self._tracker.has_own_set_up:
                self._offer_own_set_up()
            if prompt:
                self._pages.message("calibration", self._state.text("calibration"))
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
        text = "Run the tracker's own camera set-up and calibration before Playlab's."
        options = {"skip": "It is done", "run": "Tracker's set-up"}
        while self._ask("tracker_set_up", text, options, "run") == "run" and self._window:
            with self._window.making_way():
                self._tracker.begin_own_set_up()
                self._wait_for_connection()
            if not (problem := self._tracker.set_up_problem) or not self._await_tracker():
                return
            text, options = problem, {"skip": "Go on anyway", "run": "Try again"}

    def _check_drift(self, prompt: bool) -> None:
        options = {"go_on": "Go on anyway", "check": "Check again", "calibrate": "Calibrate"}
        trial = self._state.recorder.next_trial
        while self._await_tracker():
            if prompt:
                self._pages.message("drift_check", self._state.text("drift_check"))
            # One stray glance is no reason to fetch the experimenter.
            problem = self._calibrator.drift_problem(trial) and self._calibrator.drift_problem(trial)
            if problem is None:
                return
            decision = self._ask("drift_failed", problem, options, "calibrate")
            self._state.log("drift_decision", trial=trial, decision=decision)
            prompt = True
            if decision == "calibrate":
                self._calibrate(prompt)
            if decision != "check":
                return

    def _await_tracker(self) -> bool:
        """Waits until gaze comes in. False if there is no eye to follow, or no longer."""
        tracker = self._tracker
        if self.follows_eye:
            self._wait_for_connection()
            if not self._await(lambda: None if tracker.ready else tracker.alarm or "Connecting…", "gaze"):
                self._abandon_gaze()
        return self.follows_eye

    def _await_triggers(self, triggers: TriggerBox) -> None:
        if not self._await(lambda: triggers.alarm, "triggers"):
            self._state.log("triggers_abandoned")
            triggers.close()
            self._triggers = None

    def _await(self, alarm: Callable[[], str | None], what: str) -> bool:
        """Shows a device's alarm while it lasts. False if the experimenter goes on without the device."""
        until_ms = self._state.clock.now() + GRACE_MS
        self._wait_while(lambda: bool(alarm()) and self._state.clock.now() < until_ms)
        while cause := alarm():
            self._called_experimenter = True
            options = {"without": f"Go on without {what}"}
            chosen = ask_experimenter(
                self._pages, "device_lost", cause, options, still_needed=lambda: alarm() == cause
            )
            if chosen and self._confirmed_without(what):
                return False
        return True

    def _confirmed_without(self, what: str) -> bool:
        question, outcome = f"Go on without {what}?", f"The responses are still recorded, but no more {what}."
        options = {"without": f"Go on without {what}", "back": "Back"}
        return self._ask("go_on_without", f"{question} {outcome}", options, "back") == "without"

    def _ask(self, name: str, text: str, options: dict[str, str], usual: str) -> str | None:
        self._called_experimenter = True
        return ask_experimenter(self._pages, name, text, options, usual)

    def _abandon_gaze(self) -> None:
        """Uncalibrated gaze would pass for real looks, so the tracker is stopped."""
        self._sink.stop()
        self.disconnect()
        self._state.log("tracker_abandoned")

    def _wait_for_connection(self) -> None:
        self._wait_while(lambda: not (self._tracker.ready or self._tracker.alarm))

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        if condition():
            self._pages.window.show([])
            self._state.screen = Screen("waiting_for_device")
        while condition():
            self._pages.listen()
