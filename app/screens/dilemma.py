"""Playing the dilemma's rounds with a person."""

from app.screens.dilemma_scene import DilemmaView
from app.screens.inputs import Click, Continued
from app.screens.pages import Pages
from app.session.eye_tracking import EyeTracking
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.match import Look, Match, Timing

FRAME_MS = 1000 / 60  # a trial that shows later than this after it was due has missed its frame


class DilemmaTask:
    def __init__(self, pages: Pages, view: DilemmaView, match: Match, eyes: EyeTracking) -> None:
        self._pages, self._view, self._match, self._eyes = pages, view, match, eyes
        self._window, self._recorder = pages.window, pages.sitting.recorder
        self._worst_feedback_delay_ms = 0.0
        self._due_ms: float | None = None  # when the last feedback was to end
        self._onset_delays_ms: list[float] = []

    def play(self) -> None:
        match, first_trial = self._match, self._match.trial
        try:
            while not match.finished:
                scene = self._window.scene
                self._eyes.before_trial(match.trial)
                if self._window.scene is not scene:  # a drift check or an alarm came in between
                    self._due_ms = None
                self._round()
        finally:
            self._pages.sitting.note(
                "timing",
                task="dilemma",
                trials=match.trial - first_trial,
                frames=len(self._onset_delays_ms),
                missed_frames=sum(delay > FRAME_MS for delay in self._onset_delays_ms),
                worst_onset_delay_ms=round(max(self._onset_delays_ms, default=0), 2),
                worst_feedback_delay_ms=round(self._worst_feedback_delay_ms, 2),
            )

    def _round(self) -> None:
        match = self._match
        label, timing, looks = self._decision()
        played = match.play(label)
        self._recorder.decision(played, timing, looks)
        self._eyes.mark("choice", played.trial, timing.choice_ms)
        self._pages.until_saved()

        onset_ms = self._window.show(self._view.feedback(played))
        self._announce("feedback", "feedback", played.trial, onset_ms)
        self._worst_feedback_delay_ms = max(self._worst_feedback_delay_ms, onset_ms - timing.choice_ms)
        if not match.finished:
            self._window.prepare(self._view.trial(match.payoffs, match.total_points))
        duration_ms = 1000 * match.settings.feedback_s
        # A flip waits for the monitor's next refresh, so it must be asked for before the one that is meant.
        self._due_ms = self._pages.hold_from(onset_ms, duration_ms - FRAME_MS / 2) + duration_ms

    def _decision(self) -> tuple[int, Timing, list[Look]]:
        match, layout = self._match, self._view.layout
        onset_ms = self._window.show(self._view.trial(match.payoffs, match.total_points))
        self._window.forget_input()
        if self._due_ms is not None:
            self._onset_delays_ms.append(onset_ms - self._due_ms)
        self._announce("trial_onset", "onset", match.trial, onset_ms)
        looks: list[Look] = []
        uncovered, since_ms = None, onset_ms
        while True:
            event = self._pages.listen()
            if isinstance(event, Continued):  # the trial starts afresh, and exports say so
                onset_ms = since_ms = event.time_ms
                looks = []
                self._announce("trial_onset", "onset", match.trial, onset_ms)
            if isinstance(event, Click) and (label := layout.label_at(event.x, event.y)):
                if uncovered and since_ms < event.time_ms:
                    looks.append(Look(match.trial, uncovered, since_ms, event.time_ms))
                return label, Timing(onset_ms, *event), looks
            if (hovered := self._hovered()) != uncovered:
                now_ms = self._window.show(self._view.trial(match.payoffs, match.total_points, hovered))
                if uncovered:
                    looks.append(Look(match.trial, uncovered, since_ms, now_ms))
                uncovered, since_ms = hovered, now_ms

    def _hovered(self) -> str | None:
        pointer, boxes = self._window.pointer, self._view.layout.boxes
        if not (self._match.settings.reveal_on_hover and pointer):
            return None
        return next((aoi for aoi in PAYOFF_AOIS if boxes[aoi].contains(*pointer)), None)

    def _announce(self, event: str, marker: str, trial: int, time_ms: float) -> None:
        self._recorder.event(time_ms, event, trial=trial)
        self._eyes.mark(marker, trial, time_ms)
