"""What a task is given to run a block: pages, timed responses, the recorder and the devices."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from app.screens.fields import Answers
from app.screens.inputs import Click, Continued, Input, Key, Uncovered, pressed
from app.screens.question_page import Question
from app.screens.scene import Scene, cross
from app.session.devices import Devices
from app.session.pages import Pages
from app.session.state import Screen
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.seeds import shuffled
from participants_db.records import BlockRecord, Look, Trial

if TYPE_CHECKING:
    from app.screens.game_window import GameWindow

Value = TypeVar("Value")

EARLY_PRESS_MS = 200  # nobody can have read the screen by then
LONGEST_STALL_MS = 250  # after a longer freeze, the time of an input is unknown
LONGEST_GAZE_WAIT_MS = 5000  # then the drift is checked
CROSS_DEG = 0.6


@dataclass(frozen=True)
class Response(Generic[Value]):
    value: Value | None  # None at the deadline
    onset_ms: float
    end_ms: float
    evidence: dict[str, Any]  # where the click fell, or which key it was


class BlockRun:
    """A trial is `fixation` if wanted, `get_response`, `save_trial`, and then `show_for` any feedback."""

    def __init__(self, block: AssignedBlock, pages: Pages, devices: Devices) -> None:
        self.block, self.pages, self.devices = block, pages, devices
        self.state, self.recorder, self.geometry = pages.state, pages.state.recorder, pages.state.geometry
        self.done = self._first = len(self.record.trials)  # trials of this block, earlier runs included
        self._begun = False  # the devices have been checked for the coming trial
        self._trial = self.recorder.next_trial  # the one that the screen belongs to
        self._due: tuple[float, Screen] | None = None  # when the screen that was held last was to end
        self._onset_delays_ms: list[float] = []
        self._response_ms: float | None = None
        self._worst_feedback_delay_ms = 0.0

    @property
    def record(self) -> BlockRecord:
        """The block so far. After a resume it holds the trials of earlier runs."""
        return self.recorder.record.of(self.block)

    def message(self, key: str, /, **values: object) -> None:
        """Shows one of the protocol's texts until Continue is clicked."""
        self.pages.message(key, self.block.text(key, **values))

    def ready(self) -> None:
        """Lets the participant start the trials, with the text `TASK_ready` if the task has one."""
        own = f"{self.block.task}_ready"
        self.message(own if self.block.has_text(own) else "ready")

    def begin_trial(self, check_drift: bool = False) -> None:
        """Waits for a lost device, and checks the drift if due. The methods below call it."""
        if self._begun and not check_drift:
            return
        self._begun, self._trial = True, self.recorder.next_trial
        every = self.block.protocol.tracking.drift_check_every
        due = bool(every) and self.done % every == 0 and self.done != self._first
        # The participant starts the trial, or their look at the dot would count as one at what lies behind
        # it.
        if self.devices.before_trial(check_drift or due):
            self.ready()

    def fixation(
        self,
        seconds: float,
        at: tuple[float, float] | None = None,
        wait_for_gaze: bool = False,
        then: Scene | None = None,
    ) -> None:
        """A cross, by default in the middle. With a tracker it can wait to be looked at for that long."""
        x, y = at or (self.geometry.width_px / 2, self.geometry.height_px / 2)
        scene = cross(x, y, round(CROSS_DEG * self.geometry.px_per_degree / 2))
        self.begin_trial()
        for last_try in (False, True):
            onset_ms = self.show_for("fixation", scene, seconds, then)
            while wait_for_gaze and self.devices.follows_eye:
                if self.devices.is_looking_at(x, y, onset_ms, 1000 * seconds):
                    return
                self._due = None
                if isinstance(event := self.pages.listen(needs_focus=True), Continued):
                    onset_ms = event.time_ms
                if self.state.clock.now() > onset_ms + 1000 * seconds + LONGEST_GAZE_WAIT_MS:
                    self.state.log("fixation_missed", trial=self._trial)
                    break
            else:
                return
            if not last_try:
                self.begin_trial(check_drift=True)

    def get_response(
        self,
        scene: Scene,
        targets: Mapping[Value, Box | str],
        deadline_s: float = 0,
        pointer_at: tuple[float, float] | None = None,
        while_waiting: Callable[[], None] | None = None,
    ) -> Response[Value]:
        """Shows the scene until one of the boxes is clicked, or one of the keys is pressed.

        After a pause, a freeze or another window over it, the trial starts afresh and exports say so.
        """
        self.begin_trial()
        pages, state = self.pages, self.state
        onset_ms = self._start(self._show(Screen("trial", targets, deadline_s=deadline_s), scene), pointer_at)
        while True:
            polled_ms, event = state.polled_ms, pages.listen(needs_focus=True)
            if not isinstance(event, Continued) and (cause := self._disturbance(event, polled_ms)):
                state.log("paused", cause=cause)
                event = Continued(pages.window.show(pages.window.scene))
                state.log("continued")
            if isinstance(event, Continued):
                onset_ms = self._start(event.time_ms, pointer_at)
            elif deadline_s and (event.time_ms if event else state.polled_ms) > onset_ms + 1000 * deadline_s:
                return Response(None, onset_ms, onset_ms + 1000 * deadline_s, {})
            elif isinstance(event, Click) or (isinstance(event, Key) and event.action == "down"):
                evidence = (
                    {"click_x": event.x, "click_y": event.y}
                    if isinstance(event, Click)
                    else {"key": event.name}
                )
                if event.time_ms < onset_ms + EARLY_PRESS_MS:
                    self.recorder.event(event.time_ms, "early_press", trial=self._trial, **evidence)
                elif (value := _hit(event, targets)) is not None:
                    self.devices.mark("choice", self._trial, event.time_ms)
                    return Response(value, onset_ms, event.time_ms, evidence)
            if while_waiting:
                while_waiting()

    def save_trial(
        self,
        response: Response[Any],
        data: Mapping[str, Any],
        *,
        training: bool = False,
        layout: int = 1,
        paid_points: int = 0,
        looks: Iterable[Look] = (),
        then: Scene | None = None,
    ) -> Trial:
        """Returns once the trial is on disk, and draws `then` meanwhile. Each key of `data` is a column."""
        trial = self.recorder.trial(
            response.onset_ms,
            response.end_ms,
            {**data, **response.evidence},
            timed_out=response.value is None,
            training=training,
            layout=layout,
            paid_points=paid_points,
            looks=looks,
        )
        self.done, self._begun, self._response_ms = self.done + 1, False, response.end_ms
        self.pages.until_saved(then)
        return trial

    def show_for(
        self,
        name: str,
        scene: Scene,
        seconds: float,
        then: Scene | None = None,
        *,
        preload: Callable[[], Scene] | None = None,
        since_ms: float | None = None,
    ) -> float:
        """Shows the scene for the nearest whole number of frames, from its onset or from `since_ms`.

        Returns the onset, which is stored as an event such as `feedback`. Meanwhile `then` is drawn out of
        sight, and the shapes that `preload` gives are painted.
        """
        straight_after = self._response_ms if self.state.screen.name == "trial" else None
        onset_ms = self._show(Screen(name), scene)
        self.recorder.event(onset_ms, name, trial=self._trial)
        if name in ("fixation", "feedback"):
            self.devices.mark(name, self._trial, onset_ms)
        if name == "feedback" and straight_after is not None:
            self._worst_feedback_delay_ms = max(self._worst_feedback_delay_ms, onset_ms - straight_after)
        window = self.pages.window
        if preload:
            window.preload(preload())
        if then is not None:
            window.prepare(then)
        left_ms = 1000 * seconds - (0 if since_ms is None else onset_ms - since_ms)
        duration_ms = max(1, round(left_ms / window.frame_ms)) * window.frame_ms
        # A flip waits for the monitor's next refresh, so it must be asked for before the one that is meant.
        onset_ms = self.pages.hold(onset_ms, duration_ms - window.frame_ms / 2)
        self._due = onset_ms + duration_ms, self.state.screen
        return onset_ms

    def ask(self, question: Question, about: Trial | None = None, **values: object) -> Answers | None:
        """Asks, and returns the answers once they are on disk. None if the participant went back."""
        item, block = question.item, self.block

        def filled(wordings: Mapping[str, str]) -> dict[str, str]:
            keys = shuffled(wordings, block.seed, "options", item.id) if item.shuffle else wordings
            return {key: block.fill(wordings[key], **values) for key in keys}

        words = {key: block.fill(getattr(item, key), **values) for key in ("text", "low_label", "high_label")}
        shown = item.model_copy(update=words | {"options": filled(item.options), "rows": filled(item.rows)})
        if about:
            self._trial = about.trial
        if answers := self.pages.ask(replace(question, item=shown)):
            self.recorder.answers(self.state.clock.now(), answers, about and about.trial)
            self.pages.until_saved()
        return answers

    @contextmanager
    def game_window(self) -> Iterator["GameWindow"]:
        """A Pygame window in place of PsychoPy's, for a task that draws every frame itself."""
        self.pages.window.show([])
        from app.screens.game_window import GameWindow  # Pygame would delay the first screen

        own: Any = self.state.window
        # Each window opens before the other closes: the desktop may show codes, and the protocol's name.
        with GameWindow(self.state.clock, own.screen, own.windowed, vsync=bool(own.refresh_hz)) as window:
            window.photodiode = own.photodiode
            own.close()
            self.state.window = window
            yield window
            own.open()
            self.state.window = own

    def log_timing(self) -> None:
        """What this run measured of its own screens."""
        if self.done > self._first:
            delays = self._onset_delays_ms
            self.state.log(
                "timing",
                task=self.block.task,
                trials=self.done - self._first,
                frames=len(delays),
                missed_frames=sum(delay > self.pages.window.frame_ms for delay in delays),
                worst_onset_delay_ms=round(max(delays, default=0), 2),
                worst_feedback_delay_ms=round(self._worst_feedback_delay_ms, 2),
            )

    def _show(self, screen: Screen, scene: Scene) -> float:
        due, before = self._due, self.state.screen
        onset_ms, self.state.screen, self._due = self.pages.window.show(scene), screen, None
        if due and due[1] is before:  # no page came in between
            self._onset_delays_ms.append(onset_ms - due[0])
        return onset_ms

    def _start(self, onset_ms: float, pointer_at: tuple[float, float] | None) -> float:
        if pointer_at:
            self.pages.window.move_pointer(*pointer_at)
        self.pages.window.forget_input()
        self.recorder.event(onset_ms, "trial_onset", trial=self._trial)
        self.devices.mark("onset", self._trial, onset_ms)
        self.state.polled_ms = onset_ms
        return onset_ms

    def _disturbance(self, event: Input | None, polled_before_ms: float) -> str | None:
        if isinstance(event, Uncovered):
            return "covered"
        return "freeze" if self.state.polled_ms - polled_before_ms > LONGEST_STALL_MS else None


def _hit(event: Click | Key, targets: Mapping[Value, Box | str]) -> Value | None:
    for value, target in targets.items():
        if (
            pressed(event, target)
            if isinstance(target, str)
            else isinstance(event, Click) and target.contains(*event[1:])
        ):
            return value
    return None
