"""A block's gaze and fixations as a BIDS eye-tracking recording."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.export.bids_events import ensure_events, task_label
from analysis.export.bids_files import described, write_json, write_tsv
from analysis.gaze.fixations import METHOD
from analysis.gaze.tracking import usual_step_ms
from analysis.tables.definition import TableDefinition
from analysis.tables.session_data import BlockData
from experiment_protocols.equipment.gaze import EYES

_FIXATION_COLUMNS = ("x_px", "y_px", "trial", "aoi", "phase", "phase_trial", "excluded")
_HOLE_STEPS = 1.5


def write_gaze(stem: Path, data: BlockData, tables: Mapping[str, TableDefinition]) -> None:
    """A recording for each eye that was stored, or else one of the tracker's single position.

    The pointer is not an eye, so it is written as a plain recording that no eye-tracking tool picks up.
    """
    samples = tables["samples"].rows_of(data.session_data, data.block.name)
    if len(samples) < 2:
        return
    ensure_events(stem, data)
    source, descriptions = samples["source"][0].as_py(), described(tables["samples"].columns)

    def has(column: str) -> bool:
        return column in samples.column_names and samples[column].null_count < len(samples)

    tracker = data.session_data.tracker_facts
    said = {"both": EYES, "left": ("left",), "right": ("right",)}.get(tracker.get("eyes", ""), ())
    seen = [eye for eye in EYES if has(f"{eye}_x_px")]
    # An eye keeps its number in a block that has lost the other.
    numbers = {eye: number for number, eye in enumerate(sorted({*said, *seen}), 1)}
    eyes = {eye: f"{eye}_" for eye in seen} or {said[0] if len(said) == 1 else "cyclopean": ""}
    for eye, prefix in eyes.items():
        name = f"{stem.name}_recording-{'pointer' if source == 'mouse' else f'eye{numbers.get(eye, 1)}'}"
        columns = {"time_ms": "timestamp", f"{prefix}x_px": "x_coordinate", f"{prefix}y_px": "y_coordinate"}
        if has(f"{prefix}pupil"):
            columns[f"{prefix}pupil"] = "pupil_size"
            descriptions[f"{prefix}pupil"] = _pupil(tracker.get("pupil_unit") or "arbitrary")
        regular = evenly_spaced(samples.select(list(columns)))
        first_ms, last_ms = regular["time_ms"][0].as_py(), regular["time_ms"][-1].as_py()
        sidecar = {
            "SamplingFrequency": round((len(regular) - 1) * 1000 / (last_ms - first_ms), 6),
            "StartTime": first_ms / 1000,
            "Columns": list(columns.values()),
            "TaskName": task_label(data),
            "GazeSource": source,
            **{new: descriptions[old] for old, new in columns.items()},
        }
        write_tsv(stem.with_name(f"{name}_physio.tsv.gz"), regular)
        write_json(
            stem.with_name(f"{name}_physio.json"), sidecar | ({} if source == "mouse" else _eye(data, eye))
        )
        if source != "mouse" and eye == next(iter(eyes)):
            _write_fixations(stem.with_name(f"{name}_physioevents"), data, tables["fixations"])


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


def _pupil(stored_unit: str) -> dict[str, str]:
    """From a unit such as "mm" or "arbitrary area". A length is a diameter."""
    unit, _, measure = stored_unit.partition(" ")
    unit = "pixel" if unit == "px" else unit
    measure = measure or ("size" if unit == "arbitrary" else "diameter")
    squared = measure == "area" and unit != "arbitrary" and not unit.endswith("2")
    return {"Description": f"The pupil's {measure}", "Units": unit + "^2" * squared}


def _eye(data: BlockData, eye: str) -> dict[str, Any]:
    return {
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "SampleCoordinateSystem": "gaze-on-screen",
        "CalibrationCount": len(data.session_data.record.named("calibration")),
    }


def _write_fixations(stem: Path, data: BlockData, table: TableDefinition) -> None:
    fixations = table.rows_of(data.session_data, data.block.name)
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
        "Description": f"Fixations in the gaze of all recorded eyes together. {METHOD}",
        "TaskName": task_label(data),
        "OnsetSource": "timestamp",
        "onset": {"Description": "The timestamp of the first sample", "Units": "ms"},
        "duration": {"Description": "From the first sample to the last", "Units": "s"},
        **described(column for column in table.columns if column.name in _FIXATION_COLUMNS),
    }
    write_tsv(stem.with_suffix(".tsv.gz"), pa.table(rows))
    write_json(stem.with_suffix(".json"), sidecar)
