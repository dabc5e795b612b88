"""A session's gaze and fixations as a BIDS eye-tracking recording."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.export.bids_files import described, write_json, write_tsv
from analysis.gaze.tracking import usual_step_ms
from analysis.tables import gaze
from analysis.tables.session_data import SessionData

_SAMPLE_COLUMNS = {
    "time_ms": "timestamp",
    "x_px": "x_coordinate",
    "y_px": "y_coordinate",
    "pupil": "pupil_size",
}
_FIXATION_COLUMNS = ("x_px", "y_px", "trial", "aoi")
_HOLE_STEPS = 1.5


def write_gaze(stem: Path, data: SessionData) -> None:
    """The pointer is no eye, so it is written as a plain recording that no eye-tracking tool picks up."""
    samples = gaze.samples.rows_of(data)
    if len(samples) < 2:
        return
    source = samples["source"][0].as_py()
    name = f"{stem.name}_recording-{'pointer' if source == 'mouse' else 'eye1'}"
    columns = [old for old in _SAMPLE_COLUMNS if old != "pupil" or samples[old].null_count < len(samples)]
    regular = evenly_spaced(samples.select(columns))
    first_ms, last_ms = regular["time_ms"][0].as_py(), regular["time_ms"][-1].as_py()
    descriptions = described(gaze.samples.columns)
    sidecar = {
        "SamplingFrequency": round((len(regular) - 1) * 1000 / (last_ms - first_ms), 6),
        "StartTime": first_ms / 1000,
        "Columns": [_SAMPLE_COLUMNS[old] for old in columns],
        "TaskName": "dilemma",
        "GazeSource": source,
        **{_SAMPLE_COLUMNS[old]: descriptions[old] for old in columns},
    }
    write_tsv(stem.with_name(f"{name}_physio.tsv.gz"), regular)
    write_json(stem.with_name(f"{name}_physio.json"), sidecar | ({} if source == "mouse" else _eye(data)))
    if source != "mouse":
        _write_fixations(stem.with_name(f"{name}_physioevents"), gaze.fixations.rows_of(data))


def evenly_spaced(samples: pa.Table) -> pa.Table:
    """BIDS takes rows to be evenly spaced, so the time without samples gets rows without values."""
    time = samples["time_ms"].to_numpy()
    steps = np.diff(time)
    hole = steps > _HOLE_STEPS * usual_step_ms(time)
    step = steps[~hole].mean()
    # Counting from the start keeps the rounding of many holes from adding up.
    added = np.diff(np.rint(np.cumsum(np.where(hole, steps / step - 1, 0))), prepend=0).astype(int)
    places = np.arange(len(time)) + np.append(0, np.cumsum(added))
    sample = np.full(places[-1] + 1, -1)
    sample[places] = np.arange(len(time))
    filled = samples.take(pa.array(sample, mask=sample < 0))
    return filled.set_column(0, "time_ms", pa.array(np.interp(np.arange(len(sample)), places, time)))


def _eye(data: SessionData) -> dict[str, Any]:
    return {
        "PhysioType": "eyetrack",
        "RecordedEye": "cyclopean",  # Playlab keeps one gaze point, and not which eye gave it
        "SampleCoordinateSystem": "gaze-on-screen",
        "CalibrationCount": len(data.outline.named("calibration")),
    }


def _write_fixations(stem: Path, fixations: pa.Table) -> None:
    if not len(fixations):
        return
    onset_ms, offset_ms = fixations["onset_ms"].to_numpy(), fixations["offset_ms"].to_numpy()
    rows = {
        "onset": onset_ms,
        "duration": ((offset_ms - onset_ms) / 1000).round(6),
        "trial_type": pa.repeat("fixation", len(fixations)),
        **{name: fixations[name] for name in _FIXATION_COLUMNS},
    }
    sidecar = {
        "Columns": list(rows),
        "Description": "Fixations found by Playlab",
        "TaskName": "dilemma",
        "OnsetSource": "timestamp",
        "onset": {"Description": "The timestamp of the first sample", "Units": "ms"},
        "duration": {"Description": "From the first sample to the last", "Units": "s"},
        **described(column for column in gaze.fixations.columns if column.name in _FIXATION_COLUMNS),
    }
    write_tsv(stem.with_suffix(".tsv.gz"), pa.table(rows))
    write_json(stem.with_suffix(".json"), sidecar)
