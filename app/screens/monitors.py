"""The monitors, numbered alike for the PsychoPy and the Pygame window."""

import sys
from typing import Any, NamedTuple

import pyglet.canvas

from app.screens.display import WINDOWED_SHARE
from app.screens.scene import Size
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.errors import PlaylabError


class Monitor(NamedTuple):
    psychopy_number: int  # which is ioHub's too
    box: Box


def monitors() -> list[Monitor]:
    """The main one first: Pygame counts that way, and X lists them so."""
    screens: list[Any] = pyglet.canvas.get_display().get_screens()
    found = [Monitor(number, Box(s.x, s.y, s.width, s.height)) for number, s in enumerate(screens)]
    return sorted(found, key=lambda monitor: sys.platform != "linux" and monitor.box[:2] != (0, 0))


def monitor_at(place: int) -> Monitor:
    found = monitors()
    if place >= len(found):
        known = " or ".join(map(str, range(len(found))))
        raise PlaylabError(f"There is no screen {place}. Connect it, or choose screen {known}.")
    return found[place]


def window_size(screen: Box, windowed: bool) -> Size:
    share = WINDOWED_SHARE if windowed else 1
    return int(screen.width * share), int(screen.height * share)
