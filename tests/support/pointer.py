"""A mouse and an eye for the dilemma's screen, timed more finely than xdotool can."""

import time

import pytest
from PIL import ImageColor

from app.screens.scene import ACCENT
from tests.support.display import wait_for

PRESS, RELEASE, MOTION, Z_PIXMAP = 4, 5, 6, 2


class Pointer:
    def __init__(self, display_name):
        self.x = pytest.importorskip("Xlib.display").Display(display_name)

    def move(self, x, y):
        self.x.xtest_fake_input(MOTION, x=round(x), y=round(y))
        self.x.sync()

    def click(self, hold_ms=2.0):
        """Returns the moment of the press, in ms of `time.perf_counter`."""
        self.x.xtest_fake_input(PRESS, 1)
        sent_ms = time.perf_counter() * 1000
        self.x.flush()
        time.sleep(hold_ms / 1000)
        self.x.xtest_fake_input(RELEASE, 1)
        self.x.flush()
        return sent_ms

    def sees_chosen(self, aoi):
        """Whether the screen shows this move's button as chosen."""
        x, y = round(aoi.left + aoi.width * 0.25), round(aoi.centre[1])
        pixel = self.x.screen().root.get_image(x, y, 1, 1, Z_PIXMAP, 0xFFFFFF).data
        return tuple(pixel[2::-1]) == ImageColor.getrgb(ACCENT)

    def await_next_trial(self, aoi):
        wait_for(lambda: not self.sees_chosen(aoi), "the next trial", step_s=0.005)
