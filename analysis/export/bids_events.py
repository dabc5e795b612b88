"""A block's trials as BIDS events."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from analysis.export.bids_files import described, write_json, write_tsv
from analysis.tables.definition import TableDefinition
from analysis.tables.session_data import BlockData


def task_label(data: BlockData) -> str:
    """BIDS allows only letters and digits, so a capital stands for an underscore."""
    return re.sub(
        r"_+(.?)", lambda found: found[1].upper() if found[1].isalpha() else f"X{found[1]}", data.block.name
    )


def write_trials(stem: Path, data: BlockData, table: TableDefinition) -> None:
    trials = table.rows_of(data.session_data, data.block.name)
    if not len(trials):
        return
    shown_ms = pa.chunked_array([data.trials["end_ms"] - data.trials["onset_ms"]])
    times = {
        "onset": seconds(trials["onset_ms"]),
        "duration": seconds(shown_ms),
        "response_time": seconds(trials["rt_ms"]),
    }
    write_tsv(stem.with_name(f"{stem.name}_events.tsv"), as_events(trials, times))
    write_json(stem.with_name(f"{stem.name}_events.json"), sidecar(data, table))


def as_events(rows: pa.Table, times: dict[str, pa.Array]) -> pa.Table:
    return pa.table(times | {name: rows[name] for name in rows.column_names[1:] if name not in times})


def seconds(time_ms: pa.ChunkedArray) -> pa.Array:
    return pa.array((time_ms.to_numpy() / 1000).round(6), from_pandas=True)


def sidecar(data: BlockData, table: TableDefinition) -> dict[str, Any]:
    content = {"TaskName": task_label(data), "TaskDescription": data.block.rules.description}
    screen = {}
    if geometry := data.session.geometry:
        screen["StimulusPresentation"] = {
            "SoftwareName": "Playlab",
            "ScreenDistance": round(geometry.distance_cm / 100, 5),
            "ScreenOrigin": ["top", "left"],
            "ScreenResolution": [geometry.width_px, geometry.height_px],
            "ScreenSize": [round(geometry.width_cm / 100, 5), round(geometry.height_cm / 100, 5)],
        }
    return {**content, **described(table.columns[1:]), **screen}
