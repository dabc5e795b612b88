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
from tests.support.console import WATCHING_S, running_console
from tests.support.stations import SCREEN, enrolled, gaze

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
                _watching(store),
            ]


def _watching(store):
    session = enrolled(store)
    with running_console(store.path) as console, Recorder(store, session) as recorder:
        recorder.screen(session.station.geometry(SCREEN, SCREEN), {})
        recorder.event(0, "tracker_connected", tracker="simulated")
        recorder.event(0, "trial_onset", trial=1)
        recorder.saved().wait()
        console.news(session.code)
        server = psutil.Process(console.process.pid)
        before = sum(server.cpu_times()[:2])
        for poll in range(POLLS):
            recorder.gaze(gaze(200 * poll, 200, 400), "simulated")
            time.sleep(WATCHING_S)
            assert console.news(session.code)["mirror"]["shapes"]
        share = (sum(server.cpu_times()[:2]) - before) / (POLLS * WATCHING_S)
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
