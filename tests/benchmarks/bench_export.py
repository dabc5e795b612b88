"""`export` on a usual study and on ten times that, and the Python interface beside pandas.read_csv.

Only CSV is timed at 400 sessions, unless PLAYLAB_SLOW=1 is set.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

from analysis.export.formats import FORMATS
from analysis.study import open_study
from experiment_protocols.equipment.gaze import SAMPLE
from participants_db.recording.compaction import join_gaze
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.measuring import timed_run

ROUNDS = 5
LIVE_CHUNK_BYTES = 3 * SAMPLE.itemsize  # a tracker hands over every 50 ms


def simulate(store, count):
    timed_run("-m", "app", "simulate", "--participants", str(count), "--gaze", "--db", store)


def export(store, format):
    options = ["--include", "simulated", "--format", format, "--out", store.parent / format, "--overwrite"]
    return timed_run("-m", "app", "export", "--db", store, *options)


def as_recorded_live(store):
    """A simulation stores a session's gaze in one piece, and a live one in thousands, joined at its end."""
    copy = shutil.copyfile(store, store.with_name("live.db"))
    columns = "session_id, source, fields, end_ms, samples"
    with closing(sqlite3.connect(copy)) as connection, connection:
        whole = connection.execute(f"DELETE FROM gaze_chunks RETURNING {columns}").fetchall()
        pieces = (
            (*about, samples[start : start + LIVE_CHUNK_BYTES])
            for *about, samples in whole
            for start in range(0, len(samples), LIVE_CHUNK_BYTES)
        )
        connection.executemany(f"INSERT INTO gaze_chunks ({columns}) VALUES (?, ?, ?, ?, ?)", pieces)
    with open_store(copy, write=True) as live:
        for session in list_sessions(live):
            join_gaze(live, session)
    return copy


def reading(what, store, *names):
    def ours():
        with open_study(store, "simulated") as study:
            return study.tables(*names)

    files = [store.parent / "csv" / f"{name}.csv" for name in ours()]
    own, peer = fastest(ours), fastest(lambda: [pd.read_csv(file) for file in files])
    return what, f"{1000 * own:.0f} ms, {peer / own:.1f} times pandas.read_csv's speed", "2 times"


def fastest(work):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "lab.db"
        simulate(store, 40)
        export(store, "csv")  # compiles numba's code, as an installation does once
        usual = {format: export(store, format) for format in FORMATS}
        rows = [
            (
                f"`export` of 40 full sessions with 60 Hz gaze, {format}",
                f"{s:.1f} s and {mb:.0f} MB",
                "" if format == "xlsx" else "under 5 s",
            )
            for format, (s, mb) in usual.items()
        ]
        live = as_recorded_live(store)
        rows += [
            reading("Reading the 40 sessions' samples in Python", store, "samples"),
            reading("The same, stored as a live session leaves them", live, "samples"),
            reading("Reading all tables, with fixations detected and games replayed", store),
        ]
        simulate(store, 360)
        for format in FORMATS if os.environ.get("PLAYLAB_SLOW") else ["csv"]:
            (s, mb), (usual_s, usual_mb) = export(store, format), usual[format]
            figure = f"{s:.1f} s and {mb:.0f} MB: {s / usual_s:.1f} and {mb / usual_mb:.1f} times those at 40"
            rows.append((f"`export` of 400, {format}", figure, "at most 10 and 3 times"))
            shutil.rmtree(store.parent / format)
        return rows
