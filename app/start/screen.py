"""The experimenter's start screen."""

from collections.abc import Callable

from app.screens.inputs import Click, Drag, Key, Uncovered, edited
from app.screens.prose import message_scene
from app.screens.scene import unit_of
from app.screens.widgets import Button, bottom_row, button_at, button_shapes
from app.screens.window import Window
from app.start.form import CAPTIONS, StartForm
from app.start.scene import SESSIONS_A_PAGE, StartScene
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import CodeTaken, dismiss
from participants_db.sessions import Session, find_session, list_sessions
from participants_db.store import Store

_LONGEST_VALUE = 400


class StartScreen:
    def __init__(self, window: Window, store: Store, form: StartForm, notice: str) -> None:
        self._window, self._store, self._form = window, store, form
        self._notice, self._is_fault = notice, False
        self._focus = "code"
        self._untouched = True  # so that typing replaces a field's value, as in any form
        self._sessions = self._resumable()

    def run(self, begin: Callable[[StartForm], Session], resume: Callable[[str], Session]) -> Session | None:
        """The session to run, new or resumed, or None if the experimenter quits."""
        while True:
            action, _, value = self._next_action().partition(":")
            try:
                match action:
                    case "start":
                        self._notice, self._is_fault = "Checking the protocol and the equipment…", False
                        self._draw()
                        return begin(self._form)
                    case "resume":
                        return resume(value)
                    case "quit":
                        return None
                    case _:
                        self._apply(action, value)
            except CodeTaken as error:
                self._offer_resume(error.session)
            except PlaylabError as error:
                self._notice, self._is_fault = str(error), True

    def _apply(self, action: str, value: str) -> None:
        match action:
            case "kind":
                self._form.pilot = value == "pilot"
            case "protocol" | "tracker":
                self._form.values[action] = value
                self._focus, self._untouched = action, False
            case "focus":
                self._focus, self._untouched = value, False
            case "more":
                self._sessions = self._sessions[SESSIONS_A_PAGE:] + self._sessions[:SESSIONS_A_PAGE]
            case "drop_out" if self._confirms_drop_out(value):
                dismiss(
                    self._store, find_session(self._store, value), "dropped_out", "marked on the start screen"
                )
                self._sessions = self._resumable()

    def _next_action(self) -> str:
        buttons, values, order = self._draw(), self._form.values, list(CAPTIONS)
        drawn = True
        while True:
            match event := self._window.poll():
                case Click(_, x, y) if pressed := button_at(buttons, x, y):
                    return pressed
                case Key(name="RETURN" | "KP_ENTER"):
                    return "start"
                case Key(name="ESCAPE"):
                    if self._confirms("# Quit Playlab?", "Quit"):
                        return "quit"
                case Key(name="TAB" | "BACK_TAB" as name):
                    step = 1 if name == "TAB" else -1
                    self._focus = order[(order.index(self._focus) + step) % len(order)]
                    self._untouched = True
                case Key(name=name) if name != "BACKSPACE":  # its letter comes as text
                    continue
                case None | Click() | Drag() | Uncovered():
                    if not drawn:  # only between keys, so that the screen never lags behind fast typing
                        buttons, drawn = self._draw(), True
                    continue
                case _:
                    values[self._focus] = edited(
                        "" if self._untouched else values[self._focus], event, _LONGEST_VALUE
                    )
                    self._untouched = False
            drawn = False

    def _draw(self) -> dict[str, Button]:
        """Returns all that can be clicked."""
        scene, shown = StartScene(self._window.size), self._sessions[:SESSIONS_A_PAGE]
        buttons = scene.buttons(self._form, shown, more=len(self._sessions) > SESSIONS_A_PAGE)
        foot = scene.foot(self._notice, self._is_fault, str(self._store))
        self._window.show([*scene.shapes(self._form, shown, buttons, self._focus), *foot])
        return buttons | {f"focus:{name}": Button(box, "") for name, box in scene.fields().items()}

    def _resumable(self) -> list[Session]:
        return [session for session in reversed(list_sessions(self._store)) if session.resumable]

    def _offer_resume(self, taken: Session) -> None:
        remedy = "Press its Resume button, or type" if taken.resumable else "Type"
        self._notice, self._is_fault = f"The code {taken.code} is taken. {remedy} another code.", True
        self._sessions = sorted(self._resumable(), key=lambda session: session.id != taken.id)

    def _confirms_drop_out(self, code: str) -> bool:
        question = f"# Has {code} dropped out?\nTheir data is kept, but the session cannot be resumed."
        return self._confirms(
            f"{question}\nThe next participant gets their place in the design.", "Dropped out"
        )

    def _confirms(self, question: str, yes: str) -> bool:
        size = self._window.size
        buttons = bottom_row(size, {"no": "Go back", "yes": yes})
        self._window.show([*message_scene(size, question), *button_shapes(buttons, unit_of(size))])
        while True:
            match self._window.poll():
                case Click(_, x, y) if pressed := button_at(buttons, x, y):
                    return pressed == "yes"
                case Key(name="ESCAPE"):
                    return False
