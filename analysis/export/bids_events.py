"""A block's trials as BIDS events."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from analysis.export.bids_files import described, write_json, write_tsv
from analysis.export.text import TEXT
from analysis.tables.definition import PARTICIPANT, Column, TableDefinition
from analysis.tables.session_data import BlockData

_SCREEN = Column("screen", "text", "The screen that appeared, on the session's clock")
_SCREENS = TableDefinition("screens", "", (PARTICIPANT, _SCREEN), lambda _: None)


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


def ensure_events(stem: Path, data: BlockData) -> None:
    """Gaze needs events on its clock. A block without trials gets the screens that it showed."""
    table, about = (stem.with_name(f"{stem.name}_events.{suffix}") for suffix in ("tsv", "json"))
    if table.exists():
        return
    screens = data.record.named("screen")
    onset_ms = np.array([event.time_ms for event in screens], float)
    rows = {
        "onset": seconds(pa.chunked_array([onset_ms])),
        "duration": seconds(pa.chunked_array([np.diff(onset_ms, append=np.nan)])),
        _SCREEN.name: pa.array([event.data["name"] for event in screens], TEXT),
    }
    write_tsv(table, pa.table(rows))
    of_runs = json.loads(about.read_text("utf-8")) if about.exists() else {}
    write_json(about, of_runs | sidecar(data, _SCREENS))


def as_events(rows: pa.Table, times: dict[str, pa.Array]) -> pa.Table:
    return pa.table(times | {name: rows[name] for name in rows.column_names[1:] if name not in times})


def seconds(time_ms: pa.ChunkedArray) -> pa.Array:
    return pa.array((time_ms.to_numpy() / 1000).round(6), from_pandas=True)


def sidecar(data: BlockData, table: TableDefinition) -> dict[str, Any]:
    content = {"TaskName": task_label(data), "TaskDescription": data.block.rules.description}
    screen: dict[str, Any] = {}
    if geometry := data.session.geometry:
        screen["StimulusPresentation"] = {
            "SoftwareName": "Playlab",
            "ScreenDistance": round(geometry.distance_cm / 100, 5),
            "ScreenOrigin": ["top", "left"],
            "ScreenResolution": [geometry.width_px, geometry.height_px],
            "ScreenSize": [round(geometry.width_cm / 100, 5), round(geometry.height_cm / 100, 5)],
        }
        if refresh_hz := data.session_data.refresh_hz:
            screen["StimulusPresentation"]["ScreenRefreshRate"] = round(refresh_hz, 2)
    return {**content, **described(table.columns[1:]), **screen}
