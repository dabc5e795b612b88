"""What a person does at a window, stamped on the session's clock."""

from typing import NamedTuple

ENTER_KEYS = ("RETURN", "KP_ENTER")
EXPERIMENTER_KEY = "CTRL+E"


class Click(NamedTuple):
    time_ms: float
    x: int
    y: int


class Drag(NamedTuple):
    time_ms: float
    x: int
    y: int


class Key(NamedTuple):
    time_ms: float
    name: str  # in capitals, such as F, UP or RETURN. Closing the window counts as ESCAPE
    action: str = "down"


class Typed(NamedTuple):
    time_ms: float
    text: str


class Uncovered(NamedTuple):
    """Another window has stopped hiding this one."""

    time_ms: float


class Continued(NamedTuple):
    """A pause has ended, and the scene from before it was shown again at this time."""

    time_ms: float


Input = Click | Drag | Key | Typed | Uncovered | Continued


def pressed(event: Input | None, *names: str) -> bool:
    return isinstance(event, Key) and event.action == "down" and event.name in names


def edited(text: str, event: Input | None, longest: int) -> str:
    if isinstance(event, Typed):
        return (text + event.text)[:longest]
    return text[:-1] if pressed(event, "BACKSPACE") else text
