"""Key stamps and frames in the real full-screen game, beside PsychoPy's Psychtoolbox keyboard.

Both run on a simulated display whose flip blocks until the next refresh. Xvfb has no screen or keyboard
latency, so these figures are the software's share alone. Psychtoolbox needs root.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from tests.support.console import watching
from tests.support.display import x_display
from tests.support.platformer_session import Keyboard, first_game

TAPS, RATES = 500, (60, 144)
PSYCHTOOLBOX = """
import json, sys
from tests.support.vsync import simulate_display
simulate_display(float(sys.argv[1]))
from psychopy import logging, visual
from psychopy.hardware import keyboard
logging.console.setLevel(logging.ERROR)
window, keys, stamps = visual.Window(fullscr=True, checkTiming=False), keyboard.Keyboard(backend="ptb"), []
print("ready", flush=True)
while not stamps or stamps[-1][0] != "escape":
    stamps += [(key.name, key.tDown * 1000) for key in keys.getKeys(waitRelease=False)]
    window.flip()
print(json.dumps([time for _, time in stamps[:-1]]))
"""


def tap_away(keyboard, hold_ms):
    """Returns when each press was sent. The taps move the player, so that frames have work to do."""
    rng, sent_ms = np.random.default_rng(0), []
    for key in np.resize(["A", "D", "SPACE"], TAPS):
        sent_ms.append(keyboard.tap(key, hold_ms * rng.uniform(0.8, 1))[0])
        time.sleep(rng.uniform(0.01, 0.04))
    return np.array(sent_ms)


def errors_ms(stamps_ms, sent_ms):
    """Each stamp's distance from the median error, in which the two clocks' offset drops out."""
    errors = np.array(stamps_ms) - sent_ms if len(stamps_ms) == len(sent_ms) else np.array([np.nan])
    return abs(errors - np.median(errors))


def spread(errors):
    return "{:.3f} / {:.2f} / {:.1f} ms".format(*np.percentile(errors, [50, 99, 100]))


def psychtoolbox(display, hz, hold_ms):
    """The stamps that it gave, and when the presses were sent."""
    command = [sys.executable, "-c", PSYCHTOOLBOX, str(hz)]
    with subprocess.Popen(command, env=display.env, stdout=subprocess.PIPE, text=True) as loop:
        try:
            next(line for line in loop.stdout if line.startswith("ready"))
            keyboard = Keyboard(display.name)
            sent_ms = tap_away(keyboard, hold_ms)
            keyboard.tap("ESCAPE", 200)
            return json.loads(next(line for line in loop.stdout if line.startswith("["))), sent_ms
        finally:
            loop.kill()


@contextmanager
def slow_store(db, wait_s=0.3):
    """Keeps the recorder's commits waiting for up to this long, as a slow disk would."""
    over = threading.Event()

    def hog():
        with closing(sqlite3.connect(db)) as connection:
            while not over.wait(wait_s / 2):
                connection.execute("BEGIN IMMEDIATE")
                time.sleep(wait_s)
                connection.rollback()

    thread = threading.Thread(target=hog)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def in_the_game(display, hz, stressed=False):
    with tempfile.TemporaryDirectory() as folder, first_game(display, Path(folder), refresh_hz=hz) as lab:
        with (
            watching(lab.db, lab.code) if stressed else nullcontext(),
            slow_store(lab.db) if stressed else nullcontext(),
        ):
            sent_ms = tap_away(lab.keys, hold_ms=3)
        lab.ask("stop")
        timing = lab.next_event("timing", task="platformer").data
        return [event.time_ms for event in lab.log().events if event.action == "down"], sent_ms, timing


def rows_of(where, stamps_ms, sent_ms, timing, peer=None):
    errors, missed, frames = errors_ms(stamps_ms, sent_ms), timing["missed_frames"], timing["frames"]
    error, lost = spread(errors), f"{TAPS - len(stamps_ms)} of {TAPS}"
    if peer:
        peer_errors, peer_lost = peer
        error += (
            f"; Psychtoolbox {spread(peer_errors)}; ratio {np.median(errors) / np.median(peer_errors):.1f}"
        )
        lost += f"; Psychtoolbox {peer_lost}"
    return [
        (f"Key stamp error (median / 99th percentile / most), {where}", error, "twice its median; 2 ms"),
        (f"Taps of 3 ms lost, {where}", lost, "0"),
        (
            f"Missed refreshes, {where}",
            f"{missed} of {frames:,} ({missed / frames:.2%}); measured {timing['refresh_hz']} Hz",
            "under 1%",
        ),
    ]


def measure():
    rows = []
    with x_display((1280, 720)) as display:
        for hz in RATES:
            peer = errors_ms(*psychtoolbox(display, hz, 40)), TAPS - len(psychtoolbox(display, hz, 3)[0])
            rows += rows_of(f"{hz} Hz", *in_the_game(display, hz), peer)
        return rows + rows_of(
            "60 Hz with the console and a slow store", *in_the_game(display, 60, stressed=True)
        )
