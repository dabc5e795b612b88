"""What a person does at a PsychoPy window, stamped on the session's clock."""

from typing import Literal, NamedTuple

KeyName = Literal["enter", "backspace", "tab", "back_tab", "escape"]


class Click(NamedTuple):
    time_ms: float
    x: int
    y: int


class Key(NamedTuple):
    time_ms: float
    name: KeyName  # closing the window counts as escape


class Typed(NamedTuple):
    time_ms: float
    text: str


class Continued(NamedTuple):
    """A pause has ended, and the scene from before it was shown again at this time."""

    time_ms: float


Input = Click | Key | Typed | Continued


def edited(text: str, event: Input | None, longest: int) -> str:
    match event:
        case Typed():
            return (text + event.text)[:longest]
        case Key(name="backspace"):
            return text[:-1]
    return text
