"""From the PsychoPy window to the Pygame one and back."""

import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession
from tests.support.pointer import Z_PIXMAP

DESKTOP = 0xFF00FF
PROTOCOL = 'tasks = ["platformer"]\n[platformer]\ntime_limit_s = 1\nplay = ["OG"]\ncomprehension = []'


@pytest.mark.skipif(not shutil.which("openbox"), reason="needs openbox")
def test_the_desktop_never_shows_and_each_window_gets_the_keys(tmp_path):
    (tmp_path / "own.toml").write_text(PROTOCOL)
    words = "run", "--pilot", "--participant", "X", "--protocol", tmp_path / "own.toml"
    over = threading.Event()

    def colours_seen():
        seen = set()
        while not over.is_set():
            seen.add(int.from_bytes(root.get_image(400, 300, 1, 1, Z_PIXMAP, 0xFFFFFF).data[:3], "little"))
            time.sleep(0.005)
        return seen

    with x_display((800, 600)) as display, ThreadPoolExecutor() as watcher:
        subprocess.Popen(["openbox"], env=display.env, stderr=subprocess.DEVNULL)  # it ends with its display
        wait_for(lambda: not subprocess.call(["xdotool", "get_desktop"], env=display.env), "openbox")
        root = pytest.importorskip("Xlib.display").Display(display.name).screen().root
        with LabSession(display, tmp_path / "lab.db", "X").start(*words) as lab:
            lab.press("handover")
            root.change_attributes(background_pixel=DESKTOP)
            seen = watcher.submit(colours_seen)
            try:
                lab.take_part(until=lambda record: record.named("consent"))
                lab.press("platformer_instructions")
                lab.screen("game_ready")
                display.key("space")
                lab.screen("questionnaire")
                display.key("Return")
                lab.screen("item_age")
            finally:
                over.set()
            assert DESKTOP not in seen.result()
        wait_for(
            lambda: display.screenshot().getpixel((400, 300)) == (255, 0, 255), "the desktop, afterwards"
        )
