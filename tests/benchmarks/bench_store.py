"""How long a decision waits for the store beside readers, and what a killed session leaves in its file."""

import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_protocol
from participants_db.recording.recorder import Recorder
from participants_db.store import open_store
from tests.support.console import watching
from tests.support.stations import all_rows, enrolled, gaze

PARTICIPANTS, GAZE_HZ = 40, 500
DECISIONS = 200
KILLS = 200
# The child records as a session does, 10 commits a second, while a thread reads 5 times a second.
RECORD = """
import sys, threading, time
from participants_db.store import open_store
from tests.support.stations import Recorder, enrolled, gaze, list_sessions

def poll():
    with open_store(sys.argv[1]) as console:
        while not time.sleep(0.2):
            list_sessions(console)

store = open_store(sys.argv[1], create=True)
with Recorder(store, enrolled(store)) as recorder:
    threading.Thread(target=poll, daemon=True).start()
    for number in range(10**6):
        recorder.gaze(gaze(100 * number, 100, 200), "simulated")
        recorder.event(number, "decision")
        recorder.saved().wait()
        print(number, flush=True)
        time.sleep(0.1)
"""


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return [*waits(folder), *kills(folder)]


def waits(folder):
    db, out = folder / "lab.db", folder / "out"
    with open_store(db, create=True) as store:
        simulate_cohort(store, SimulationPlan(load_protocol("full"), PARTICIPANTS, 1, GAZE_HZ))
        readers = {
            "alone": None,
            "beside an export": ["export", "--out", out, "--include", "simulated", "--db", db],
            "beside a backup": ["backup", "--out", out, "--db", db],
            "beside a merge from it": ["merge", db, "--db", out / "all.db"],
        }
        size = f"{db.stat().st_size / 2**20:.0f} MB"
        for beside, words in readers.items():
            session = enrolled(store)
            with watching(db, session.code), _repeating(words, out) if words else nullcontext():
                taken = _decide(store, session)
            figures = "median {:.1f} ms, 99th percentile {:.1f}, longest {:.1f}"
            yield (
                f"Saving a decision in a store of {size}, {beside}",
                figures.format(*np.percentile(taken, [50, 99, 100])),
                "no pause",
            )


def kills(folder):
    rng, lost, behind, damaged = random.Random(1), 0, 0, 0
    for number in range(KILLS):
        db = folder / f"killed-{number}.db"
        with subprocess.Popen([sys.executable, "-c", RECORD, db], stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            time.sleep(0.2 + 0.3 * rng.random())
            child.kill()
            saved = 1 + len(child.stdout.readlines())
        try:
            with open_store(shutil.copy(db, folder / "copy.db")) as copy, open_store(db) as store:
                rows = all_rows(copy)
                lost += len(rows["events"]) < saved
                behind += rows != all_rows(store)
        except PlaylabError:
            damaged += 1
    what = "Kills after which a copy of the file alone"
    yield f"{what} lacked a row reported as saved", f"{lost} of {KILLS}", "0"
    yield f"{what} lacked any row, even of a commit under way", f"{behind} of {KILLS}", ""
    yield f"{what} was refused as damaged", f"{damaged} of {KILLS}", "0"


def _decide(store, session):
    """The milliseconds from each decision until it is saved, amid 2,000 Hz gaze."""
    taken = []
    with Recorder(store, session) as recorder:
        for number in range(DECISIONS):
            recorder.gaze(gaze(100 * number, 100, 200), "simulated")
            time.sleep(0.09)
            began = time.perf_counter()
            recorder.event(100 * number, "decision")
            recorder.saved().wait()
            taken.append(1000 * (time.perf_counter() - began))
            assert recorder.writer.failure is None
    return taken


@contextmanager
def _repeating(words, out):
    done, statuses = threading.Event(), []

    def repeat():
        while not done.is_set():
            command = [sys.executable, "-m", "app", *map(str, words)]
            statuses.append(subprocess.run(command, capture_output=True).returncode)
            shutil.rmtree(out, ignore_errors=True)

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert not any(statuses), words
