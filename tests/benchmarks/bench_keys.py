"""Key stamps and frames in the real full-screen game, beside a loop that reads its keys once a frame.

Xvfb has no vsync, and no screen or keyboard latency: these figures are the software's share alone.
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
import psutil

from tests.support.console import watching
from tests.support.display import x_display
from tests.support.platformer_session import Keyboard, first_game

TAPS, BASELINE_TAPS = 1000, 300
ONCE_A_FRAME = """
import json, os, sys, time
os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1", SDL_FRAMEBUFFER_ACCELERATION="0")
import pygame
pygame.display.init()
pygame.display.set_mode((0, 0), pygame.FULLSCREEN)
clock, stamps = pygame.time.Clock(), []
print("ready", flush=True)
while len(stamps) < int(sys.argv[1]):
    stamps += [time.perf_counter() * 1000 for _ in pygame.event.get((pygame.KEYDOWN, pygame.KEYUP))]
    pygame.display.flip()
    clock.tick(60)
print(json.dumps(stamps))
"""


def tap_away(keyboard, count):
    """Returns when each event was sent. The taps move the player, so that frames have work to do."""
    rng, sent_ms = np.random.default_rng(0), []
    for key in np.resize(["A", "D", "SPACE"], count):
        sent_ms += keyboard.tap(key, rng.uniform(2, 2.9))
        time.sleep(rng.uniform(0.005, 0.035))
    return np.array(sent_ms)


def jitter(stamps_ms, sent_ms):
    """The median absolute deviation of the stamps' errors, in which the two clocks' offset drops out."""
    if len(stamps_ms) != len(sent_ms):
        return float("nan")
    errors = np.array(stamps_ms) - sent_ms
    return np.median(abs(errors - np.median(errors)))


def once_a_frame(display):
    command = [sys.executable, "-c", ONCE_A_FRAME, str(2 * BASELINE_TAPS)]
    with subprocess.Popen(command, env=display.env, stdout=subprocess.PIPE, text=True) as loop:
        try:
            loop.stdout.readline()
            sent_ms = tap_away(Keyboard(display.name), BASELINE_TAPS)
            return jitter(json.loads(loop.communicate(timeout=10)[0]), sent_ms)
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


def in_the_game(display, baseline_ms, slow):
    with tempfile.TemporaryDirectory() as folder, first_game(display, Path(folder)) as lab:
        memory = psutil.Process(lab.process.pid).memory_info
        before = memory().rss
        with (
            watching(lab.db, lab.code) if slow else nullcontext(),
            slow_store(lab.db) if slow else nullcontext(),
        ):
            sent_ms = tap_away(lab.keys, TAPS)
        grown_mb = (memory().rss - before) / 1e6
        lab.ask("stop")
        timing = lab.next_event("timing", task="platformer").data
        events = lab.log().events
    ours_ms, where = (
        jitter([event.time_ms for event in events], sent_ms),
        ", console, slow store" if slow else "",
    )
    missed, frames = timing["missed_frames"], timing["frames"]
    return [
        (
            f"Key stamp jitter{where}",
            f"{ours_ms:.3f} ms, 1/{baseline_ms / ours_ms:.0f} of once a frame ({baseline_ms:.2f} ms)",
            "at most 1/25",
        ),
        (f"Taps of 2-3 ms lost{where}", f"{TAPS - sum(e.action == 'down' for e in events)} of {TAPS:,}", "0"),
        (
            f"Missed frames{where}",
            f"{missed} of {frames:,} ({missed / frames:.2%}); longest frame {timing['worst_frame_ms']} ms",
            "under 0.1%",
        ),
        (f"Memory growth over those taps{where}", f"{grown_mb:.1f} MB", "flat"),
    ]


def measure():
    with x_display((1920, 1080)) as display:
        baseline_ms = once_a_frame(display)
        return in_the_game(display, baseline_ms, slow=False) + in_the_game(display, baseline_ms, slow=True)
