"""Pages that wait for a click or a key, and the pauses that may come over any screen in either window."""

from collections.abc import Callable, Mapping

from app.screens.display import DOUBLE_CLICK_MS
from app.screens.fields import Answers
from app.screens.inputs import ENTER_KEYS, Click, Continued, Input, Key, pressed
from app.screens.prose import Figure, message_scene, pages_of, paused_scene
from app.screens.question_page import NEXT, SKIP, Question, QuestionPage
from app.screens.scene import Scene, unit_of
from app.screens.widgets import BACK, Buttons, bottom_row, button_at, button_shapes
from app.screens.window import Window
from app.session.state import Screen, SessionState, Stopped


class Pages:
    def __init__(self, state: SessionState) -> None:
        self.state = state
        self._shown_ms = 0.0  # when the page appeared, or came back after a pause
        self._escaped = False

    @property
    def window(self) -> Window:
        return self.state.window

    # Input and pauses

    def poll(self) -> Input | None:
        """The next input, if any. Unlike `listen`, it leaves pausing to the caller."""
        event = self.window.poll()
        self.state.polled_ms = self.state.clock.now()
        self._escaped |= pressed(event, "ESCAPE")
        return event

    def listen(self, needs_focus: bool = False) -> Input | None:
        """The next input, if any, or Continued after a pause. Whatever is timed needs the focus."""
        event = self.poll()
        return Continued(self.pause(needs_focus)) if self.pause_reason(needs_focus) else event

    def pause_reason(self, needs_focus: bool = False) -> str | None:
        """Why nothing may go on just now: stop, escape, pause, focus, or the store's failure."""
        writer = self.state.recorder.writer
        if writer.request == "stop" or self._escaped:
            return "stop" if writer.request == "stop" else "escape"
        if writer.failure or writer.request == "pause":
            return writer.failure or "pause"
        return "focus" if (needs_focus or self.window.keyboard_only) and not self.window.focused else None

    def pause(self, needs_focus: bool = False) -> float:
        """Covers the screen until every reason is gone, then shows it again and returns that onset."""
        state, scene, screen, call = self.state, self.window.scene, self.state.screen, self.state.call
        if (reason := self.pause_reason(needs_focus)) != "stop":
            state.log("paused", cause=reason)
        state.call = None
        while reason := self.pause_reason(needs_focus):
            state.pause_reason = reason
            if reason == "stop":
                raise Stopped
            if reason == "escape":
                self._ask_to_stop()
            else:
                self._wait_out(reason, needs_focus)
        state.pause_reason, state.screen, state.call = None, screen, call
        self._shown_ms = self.window.show(scene)
        self.window.forget_input()
        state.log("continued")
        return self._shown_ms

    def hold(self, onset_ms: float, duration_ms: float) -> float:
        """Keeps the scene up for this long without a break, and returns the onset of that showing."""
        while self.state.clock.now() < onset_ms + duration_ms:
            if isinstance(event := self.listen(needs_focus=True), Continued):
                onset_ms = event.time_ms
        return onset_ms

    def until_saved(self, then: Scene | None = None) -> None:
        """`then` is drawn out of sight while the disk works."""
        saved = self.state.recorder.saved()
        if then is not None:
            self.window.prepare(then)
        while not saved.is_set():
            self.listen()

    # Pages

    def present(self, screen: Screen, scene: Scene) -> float:
        """Shows a new page, and stores its onset."""
        self._shown_ms, self.state.screen = self.window.show(scene), screen
        boxes = {value: box for value, box in screen.targets.items() if not isinstance(box, str)}
        self.state.recorder.event(self._shown_ms, "screen", name=screen.name, buttons=boxes)
        return self._shown_ms

    def present_buttons(self, name: str, scene: Scene, buttons: Buttons) -> None:
        targets = {value: button.box for value, button in buttons.items()}
        self.present(Screen(name, targets), [*scene, *button_shapes(buttons, unit_of(self.window.size))])

    def is_meant(self, event: Input) -> bool:
        """False for the second half of a double click, which was aimed at the page before."""
        return event.time_ms > self._shown_ms + DOUBLE_CLICK_MS

    def button_pressed(self, event: Input | None, buttons: Buttons, enter: str | None) -> str | None:
        """The button that was clicked. Enter presses the one given."""
        if event is None or not self.is_meant(event):
            return None
        if isinstance(event, Click):
            return button_at(buttons, event.x, event.y)
        return enter if pressed(event, *ENTER_KEYS) else None

    def message(
        self,
        name: str,
        text: str,
        options: Mapping[str, str] | None = None,
        figure: Figure | None = None,
        back: str | None = None,
        on_last_page: Callable[[], None] = lambda: None,
    ) -> str:
        """Pages through a text. Its last page offers the options, by default Continue; returns the choice.

        `back` is the caption of a way back from the first page, which returns BACK.
        """
        pages, place = pages_of(self.window.size, text, figure), 0
        while place >= 0:
            if last := place == len(pages) - 1:
                on_last_page()
            offered = options if last and options else {"next": self.state.text("next")}
            enter = "next" if list(offered) == ["next"] else None
            buttons = bottom_row(self.window.size, offered, enter, self.state.text("back") if place else back)
            self.present_buttons(name, pages[place], buttons)
            while not (choice := self.button_pressed(self.listen(), buttons, enter)):
                pass
            if last and choice != BACK:
                return choice
            place += -1 if choice == BACK else 1
        return BACK

    def wait_for_key(self, name: str, scene: Scene, key: str) -> None:
        self.present(Screen(name, {key: key}), scene)
        self.window.forget_input()
        while not pressed(self.listen(), key):
            pass

    def ask(self, question: Question) -> Answers | None:
        """The answers by item, in which a skipped one is None. None if the participant went back."""
        page = QuestionPage(self.window.size, self.state.text, question)
        field, scene = page.field, page.scene()
        targets = {name: button.box for name, button in (field.buttons | page.navigation()).items()}
        self.present(Screen(f"item_{question.item.id}", targets, field), scene)
        while True:
            if (event := self.listen()) is None:
                continue
            choice = self.button_pressed(event, page.navigation(), NEXT)
            if choice == BACK:
                return None
            if choice == SKIP:
                return dict.fromkeys(part.id for part in question.item.parts())
            if choice == NEXT and (answers := field.answers()):
                return answers
            field.refused |= choice == NEXT
            if self.is_meant(event) or not isinstance(event, Click):
                field.take(event)
            if (changed := page.scene()) != scene:
                self.window.show(scene := changed)

    def _ask_to_stop(self) -> None:
        text, size = self.state.text, self.window.size
        buttons: Buttons = {}
        if self.window.keyboard_only:
            words = f"{text('stop_question').strip()}\n\n{text('stop_keys')}"
            keys = dict.fromkeys(ENTER_KEYS, "stop") | {"SPACE": "go_on"}
        else:
            words, keys = text("stop_question"), {}
            buttons = bottom_row(size, {"go_on": text("stop_no"), "stop": text("stop_yes")})
        self.present_buttons("stop_question", message_scene(size, words), buttons)
        choice = None
        while not choice and self.pause_reason() != "stop":  # the console may stop it from here too
            event = self.poll()
            choice = self.button_pressed(event, buttons, None)
            if isinstance(event, Key) and pressed(event, *keys) and self.is_meant(event):
                choice = keys[event.name]
        if choice != "go_on":
            raise Stopped
        self._escaped = False

    def _wait_out(self, reason: str, needs_focus: bool) -> None:
        """Shows the pause until its reason changes, then lets the participant say when to go on."""
        state, size = self.state, self.window.size
        advice = "click_to_go_on" if reason == "focus" else "call_experimenter"
        self.present(Screen("paused"), paused_scene(size, state.text, advice, state.recorder.writer.failure))
        while self.pause_reason(needs_focus) == reason:
            self.poll()
        if self.pause_reason(needs_focus):
            return
        state.pause_reason = None
        if self.window.keyboard_only:
            self.present(
                Screen("pause_over", {"next": "SPACE"}), paused_scene(size, state.text, "go_on_hint", None)
            )
            self.window.forget_input()
            while not (pressed(self.poll(), "SPACE") or self.pause_reason(needs_focus)):
                pass
        else:
            buttons = bottom_row(size, {"next": state.text("next")}, "next")
            self.present_buttons("pause_over", message_scene(size, f"# {state.text('paused')}"), buttons)
            # Its click brings the focus back too, so losing the focus here changes nothing.
            while not (self.button_pressed(self.poll(), buttons, "next") or self.pause_reason()):
                pass
