"""A BIDS dataset of behaviour and eye tracking. Playlab's own tables go with it as a derivative."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from analysis.export.batches import Batch, describing_batches, one_by_one, session_batches
from analysis.export.bids_files import described, write_json, write_tsv
from analysis.export.bids_gaze import write_gaze
from analysis.export.csv_files import write_csv_batches
from analysis.export.readme import TASKS, readme
from analysis.study import Study
from analysis.tables.definition import TableDefinition
from analysis.tables.dilemma import dilemma_trials
from analysis.tables.platformer import keystrokes, platformer_games
from analysis.tables.session_data import SessionData
from experiment_protocols.equipment.geometry import Geometry

BIDS_VERSION = "1.11.0"
_BY_PARTICIPANT = {"participants": "participants", "questionnaire": "phenotype/questionnaire"}
_ABOUT = """\
In the dilemma, onsets and gaze timestamps count from the start of the session.
Each platformer game is a run, whose onsets count from its start and leave out pauses.

Playlab keeps one gaze point, and not which eye gave it, so RecordedEye is cyclopean.
Time without samples is filled with n/a rows. The pointer, where it stood in for a
tracker, is recording-pointer.

In the .tsv files a line break is written as \\n and a backslash as \\\\, and text that
a spreadsheet would run starts with an apostrophe. derivatives/playlab holds every
table but the samples as CSV, with a codebook and loaders that restore all text.
"""


def write_bids(study: Study, folder: Path) -> None:
    tables = [table for table in study.definitions.values() if table.name != "samples"]
    derived = folder / "derivatives" / "playlab"
    derived.mkdir(parents=True)
    sessions = _writing_subjects(one_by_one(study.store, study.sessions), folder)
    write_csv_batches(_writing_people(session_batches(tables, sessions), folder), derived)
    write_csv_batches(describing_batches(study.sessions, tables), derived)
    for place, kind in ((folder, "raw"), (derived, "derivative")):
        description = {
            "Name": f"Playlab: {', '.join(sorted({session.protocol.name for session in study.sessions}))}",
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": kind,
            "GeneratedBy": [{"Name": "Playlab", "Version": version("playlab")}],
        }
        write_json(place / "dataset_description.json", description)
    (folder / "README").write_text(readme(study.sessions, _ABOUT), "utf-8")


def subject_of(code: str) -> str:
    """BIDS allows only Latin letters and digits. An ending keeps P-1 apart from P1."""
    label = re.sub(r"[^A-Za-z0-9]", "", code)
    return f"sub-{label}" + ("" if label == code else f"x{hashlib.sha256(code.encode()).hexdigest()[:8]}")


def _writing_subjects(sessions: Iterable[SessionData], folder: Path) -> Iterator[SessionData]:
    for data in sessions:
        subject = subject_of(data.session.code)
        stem = folder / subject / "beh" / subject
        _write_dilemma(stem.with_name(f"{subject}_task-dilemma"), data)
        _write_platformer(stem.with_name(f"{subject}_task-platformer"), data)
        yield data


def _writing_people(batches: Iterable[Batch], folder: Path) -> Iterator[Batch]:
    for table, rows in batches:
        if table.name in _BY_PARTICIPANT and len(table.columns) > 1:
            path = folder / _BY_PARTICIPANT[table.name]
            subjects = pa.array(map(subject_of, rows["participant"].to_pylist()))
            write_tsv(path.with_suffix(".tsv"), rows.add_column(0, "participant_id", subjects))
            write_json(path.with_suffix(".json"), described(table.columns))
        yield Batch(table, rows)


def _write_dilemma(stem: Path, data: SessionData) -> None:
    trials = dilemma_trials.rows_of(data)
    if not len(trials) or data.session.geometry is None:
        return
    seconds = {"onset": _seconds(trials["onset_ms"]), "duration": _seconds(trials["rt_ms"])}
    rows = _events(trials, seconds | {"response_time": seconds["duration"]})
    sidecar = _sidecar("dilemma", dilemma_trials) | {"StimulusPresentation": _screen(data.session.geometry)}
    write_tsv(stem.with_name(f"{stem.name}_events.tsv"), rows)
    write_json(stem.with_name(f"{stem.name}_events.json"), sidecar)
    write_gaze(stem, data)


def _write_platformer(stem: Path, data: SessionData) -> None:
    games, keys = platformer_games.rows_of(data), keystrokes.rows_of(data)
    if not len(games):
        return
    write_tsv(stem.with_name(f"{stem.name}_beh.tsv"), games.drop_columns("participant"))
    write_json(stem.with_name(f"{stem.name}_beh.json"), _sidecar("platformer", platformer_games))
    events = _events(keys, {"onset": _seconds(keys["time_ms"]), "duration": pa.repeat(0, len(keys))})
    for game in data.games:
        if len(run := events.filter(pc.equal(events["game"], game.game))):
            write_tsv(stem.with_name(f"{stem.name}_run-{game.position}_events.tsv"), run)
    if len(keys):
        write_json(stem.with_name(f"{stem.name}_events.json"), _sidecar("platformer", keystrokes))


def _events(rows: pa.Table, times: dict[str, pa.Array]) -> pa.Table:
    return pa.table(times | {name: rows[name] for name in rows.column_names[1:]})


def _seconds(time_ms: pa.ChunkedArray) -> pa.Array:
    return pa.array((time_ms.to_numpy() / 1000).round(6), from_pandas=True)


def _sidecar(task: str, table: TableDefinition) -> dict[str, Any]:
    return {"TaskName": task, "TaskDescription": TASKS[task], **described(table.columns[1:])}


def _screen(geometry: Geometry) -> dict[str, Any]:
    return {
        "SoftwareName": "Playlab",
        "ScreenDistance": round(geometry.distance_cm / 100, 5),
        "ScreenOrigin": ["top", "left"],
        "ScreenResolution": [geometry.width_px, geometry.height_px],
        "ScreenSize": [round(geometry.width_cm / 100, 5), round(geometry.height_cm / 100, 5)],
    }
