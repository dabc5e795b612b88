"""Reads a gaze table or a vendor's file, known by its content and not by its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.gaze import eyelink
from analysis.gaze.eyes import Eye, mean_of_eyes
from analysis.gaze.tracking import Floats, usual_step_ms
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import InputTable
from experiment_protocols.files.tables import read_table
from experiment_protocols.files.text import open_bytes, read_text

MAX_MB = 1000
HEAD_BYTES = 2**16
LATEST_MS = 1e13  # well past the milliseconds since 1970
ScreenSize = tuple[float, float]


class EyeColumns(NamedTuple):
    x: str
    y: str
    validity: str | None
    pupil: str


@dataclass(frozen=True)
class Layout:
    name: str
    ms_per_unit: Mapping[str, float]  # the columns that may hold the time, the coarsest first
    eyes: tuple[EyeColumns, ...]
    valid_codes: tuple[int, ...] = ()
    fractions: bool = False
    clock_restarts: bool = False


GAZE_TABLE = Layout("gaze table", {"time_ms": 1}, (EyeColumns("x_px", "y_px", None, "pupil"),))
VENDOR_LAYOUTS = (
    Layout(
        "Gazepoint",
        {"TIME": 1000},
        (EyeColumns("BPOGX", "BPOGY", "BPOGV", "LPD"),),
        valid_codes=(1,),
        fractions=True,
        clock_restarts=True,
    ),
    Layout(
        "Tobii Studio",
        {"Timestamp": 1, "MicroSecondTimestamp": 0.001},
        tuple(
            EyeColumns(f"GazePointX{eye}", f"GazePointY{eye}", f"Validity{eye}", f"Pupil{eye}")
            for eye in ("Left", "Right")
        ),
        valid_codes=(0, 1),
    ),
    Layout(
        "Tobii SDK",
        {"Time": 0.001},
        tuple(
            EyeColumns(f"{eye}GazePos2dx", f"{eye}GazePos2dy", f"{eye}Validity", f"{eye}PupilDm")
            for eye in "LR"
        ),
        valid_codes=(0, 1),
        fractions=True,
    ),
)


def read_gaze(path: Path, screen_px: ScreenSize | None = None) -> Samples:
    """Pixels from the top left, on the file's own clock. The screen's size scales a file of fractions."""
    head = _head(path)
    if head.startswith("SR_RESEARCH"):
        raise PlaylabError(f"{path} is a binary EyeLink file. Turn it into ASC with SR Research's edf2asc.")
    if layout := _layout_named_in(head):
        samples, lines = _read_columns(path, layout, screen_px)
    elif eyelink.SIGNATURE.search(head):
        samples, lines = eyelink.read_eyelink(path, read_text(path, MAX_MB))
    else:
        vendors = ", ".join(layout.name for layout in VENDOR_LAYOUTS)
        seen = f"it begins {head.strip()[:60]!a}" if head.strip() else "it is empty"
        raise PlaylabError(
            f"{path} is in no gaze format that Playlab knows: {seen}.\n"
            f"Give a file from EyeLink (ASC), {vendors}, or a table with the columns time_ms, x_px, y_px."
        )
    _check_time(path, samples["time_ms"], lines)
    return samples


def _head(path: Path) -> str:
    """Enough of the start to tell the format. The names sought are ASCII, so the encoding does not matter."""
    with open_bytes(path) as file:
        return file.read(HEAD_BYTES).decode("ascii", "ignore").replace("\0", "").replace("\r", "\n")


def _layout_named_in(head: str) -> Layout | None:
    if head.startswith("PK\x03\x04"):
        return GAZE_TABLE  # a workbook
    letters = re.sub(r"[ _-]", "", re.sub(r"(?m)^MSG\s.*", "", head)).lower()
    for layout in (*VENDOR_LAYOUTS, GAZE_TABLE):
        if layout.eyes[0].x.replace("_", "").lower() in letters:
            return layout
    return None


def _read_columns(path: Path, layout: Layout, screen_px: ScreenSize | None) -> tuple[Samples, np.ndarray]:
    if layout.fractions and screen_px is None:
        raise PlaylabError(
            f"{path} ({layout.name}) gives gaze as fractions of the screen. "
            "Add the screen's size, such as --screen-px 1920x1080."
        )
    needed = [name for eye in layout.eyes for name in (eye.x, eye.y, eye.validity) if name]
    table = read_table(path, needed, [*layout.ms_per_unit, *(eye.pupil for eye in layout.eyes)], MAX_MB)
    time = _read_time(table, layout)
    eyes, is_sample = zip(*(_read_eye(table, layout, eye) for eye in layout.eyes), strict=True)
    samples, rows = mean_of_eyes(time, eyes), np.any(is_sample, axis=0)
    if not rows.any():
        raise PlaylabError(f"{path} holds events but no gaze samples. Export it again with the samples.")
    samples = samples[rows]
    if layout.fractions and screen_px:
        samples["x_px"] *= screen_px[0]
        samples["y_px"] *= screen_px[1]
    if layout.clock_restarts:
        _continue_clock(samples["time_ms"])
    return samples, table.lines[rows]


def _read_time(table: InputTable, layout: Layout) -> Floats:
    """In milliseconds, from the finest column that agrees with the coarsest."""
    clocks = [
        table.numbers(name).clip(-1e30, 1e30) * unit
        for name, unit in layout.ms_per_unit.items()
        if name in table
    ]
    if not clocks:
        raise PlaylabError(
            f"{table.path} has no column {' or '.join(layout.ms_per_unit)}. Add the samples' times."
        )
    time = clocks[0] if (np.abs(clocks[-1] - clocks[0]) > 1.5).any() else clocks[-1]
    return time if layout is GAZE_TABLE else time.round(4)


def _read_eye(table: InputTable, layout: Layout, columns: EyeColumns) -> tuple[Eye, np.ndarray]:
    """The eye, and which rows are samples: a row without a validity code is an event."""
    x, y = table.numbers(columns.x), table.numbers(columns.y)
    pupil = table.numbers(columns.pupil) if columns.pupil in table else np.full(len(table), np.nan)
    if columns.validity is None:
        return Eye(x, y, pupil), np.ones(len(table), bool)
    codes = table.numbers(columns.validity)
    invalid = ~np.isin(codes, layout.valid_codes)
    x[invalid] = pupil[invalid] = np.nan
    return Eye(x, y, pupil), ~np.isnan(codes)


def _continue_clock(time: Floats) -> None:
    """Where the clock falls back to near zero, as Gazepoint's does at a calibration, count on."""
    restarts = np.flatnonzero((time[1:] < time[:-1] - 1000) & (time[1:] < time[:-1] / 2))
    if len(restarts):
        lost = np.zeros(len(time))
        lost[restarts + 1] = time[restarts] + np.maximum(0, usual_step_ms(time) - time[restarts + 1])
        time += np.cumsum(lost)


def _check_time(path: Path, time: Floats, lines: np.ndarray) -> None:
    if len(bad := np.flatnonzero(~(np.abs(time) < LATEST_MS))):
        raise PlaylabError(
            f"{path}, line {lines[bad[0]]}: the time is missing, or too large to be in milliseconds. "
            "Correct it, or remove the row."
        )
    if len(bad := np.flatnonzero(np.diff(time) <= 0)):
        before, after = time[bad[0] : bad[0] + 2]
        raise PlaylabError(
            f"{path}, line {lines[bad[0] + 1]}: the time goes from {before:.15g} to {after:.15g} ms, "
            "but must rise. Keep one recording in a file, in order and with no row repeated."
        )
