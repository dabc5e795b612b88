"""What the PsychoPy and the Pygame window have in common."""

import sys

from app.display_scaling import use_real_pixels
from experiment_protocols.errors import PlaylabError

TITLE = "Playlab"
WINDOWED_SHARE = 0.9  # of the screen's width and height
POLL_S = 0.00002  # between two looks at the input. The system adds about 0.05 ms
DOUBLE_CLICK_MS = 350  # a page ignores input this long, lest one double click answer two pages


def require_display(instead: str = "`playlab demo` shows the whole product without one.") -> None:
    """Call this before importing PsychoPy, which fails obscurely without a display."""
    if not has_display():
        raise PlaylabError(f"There is no display to open a window on. {instead}")
    use_real_pixels()


def has_display() -> bool:
    if sys.platform != "linux":
        return True
    import pyglet.canvas

    try:
        pyglet.canvas.get_display()
    except pyglet.canvas.xlib.NoSuchDisplayException:
        return False
    return True
