import subprocess
import sys

from tests.support.display import x_display

SHOW_MANY = """
import numpy as np
from PIL import ImageGrab
from app.screens.painting import paint
from app.screens.scene import Label, Panel
from app.screens.psychopy_window import PsychoPyWindow
from experiment_protocols.equipment.geometry import Box

with PsychoPyWindow(0, windowed=False) as window:
    for first in (0, 70, 140):
        scene = []
        for n in range(first, first + 70):
            box = Box(n % 10 * 100, n % 70 // 10 * 100, 40 + n % 53, 30 + n % 41)
            scene += [Panel(box, radius=5), Label(box, str(n), 20)]
        window.show(scene)
        print(abs(np.asarray(ImageGrab.grab(), int) - np.asarray(paint(scene, window.size))).max())
"""


def test_the_window_shows_what_is_painted_while_it_reuses_its_stimuli():
    with x_display() as display:
        command = [sys.executable, "-c", SHOW_MANY]
        done = subprocess.run(command, env=display.env, capture_output=True, text=True, check=True)
    worst_differences = [int(line) for line in done.stdout.split()]
    assert len(worst_differences) == 3
    assert max(worst_differences) <= 2
