"""Decisions that belong to the experimenter. The participant's screen offers no way to make them."""

import secrets
from collections.abc import Callable, Mapping

from app.screens.inputs import EXPERIMENTER_KEY, pressed
from app.screens.prose import message_scene
from app.screens.scene import FAINT, Label, Scene, unit_of
from app.screens.widgets import Buttons, bottom_row
from app.session.pages import Pages
from app.session.state import Call
from experiment_protocols.equipment.geometry import Box

HOW_TO_ANSWER = "When the screen calls for you, answer in the console, or press Ctrl+E at that computer."


def answer_request(call_id: str, option: str) -> str:
    """What the console passes to `ask_session`."""
    return f"answer:{call_id}:{option}"


def ask_experimenter(
    pages: Pages,
    name: str,
    text: str,
    options: Mapping[str, str],
    usual: str | None = None,
    scene: Scene | None = None,
    still_needed: Callable[[], bool] = lambda: True,
) -> str | None:
    """The option chosen in the console, or at the screen after Ctrl+E. None once it is no longer needed."""
    state, (width, height), unit = pages.state, pages.window.size, unit_of(pages.window.size)

    def small_print(top: int, words: str) -> Label:
        return Label(
            Box(4 * unit, height - top * unit, width - 8 * unit, 4 * unit), words, unit * 3 // 4, FAINT
        )

    scene = scene or [*message_scene((width, height), state.text("call_experimenter")), small_print(10, text)]
    hint = (
        [small_print(5, f"Shown only in a pilot: {HOW_TO_ANSWER}")] if state.session.kind == "pilot" else []
    )
    buttons: Buttons = {}
    pages.present_buttons(name, [*scene, *hint], buttons)
    call = state.call = Call(secrets.token_hex(4), text, options)
    requests = {answer_request(call.id, option): option for option in options}
    try:
        while still_needed():
            event = pages.listen()
            if pressed(event, EXPERIMENTER_KEY) and not buttons:
                pages.present_buttons(name, scene, buttons := bottom_row((width, height), options, usual))
            on_screen = pages.button_pressed(event, buttons, usual) if buttons else None
            if choice := on_screen or requests.get(state.recorder.writer.request or ""):
                return choice
        return None
    finally:
        state.call = None
