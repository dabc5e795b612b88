"""Backing up, merging and erasing a store with 2,000 Hz gaze, and what watching a session costs."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import psutil

from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from experiment_protocols.protocol.loading import load_protocol
from participants_db.erasure import erase
from participants_db.merging.merge import merge
from participants_db.recording.recorder import Recorder
from participants_db.storage.backup import back_up
from participants_db.store import open_store
from tests.benchmarks.bench_clicks import fast_tracker, reach_first_trial
from tests.support.console import WATCHING_S, running_console
from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession
from tests.support.pointer import Pointer
from tests.support.stations import enrolled, gaze

PARTICIPANTS = 40
MINUTES_OF_GAZE = 60
POLLS = 50


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with open_store(folder / "station.db", create=True) as store:
            [first, *_] = simulate_cohort(store, SimulationPlan(load_protocol("full"), PARTICIPANTS, 1, 60))
            with Recorder(store, enrolled(store)) as recorder:
                for chunk in range(MINUTES_OF_GAZE * 600):
                    recorder.gaze(gaze(100 * chunk, 100, 200), "simulated")
        copy_s = _seconds(lambda: _plain_copy(store.path, folder / "copy"))

        def row(what, work, goal):
            seconds = _seconds(work)
            return what, f"{seconds:.3f} s, {seconds / copy_s:.2f} x a plain copy of the file", goal

        size = f"{store.path.stat().st_size / 2**20:.0f} MB"
        with (
            open_store(store.path, write=True) as store,
            open_store(folder / "all.db", create=True) as target,
        ):
            return [
                row(f"Open and check a store of {size}", lambda: _open(store.path), "under 2 x"),
                row("Back it up, comparing every row", lambda: back_up(store), "under 5 x"),
                row("Merge it into an empty store", lambda: merge(target, store), "under 20 x"),
                row("Merge it again", lambda: merge(target, store), "under 2 x"),
                row("Erase one person, rewriting the store", lambda: erase(store, first), "under 10 x"),
                _watching(folder / "watched.db"),
            ]


def _watching(db):
    words = "--pilot", "--skip-intro", "--participant", "X", "--protocol", "dilemma"
    with (
        x_display() as display,
        fast_tracker(display) as tracker,
        running_console(db) as console,
        LabSession(display, db, "X").start("run", *words, "--tracker", tracker) as lab,
    ):
        reach_first_trial(lab, Pointer(display.name))
        wait_for(lambda: console.news("X")["mirror"], "the mirror")
        server = psutil.Process(console.process.pid)
        before, began = sum(server.cpu_times()[:2]), time.perf_counter()
        for _ in range(POLLS):
            time.sleep(WATCHING_S)
            assert console.news("X")["mirror"]
        share = (sum(server.cpu_times()[:2]) - before) / (time.perf_counter() - began)
    return "The console's server, mirroring 2,000 Hz gaze", f"{share:.1%} of one core", "under 5%"


def _plain_copy(path, copy):
    with shutil.copy(path, copy).open("r+b") as file:
        os.fsync(file.fileno())


def _open(path):
    with open_store(path, write=True):
        pass


def _seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
