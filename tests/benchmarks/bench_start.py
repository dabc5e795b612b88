"""From the command to the first screen, beside a bare PsychoPy window; and `--help` beside bare Python."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from experiment_protocols.equipment.geometry import Box
from tests.support.display import wait_for, x_display
from tests.support.measuring import timed_run

ROUNDS = 5
SIZE = (1920, 1080)
BARE_WINDOW = """
import time
from psychopy import visual
window = visual.Window(fullscr=True, checkTiming=False)
visual.TextStim(window, "Welcome").draw()
window.flip()
time.sleep(60)
"""


def first_screen_s(display, *words):
    middle = Box.around(SIZE[0] / 2, SIZE[1] / 2, 300, 300)

    def once():
        wait_for(lambda: not display.shows(middle), "an empty screen")
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, *words], env=display.env, **quiet) as process:
            wait_for(lambda: display.shows(middle), "the first screen")
            seconds = time.perf_counter() - start
            process.kill()
        return seconds

    once()  # a warm start is what is measured
    return median(once() for _ in range(ROUNDS))


def measure():
    with x_display(SIZE) as display, tempfile.TemporaryDirectory() as folder:
        run = ("-m", "app", "run", "--db", Path(folder, "lab.db"))
        bare = first_screen_s(display, "-c", BARE_WINDOW)
        screens = {
            "The start screen": first_screen_s(display, *run),
            "A pilot's first trial": first_screen_s(display, *run, "--pilot", "--skip-intro"),
        }
    python, ours = (
        min(timed_run(*words)[0] for _ in range(ROUNDS)) for words in (["-c", ""], ["-m", "app", "--help"])
    )
    rows = [
        (
            what,
            f"{seconds:.2f} s, {seconds / bare:.2f} times a bare PsychoPy window's {bare:.2f} s",
            "within 4 s",
        )
        for what, seconds in screens.items()
    ]
    return [*rows, ("`--help`", f"{ours:.2f} s, where Python alone takes {python:.2f} s", "under 0.2 s")]
