"""A BIDS dataset of behaviour and eye tracking. Playlab's own tables go with it as a derivative."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from analysis.export.batches import Batch, describing_batches, one_by_one, session_batches
from analysis.export.bids_events import task_label
from analysis.export.bids_files import described, write_json, write_tsv
from analysis.export.bids_gaze import write_gaze
from analysis.export.csv_files import write_csv_batches
from analysis.export.readme import readme
from analysis.study import Study
from analysis.tables.definition import TableDefinition
from analysis.tables.session_data import SessionData

BIDS_VERSION = "1.11.0"
_ABOUT = """\
Each block is a task. The onsets of trials and the timestamps of gaze count from the start
of the session. Each game that is played by keys is a run, whose onsets count from its start
and leave out pauses. A tracked block without trials lists its screens as events.
Time without samples is filled with n/a rows. The pointer, where it
stood in for a tracker, is recording-pointer. Unfinished and excluded sessions are included:
see the column status.

In the .tsv files a line break is written as \\n and a backslash as \\\\, and text that
a spreadsheet would run starts with an apostrophe. derivatives/playlab holds every
table but the samples as CSV, with a codebook and loaders that restore all text.
"""


def write_bids(study: Study, folder: Path) -> None:
    tables = [table for table in study.definitions.values() if table.name != "samples"]
    derived = folder / "derivatives" / "playlab"
    derived.mkdir(parents=True)
    sessions = _writing_subjects(one_by_one(study.store, study.sessions), folder, study.definitions)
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


def _writing_subjects(
    sessions: Iterable[SessionData], folder: Path, tables: Mapping[str, TableDefinition]
) -> Iterator[SessionData]:
    for data in sessions:
        subject = subject_of(data.session.code)
        for block in data.blocks:
            stem = folder / subject / "beh" / f"{subject}_task-{task_label(block)}"
            block.analysis.write_bids(stem, block, tables)
            if block.block.settings.eye_tracking:
                write_gaze(stem, block, tables)
        yield data


def _writing_people(batches: Iterable[Batch], folder: Path) -> Iterator[Batch]:
    for table, rows in batches:
        answered = table.wide_prefix and set(rows.column_names) - {
            "participant",
            "status",
            "excluded",
            "excluded_by",
        }
        if table.name == "participants" or answered:
            path = folder / ("phenotype" if answered else "") / table.name
            subjects = pa.array(map(subject_of, rows["participant"].to_pylist()))
            write_tsv(path.with_suffix(".tsv"), rows.add_column(0, "participant_id", subjects))
            write_json(path.with_suffix(".json"), described(table.columns))
        yield Batch(table, rows)
