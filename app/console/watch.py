"""A session as the experimenter follows it: where it stands, and whether gaze still comes in."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.trackers.spec import parse_spec
from experiment_protocols.equipment.gaze import Samples, blank_samples
from experiment_protocols.tasks.platformer.game import Game
from participants_db.recording.live import Follower, News
from participants_db.records import Event
from participants_db.sessions import Session
from participants_db.store import Store

ALARM_AFTER_MS = 2000
TRAIL_MS = 500
_PLACES = {
    "handover": "Waiting to begin",
    "consent": "Reading the consent form",
    "declined": "Declined to take part",
    "dilemma_instructions": "Reading the dilemma's instructions",
    "platformer_instructions": "Reading the platformer's instructions",
    "comprehension": "Answering a comprehension question",
    "explanation": "Reading why the answer was wrong",
    "calibration": "Calibrating",
    "drift_check": "Checking the calibration",
    "dilemma_ready": "About to start the dilemma",
    "game_ready": "About to start a game",
    "game": "Playing the platformer",
    "game_won": "Between games",
    "game_timeout": "Between games",
    "game_over": "Between games",
    "paused": "Paused",
    "pause_over": "Waiting for the participant to go on",
    "questionnaire": "Filling in the questionnaire",
    "payment": "Reading their earnings",
    "debrief": "Reading the debriefing",
}
_CALLS = {  # screens that wait for the experimenter
    "calibration_result": "The calibration's result is waiting for you",
    "tracker_set_up": "The tracker's set-up is waiting for you",
    "drift_failed": "The calibration has drifted",
    "device_lost": "A device is not answering",
    "go_on_without": "Deciding whether to go on without a device",
    "stop_question": "Escape was pressed: being asked whether to stop",
}


@dataclass
class Attempts:
    count: int = 0
    passed: bool = False


class GazeWatch:
    """The tracker reports its own faults. This also notices a silent one, and an eye that is not found."""

    def __init__(self, follows_eye: bool) -> None:
        self.trail = blank_samples(0)
        self._follows_eye = follows_eye
        self._expected = False
        self._fault: str | None = None
        self._heard_at = time.monotonic()
        self._eye_ms: float | None = None

    def take_event(self, event: Event) -> None:
        match event.name, event.data:
            case "tracker_connected", _:
                self._expected, self._fault, self._heard_at, self._eye_ms = True, None, time.monotonic(), None
            case "tracker_lost", {"cause": cause}:
                self._expected, self._fault = True, cause
            case ("sitting" | "tracker_abandoned", _) | ("timing", {"task": "dilemma"}):
                self._expected = False

    def take_samples(self, samples: Samples) -> None:
        if not len(samples):
            return
        self._heard_at = time.monotonic()
        with_eye = samples["time_ms"][np.isfinite(samples["x_px"])]
        if len(with_eye) or self._eye_ms is None:
            self._eye_ms = with_eye[-1] if len(with_eye) else samples["time_ms"][0]
        joined = np.concatenate([self.trail, samples])
        self.trail = joined[joined["time_ms"] > joined["time_ms"][-1] - TRAIL_MS]

    @property
    def alarm(self) -> str | None:
        if not self._expected:
            return None
        if self._fault:
            return self._fault
        if (silent_s := time.monotonic() - self._heard_at) * 1000 >= ALARM_AFTER_MS:
            return f"The tracker has sent nothing for {silent_s:.0f} s. Check its cable and its program."
        blind_ms = 0 if self._eye_ms is None else self.trail["time_ms"][-1] - self._eye_ms
        if self._follows_eye and blind_ms >= ALARM_AFTER_MS:
            return f"No eye has been found for {blind_ms / 1000:.0f} s. Check the seat and the camera."
        return None

    @property
    def live(self) -> bool:
        return self._expected and not self.alarm


class Watch:
    news: News

    def __init__(self, store: Store, session: Session) -> None:
        self.session = session
        self.gaze = GazeWatch(parse_spec(session.station.tracker).follows_eye)
        self.showing: Event | None = None  # the latest onset of a screen, a trial, its feedback or a dot
        self.comprehension: dict[str, dict[int, Attempts]] = {}
        self.latest: dict[str, dict[str, Any]] = {}  # the data of the last event of each name
        self.timings: list[dict[str, Any]] = []
        self.game: Game | None = None  # replayed from its keys, while the session runs
        self._game_position = 0
        self._follower = Follower(store, session)

    def update(self, session: Session) -> None:
        self.session, self.news = session, self._follower.news()
        for event in self.news.events:
            self._take(event)
        self.gaze.take_samples(self.news.gaze)
        if self.news.games and session.progress == "running":
            self._follow_game()

    @property
    def trials(self) -> int:
        return self.news.last_round.trial if self.news.last_round else 0

    @property
    def points(self) -> int:
        return self.news.last_round.total_points if self.news.last_round else 0

    @property
    def screen(self) -> str:
        return self.showing.data["name"] if self.showing and self.showing.name == "screen" else ""

    @property
    def call(self) -> str | None:
        return _CALLS.get(self.screen)

    @property
    def place(self) -> str:
        if self.showing is None:
            return "Starting"
        if self.showing.name == "gaze_target":
            return "Looking at the calibration dots"
        if self.showing.name != "screen":
            return f"Dilemma, game {self.showing.data['trial']} of {len(self.session.protocol.dilemma.games)}"
        name = "questionnaire" if self.screen.startswith("item_") else self.screen
        return self.call or _PLACES.get(name) or name.replace("_", " ").capitalize()

    def _take(self, event: Event) -> None:
        self.gaze.take_event(event)
        self.latest[event.name] = event.data
        match event.name:
            case "screen" | "trial_onset" | "feedback" | "gaze_target":
                self.showing = event
            case "sitting":
                self.showing = None
            case "timing":
                self.timings.append(event.data)
            case "comprehension":
                questions = self.comprehension.setdefault(event.data["task"], {})
                attempts = questions.setdefault(event.data["question"], Attempts())
                attempts.count, attempts.passed = attempts.count + 1, event.data["correct"]

    def _follow_game(self) -> None:
        settings, totals = self.session.protocol.platformer, self.news.games[-1]
        if self.game is None or totals.position != self._game_position:
            self.game = Game(settings.level, settings.versions[totals.game], settings.time_limit_s)
            self._game_position = totals.position
        for event in self.news.keys:
            self.game.key(event.time_ms, event.key, event.action)
        self.game.advance_to(totals.ticks)
