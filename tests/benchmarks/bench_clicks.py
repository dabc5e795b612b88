"""Click stamps and onsets in the real full-screen dilemma, beside PsychoPy's own, read once a frame."""

import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import psutil

from experiment_protocols.tasks.dilemma.payoffs import generate_games
from participants_db.records import read_gaze
from participants_db.store import open_store
from tests.benchmarks.bench_keys import errors_ms, slow_store, spread
from tests.support.console import watching
from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession
from tests.support.pointer import Pointer

CLICKS, BASELINE_CLICKS, TRACKER_HZ = 400, 200, 2000
ONCE_A_FRAME = """
import json, sys, time
from psychopy import logging, visual
logging.console.setLevel(logging.ERROR)
window, stamps = visual.Window(fullscr=True, checkTiming=False), []
window.winHandle.push_handlers(on_mouse_press=lambda *_: stamps.append(time.perf_counter() * 1000))
window.flip()
print("ready", flush=True)
while len(stamps) < int(sys.argv[1]):
    time.sleep(-time.perf_counter() % (1 / 60))  # Xvfb has no vsync to wait for
    window.flip()
print(json.dumps(stamps))
"""


def once_a_frame(display, pointer):
    command = [sys.executable, "-c", ONCE_A_FRAME, str(BASELINE_CLICKS)]
    with subprocess.Popen(command, env=display.env, stdout=subprocess.PIPE, text=True) as loop:
        try:
            wait_for(lambda: loop.stdout.readline().startswith("ready"), "the baseline's window")
            sent_ms = []
            for _ in range(BASELINE_CLICKS):
                time.sleep(random.uniform(0.02, 0.05))
                sent_ms.append(pointer.click())
            return errors_ms(json.loads(loop.communicate(timeout=20)[0].splitlines()[0]), np.array(sent_ms))
        finally:
            loop.kill()


@contextmanager
def fast_tracker(display):
    """An emulated Gazepoint whose eye follows the pointer."""
    with closing(socket.create_server(("127.0.0.1", 0))) as spare:
        port = spare.getsockname()[1]
    words = ["tracker", "emulate", "gazepoint", "--port", str(port), "--rate", str(TRACKER_HZ)]
    command = [sys.executable, "-u", "-m", "app", *words]
    with subprocess.Popen(command, env=display.env, stdout=subprocess.PIPE) as emulator:
        try:
            emulator.stdout.readline()
            yield f"gazepoint://127.0.0.1:{port}"
        finally:
            emulator.kill()


def reach_first_trial(lab, pointer):
    def follow_dots(record):
        for target in record.named("gaze_target")[-1:]:
            pointer.move(target.data["x_px"], target.data["y_px"])
        return record.named("trial_onset") and record.aois["dilemma"][1]

    return lab.until(follow_dots, "the first trial")


def click_through(pointer, aois, count):
    """Returns when each click was sent. One that is lost leaves the screen waiting, and so ends the run."""
    sent_ms = []
    for _ in range(count):
        button = aois[random.choice(["move_1", "move_2"])]
        pointer.move(*button.centre)
        time.sleep(random.uniform(0.22, 0.24))
        sent_ms.append(pointer.click(random.uniform(2, 2.9)))
        wait_for(lambda box=button: pointer.sees_chosen(box), f"feedback {len(sent_ms)}", 10, 0.005)
        pointer.await_next_trial(button)
    return sent_ms


def in_the_dilemma(display, pointer, baseline, hz, stressed):
    games = [list(game) for game in generate_games((0.1, 0.3, 0.5, 0.7, 0.9), 20, 1)] * (CLICKS // 100)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        db, protocol = Path(folder, "lab.db"), Path(folder, "own.toml")
        protocol.write_text(
            f'tasks = ["dilemma"]\n[dilemma]\nfeedback_s = 0.1\ngames = {games}\n'
            "[tracking]\ndrift_check_every = 0"
        )
        tracker = stack.enter_context(fast_tracker(display)) if stressed else "none"
        words = (
            "--pilot",
            "--skip-intro",
            "--participant",
            "X",
            "--protocol",
            protocol,
            "--tracker",
            tracker,
        )
        lab = stack.enter_context(LabSession(display, db, "X", hz).start("run", *words))
        aois = reach_first_trial(lab, pointer)
        replies = stack.enter_context(watching(db, "X")) if stressed else []
        memory = psutil.Process(lab.process.pid).memory_info
        with slow_store(db, wait_s=0.1) if stressed else nullcontext():
            sent_ms = click_through(pointer, aois, 100)
            early_mb = memory().rss / 1e6
            sent_ms += click_through(pointer, aois, CLICKS - 101)
            late_mb = memory().rss / 1e6
            sent_ms += click_through(pointer, aois, 1)
        timing, record = lab.next_event("timing").data, lab.record()
        with open_store(db) as store:
            gaze = read_gaze(store, record.session)
    errors = errors_ms([trial.end_ms for trial in record.trials], np.array(sent_ms))
    where = f", {hz} Hz" + (
        f" with a {TRACKER_HZ:,} Hz tracker, the console and a slow store" if stressed else ""
    )
    shown = zip(record.named("feedback"), record.trials, strict=True)
    delays = "{:.0f} / {:.0f} / {:.0f} ms".format(
        *np.percentile([event.time_ms - trial.end_ms for event, trial in shown], [50, 99, 100])
    )
    missed = f"{timing['missed_frames']} of {timing['frames']:,}; latest {timing['worst_onset_delay_ms']} ms"
    rows = [
        (
            f"Click stamp error (median / 99th percentile / most){where}",
            f"{spread(errors)}; PsychoPy {spread(baseline)}",
            "under 2 ms",
        ),
        (f"From a click to its feedback{where}", delays, "a commit and a frame"),
        (f"Clicks of 2-3 ms lost{where}", f"{CLICKS - len(record.trials)} of {CLICKS:,}", "0"),
        (f"Trials shown over a frame late{where}", missed, "under 0.1%"),
        (f"Memory after 100 and {CLICKS} trials{where}", f"{early_mb:.0f} and {late_mb:.0f} MB", "flat"),
    ]
    if stressed:
        assert any(reply.get("mirror") for reply in replies)
        dropped = sum(event.data["count"] for event in record.named("tracker_dropped"))
        rows.append(("Samples dropped meanwhile", f"{dropped} of {len(gaze.samples):,}", "0"))
    return rows


def measure():
    random.seed(0)
    with x_display((1024, 768)) as display:
        pointer = Pointer(display.name)
        baseline = once_a_frame(display, pointer)
        return [
            row
            for hz, stressed in ((60, False), (144, False), (60, True))
            for row in in_the_dilemma(display, pointer, baseline, hz, stressed)
        ]
