import subprocess
import sys

import pytest

from app.screens.keyboard import key_name
from app.tasks.platformer.view import scale_for
from tests.support.display import x_display

PRINT_CAPS = """
import sys
from app.clock import Clock
from app.screens.keyboard import key_caps
from app.screens.game_window import GameWindow
with GameWindow(Clock(), int(sys.argv[1]), windowed=True, vsync=False):
    print("".join(key_caps()[key] for key in "WASD"))
"""


def open_window(display, screen=0):
    command = [sys.executable, "-X", "utf8", "-c", PRINT_CAPS, str(screen)]
    env = display.env | {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=False)


def test_keys_are_shown_as_the_keyboard_prints_them():
    with x_display() as display:
        for layout, caps in {"us": "WASD", "fr": "ZQSD", "bg": "УЬЯА", "tr f": "GUİE"}.items():
            subprocess.run(["setxkbmap", *layout.split()], env=display.env, check=True)
            assert open_window(display).stdout.strip() == caps


def test_a_missing_screen_is_named():
    with x_display() as display:
        assert (
            "PlaylabError: The game's window cannot be opened: there is no screen 1"
            in open_window(display, 1).stderr
        )


def test_every_physical_key_has_a_name_of_its_own():
    names = [key_name(scancode) for scancode in range(512)]
    assert len(set(names)) == 512
    assert [names[code] for code in (26, 4, 22, 7, 44, 41, 88)] == [*"WASD", "SPACE", "ESCAPE", "KP_ENTER"]


@pytest.mark.parametrize(
    ("window", "scale"), [((1024, 768), 2), ((1920, 1080), 3), ((1280, 1024), 1280 / 504), ((252, 600), 0.5)]
)
def test_the_picture_fills_the_window_in_whole_pixels_where_it_can(window, scale):
    assert scale_for((504, 360), window) == scale
