"""What an emulated eye looks at."""

import os
import random
from collections.abc import Callable
from operator import attrgetter

from app.display_scaling import use_real_pixels
from app.trackers.emulators.units import Eye, Position
from experiment_protocols.errors import PlaylabError

LOOK_S = 0.3
NOISE = 0.001  # of the screen


def wandering(seconds: float) -> Position:
    """Looks at a new place about three times a second, and now and then blinks."""
    look = random.Random(int(seconds / LOOK_S))
    return None if look.random() < 0.05 else (look.uniform(0.1, 0.9), look.uniform(0.1, 0.9))


def following_pointer(screen: int) -> Eye:
    import pygame

    # Or SDL would swallow a request to terminate, and the emulator would live on.
    os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"
    use_real_pixels()
    try:
        pygame.display.init()
        sizes = pygame.display.get_desktop_sizes()
    except pygame.error:
        sizes = []
    if screen >= len(sizes) or pygame.display.get_driver() in ("offscreen", "dummy"):
        raise PlaylabError(f"There is no screen {screen} with a pointer to follow. Use --eye wander.")
    width, height = sizes[screen]
    corner = pygame.WINDOWPOS_CENTERED + screen
    probe = pygame.Window(size=(2, 2), position=(corner, corner), hidden=True)
    left, top = probe.position[0] + 1 - width // 2, probe.position[1] + 1 - height // 2
    probe.destroy()

    pointer = _desktop_pointer()

    def eye(seconds: float) -> Position:
        pygame.event.pump()
        x, y = pointer()
        x, y = x - left, y - top
        return (x / width, y / height) if 0 <= x < width and 0 <= y < height else None

    return eye


def _desktop_pointer() -> Callable[[], tuple[int, int]]:
    import pygame

    if pygame.display.get_driver() != "x11":
        return lambda: pygame.mouse.get_pos(desktop=True)
    # SDL does not notice a pointer that software moves, as on a remote desktop.
    from Xlib.display import Display

    root, place = Display().screen().root, attrgetter("root_x", "root_y")
    return lambda: place(root.query_pointer())


def imperfect(eye: Eye) -> Eye:
    """The eye as an uncalibrated tracker reports it: shrunk, tilted, bent and noisy."""
    noise = random.Random(0)

    def seen(seconds: float) -> Position:
        if (position := eye(seconds)) is None:
            return None
        u, v = position[0] - 0.5, position[1] - 0.5
        x = 0.54 + 0.85 * u + 0.05 * v + 0.06 * u * u
        y = 0.45 + 0.90 * v - 0.04 * u + 0.08 * u * v
        return noise.gauss(x, NOISE), noise.gauss(y, NOISE)

    return seen
