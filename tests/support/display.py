"""A private X server, and a hand on its mouse and keyboard."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from PIL import ImageGrab


class Display:
    def __init__(self, name):
        self.name = name
        self.env = os.environ | {"DISPLAY": name}

    def xdotool(self, *words):
        done = subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True, capture_output=True)
        return done.stdout.decode()

    def click(self, x, y):
        self.xdotool("mousemove", round(x), round(y), "click", 1)

    def key(self, *names):
        self.xdotool("key", *names)

    def type(self, text):
        self.xdotool("type", "--delay", 40, "--", text)

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.name)

    def shows(self, box):
        """Whether anything is drawn in the box."""
        return len(self.screenshot().crop((box.left, box.top, box.right, box.bottom)).getcolors(2**16)) > 2


@contextmanager
def x_display(size=(1024, 768)):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("real windows are tested under Xvfb with xdotool, which are not installed")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "{}x{}x24".format(*size),
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield Display(f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()


def wait_for(condition, what, seconds=90, step_s=0.03):
    """The condition's first true value. The limit is no speed test: it only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(step_s)
    return value
