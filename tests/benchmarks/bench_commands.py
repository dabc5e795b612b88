"""The console's pages and the commands that no other benchmark times, on 40 sessions and on 400."""

import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import update

from analysis.gaze.simulator import ScanPath, simulate_gaze
from analysis.gaze.tables import write_gaze_table
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.key_log import TICKS_PER_SECOND
from participants_db.records import read_record
from participants_db.schema.recordings import sessions
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.console import running_console
from tests.support.measuring import timed_run

USUAL = 40
SESSION_MS = 900_000
SCREEN = ("--screen-px", "1920x1080", "--screen-cm", "37.6x21.2", "--distance-cm", "60")


def playlab(*words):
    return timed_run("-m", "app", *map(str, words))


def played_s(db):
    with open_store(db) as store:
        records = (read_record(store, session) for session in list_sessions(store))
        return sum(
            (record.trials[-1].end_ms - record.trials[0].onset_ms) / 1000
            + sum(game.log.ticks for game in record.games) / TICKS_PER_SECOND
            for record in records
        )


def write_gaze(path, duration_ms):
    rng, starts = np.random.default_rng(0), np.arange(0, duration_ms, 300)
    scan = ScanPath(starts, *rng.uniform(100, 1000, (2, len(starts))), duration_ms)
    write_gaze_table(path, simulate_gaze(scan, Geometry(1920, 1080, 37.6, 21.2, 60), 500, rng))


def page_times(db):
    """Each page's first loading in ms, and the median of five more. The people count as real, so all show."""
    with open_store(db, write=True) as store, store.writing() as connection:
        connection.execute(update(sessions).values(kind="participant"))
    found = {}
    with running_console(db) as console:
        for path in ("/", "/balance", "/payments", "/data", "/station", "/room", "/sessions/SIM002"):
            ends_ms = [1000 * time.perf_counter()]
            ends_ms += [console.page(path) and 1000 * time.perf_counter() for _ in range(6)]
            first, *later = np.diff(ends_ms)
            found[path] = f"{first:.0f}, then {np.median(later):.0f} ms"
    return found


def on_a_study(folder, people):
    """Each command's seconds and megabytes, and the seconds that the study's people played."""
    folder.mkdir()
    db, gaze, protocol = ("--db", folder / "lab.db"), folder / "gaze.csv", folder / "own.toml"
    simulated = ("--include", "simulated", *db)
    write_gaze(gaze, SESSION_MS * people / USUAL)
    protocol.write_text(f"[dilemma]\ntraining_games = 0\ngames = {[[70, 66, 12, 10]] * (people * 5 // 2)}")
    figures = {"simulate --gaze": playlab("simulate", "--participants", people, "--gaze", *db)}
    seconds = played_s(db[1])
    commands = {
        "verify": ("verify", *db),
        "backup": ("backup", *db),
        "merge": ("merge", db[1], "--db", folder / "all.db"),
        "erase": ("erase", "SIM001", "--yes", "--db", folder / "all.db"),
        "replay --video, one game": ("replay", "SIM002", "--game", "OG", "--video", folder / "v.mp4", *db),
        "model fit": ("model", "fit", *simulated),
        "model compare": ("model", "compare", *simulated),
        "model strategies": ("model", "strategies", *simulated),
        "model simulate, as many runs": ("model", "simulate", "--runs", people, "--db", folder / "runs.db"),
        "protocol check, 100 and 1,000 games": ("protocol", "check", protocol),
        "gaze convert, 15 and 150 min at 500 Hz": ("gaze", "convert", gaze, "--out", folder / "g.csv"),
        "gaze fixations, the same": ("gaze", "fixations", gaze, *SCREEN, "--out", folder / "f.csv"),
    }
    return figures | {name: playlab(*words) for name, words in commands.items()}, seconds


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        on_a_study(folder / "warm", 10)  # compiles numba's code, as an installation does once
        (usual, played), (large, _) = (
            on_a_study(folder / "usual", USUAL),
            on_a_study(folder / "large", 10 * USUAL),
        )
        pages = [page_times(folder / size / "lab.db") for size in ("usual", "large")]
        previews = {
            name: playlab("protocol", "preview", name, "--out", folder / f"{name}.html")
            for name in ("full", "framing", "supergames")
        }
        demo_s, demo_mb = playlab("demo", "--out", folder / "demo")
        new_s, new_mb = playlab("protocol", "new", "full", folder / "new.toml")
    rows = []
    for what, (seconds, mb) in usual.items():
        (command, comma, detail), (large_s, large_mb) = what.partition(","), large[what]
        growth = f"{large_s / seconds:.1f} and {large_mb / mb:.1f} times"
        figure = f"{seconds:.1f} s, {mb:.0f} MB; at ten times {large_s:.1f} s, {large_mb:.0f} MB ({growth})"
        rows.append(
            (f"`{command}`{comma}{detail}", figure, "10 and 3 times" if what == "verify" else "10 times")
        )
    return [
        *rows,
        ("`verify` against real time", f"{played / usual['verify'][0]:,.0f} times as fast", "10,000 times"),
        (
            "`simulate --gaze`, one participant",
            f"{usual['simulate --gaze'][0] / USUAL:.3f} s",
            "under 0.25 s",
        ),
        *(
            (f"The console's page {path}", f"{ms}; at ten times {pages[1][path]}", "")
            for path, ms in pages[0].items()
        ),
        *(
            (f"`protocol preview {name}`", f"{s:.1f} s, {mb:.0f} MB", "")
            for name, (s, mb) in previews.items()
        ),
        ("`demo`", f"{demo_s:.1f} s, {demo_mb:.0f} MB", ""),
        ("`protocol new`", f"{new_s:.1f} s, {new_mb:.0f} MB", ""),
    ]
