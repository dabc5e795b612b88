"""The participant's side of the PsychoPy window: pages, and the pauses that may come over any of them."""

from collections.abc import Callable, Mapping

from app.screens.display import DOUBLE_CLICK_MS
from app.screens.inputs import Click, Continued, Input, Key
from app.screens.prose import Figure, message_scene, pages_of
from app.screens.scene import FAINT, Label, Scene, unit_of
from app.screens.widgets import Buttons, bottom_row, button_at, button_shapes
from app.screens.window import Window
from app.session.sitting import Sitting, Stopped
from experiment_protocols.geometry import Box, Geometry


class Pages:
    def __init__(self, window: Window, sitting: Sitting, geometry: Geometry) -> None:
        self.window, self.sitting, self.geometry = window, sitting, geometry
        self.text = sitting.protocol.text
        self.unit = unit_of(window.size)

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
        onset_ms = self.window.show(scene)
        self.window.forget_input()
        self.sitting.note("continued")
        return Continued(onset_ms)

    def hold(self, scene: Scene, duration_ms: float) -> float:
        """Shows the scene for this long without a break, and returns the onset of that showing."""
        return self.hold_from(self.window.show(scene), duration_ms)

    def hold_from(self, onset_ms: float, duration_ms: float) -> float:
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
        onset_ms = self.window.show([*scene, *button_shapes(buttons, self.unit)])
        boxes = {value: button.box for value, button in buttons.items()}
        self.sitting.recorder.event(onset_ms, "screen", name=name, buttons=boxes)

    def pick(self, name: str, scene: Scene, buttons: Buttons, enter: str | None = None) -> str:
        """Shows a page until a button is clicked, and returns its name. Enter presses the one given."""
        return self._pick(name, scene, buttons, enter, self.listen)

    def choose(self, name: str, scene: Scene, options: Mapping[str, str], enter: str | None = None) -> str:
        """`pick`, with a button for each option along the bottom."""
        return self.pick(name, scene, bottom_row(self.window.size, options, enter), enter)

    def message(
        self, name: str, text: str, options: Mapping[str, str] | None = None, figure: Figure | None = None
    ) -> str:
        """Pages through a text. Its last page offers the options, by default Continue; returns the choice."""
        pages, place = pages_of(self.window.size, text, figure), 0
        onwards = {"next": self.text("next")}
        while True:
            last = place == len(pages) - 1
            offered = {"back": self.text("back")} if place else {}
            offered |= options if last and options else onwards
            choice = self.choose(name, pages[place], offered, "next" if "next" in offered else None)
            if last and choice != "back":
                return choice
            place += -1 if choice == "back" else 1

    def _pick(
        self, name: str, scene: Scene, buttons: Buttons, enter: str | None, source: Callable[[], Input | None]
    ) -> str:
        self.present(name, scene, buttons)
        ready_ms = self.window.clock.now() + DOUBLE_CLICK_MS
        while True:
            match source():
                case Click(time_ms, x, y) if time_ms > ready_ms and (value := button_at(buttons, x, y)):
                    return value
                case Key(time_ms, "enter") if time_ms > ready_ms and enter:
                    return enter
                case Continued(time_ms):
                    ready_ms = time_ms + DOUBLE_CLICK_MS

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
        obstacle, (width, height), unit = self._obstacle(), self.window.size, self.unit
        heading = f"# {self.text('paused')}"
        scene = [*message_scene(self.window.size, f"{heading}\n{self.text('call_experimenter')}")]
        if failure := self.sitting.recorder.failure:
            foot = Box(unit, height - 5 * unit, width - 2 * unit, 3 * unit)
            scene.append(Label(foot, failure, unit * 3 // 4, FAINT))
        self.present("paused", scene, {})
        while self._obstacle() == obstacle:
            if isinstance(event := self.window.poll(), Key) and event.name == "escape":
                self._ask_to_stop()
                return
        if not self._obstacle():
            self.message("pause_over", heading)
