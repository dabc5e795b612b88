"""The participant's side of the PsychoPy window: pages, and the pauses that may come over any of them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from app.screens.display import DOUBLE_CLICK_MS
from app.screens.inputs import Click, Continued, Input, Key
from app.screens.prose import Figure, message_scene, pages_of, paused_scene
from app.screens.scene import Scene, unit_of
from app.screens.widgets import BACK, Buttons, bottom_row, button_at, button_shapes
from app.session.sitting import Sitting, Stopped
from experiment_protocols.equipment.geometry import Geometry

if TYPE_CHECKING:  # importing PsychoPy takes a display
    from app.screens.window import Window


class Pages:
    def __init__(self, window: "Window", sitting: Sitting, geometry: Geometry) -> None:
        self.window, self.sitting, self.geometry = window, sitting, geometry
        self.text = sitting.protocol.text
        self.unit = unit_of(window.size)
        self._shown_ms = 0.0  # when the page appeared, or came back after a pause

    def listen(self) -> Input | None:
        """The next input, if any. Escape, a failing store and the console's wishes are dealt with here."""
        event = self.window.poll()
        escaped = isinstance(event, Key) and event.name == "escape"
        if not (escaped or self._obstacle()):
            return event
        scene = self.window.scene
        self.sitting.note("paused", cause="escape" if escaped else self._obstacle())
        if escaped:
            self._ask_to_stop()
        while self._obstacle():
            self._wait_out_obstacle()
        self._shown_ms = self.window.show(scene)
        self.window.forget_input()
        self.sitting.note("continued")
        return Continued(self._shown_ms)

    def hold_from(self, onset_ms: float, duration_ms: float) -> float:
        """Keeps the scene up for this long without a break, and returns the onset of that showing."""
        while self.window.clock.now() < onset_ms + duration_ms:
            if isinstance(event := self.listen(), Continued):
                onset_ms = event.time_ms
        return onset_ms

    def until_saved(self) -> None:
        saved = self.sitting.recorder.saved()
        while not saved.is_set():
            self.listen()

    def present(self, name: str, scene: Scene, buttons: Buttons) -> None:
        """Shows a new page, and stores its onset."""
        self._shown_ms = self.window.show([*scene, *button_shapes(buttons, self.unit)])
        boxes = {value: button.box for value, button in buttons.items()}
        self.sitting.recorder.event(self._shown_ms, "screen", name=name, buttons=boxes)

    def is_meant(self, event: Input) -> bool:
        """False for the second half of a double click, which was aimed at the page before."""
        return event.time_ms > self._shown_ms + DOUBLE_CLICK_MS

    def choose(self, name: str, scene: Scene, options: Mapping[str, str], enter: str | None = None) -> str:
        """Shows a page until one of the options below it is clicked. Enter presses the one given."""
        return self._pick(name, scene, bottom_row(self.window.size, options, enter), enter, self.listen)

    def message(
        self, name: str, text: str, options: Mapping[str, str] | None = None, figure: Figure | None = None
    ) -> str:
        """Pages through a text. Its last page offers the options, by default Continue; returns the choice."""
        pages, place = pages_of(self.window.size, text, figure), 0
        while True:
            last = place == len(pages) - 1
            offered = options if last and options else {"next": self.text("next")}
            enter = "next" if list(offered) == ["next"] else None
            buttons = bottom_row(self.window.size, offered, enter, back=self.text("back") if place else None)
            choice = self._pick(name, pages[place], buttons, enter, self.listen)
            if last and choice != BACK:
                return choice
            place += -1 if choice == BACK else 1

    def _pick(
        self, name: str, scene: Scene, buttons: Buttons, enter: str | None, source: Callable[[], Input | None]
    ) -> str:
        self.present(name, scene, buttons)
        while True:
            match event := source():
                case Click(_, x, y) if self.is_meant(event) and (value := button_at(buttons, x, y)):
                    return value
                case Key(name="enter") if self.is_meant(event) and enter:
                    return enter

    def _obstacle(self) -> str | None:
        recorder = self.sitting.recorder
        if recorder.request == "stop":
            raise Stopped
        return recorder.failure or recorder.request

    def _ask_to_stop(self) -> None:
        def poll() -> Input | None:
            self._obstacle()  # the console may stop the session from here too
            return self.window.poll()

        scene = message_scene(self.window.size, self.text("stop_question"))
        options = {"go_on": self.text("stop_no"), "stop": self.text("stop_yes")}
        if self._pick("stop_question", scene, bottom_row(self.window.size, options), None, poll) == "stop":
            raise Stopped

    def _wait_out_obstacle(self) -> None:
        """Shows the pause until its cause changes, then lets the participant say when to go on."""
        obstacle, failure = self._obstacle(), self.sitting.recorder.failure
        self.present("paused", paused_scene(self.window.size, self.text, "call_experimenter", failure), {})
        while self._obstacle() == obstacle:
            if isinstance(event := self.window.poll(), Key) and event.name == "escape":
                self._ask_to_stop()
                return
        if not self._obstacle():
            self.message("pause_over", f"# {self.text('paused')}")
