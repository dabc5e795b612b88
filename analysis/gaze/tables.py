"""Writes gaze tables and fixation tables as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.files.atomic import atomic_write


def write_gaze_table(path: Path, samples: Samples) -> None:
    _write(path, samples, ("time_ms", "x_px", "y_px", "pupil"))


def write_fixation_table(path: Path, fixations: NDArray[np.void]) -> None:
    rounded = fixations.copy()
    for name in ("x_px", "y_px"):
        rounded[name] = rounded[name].round(2)
    _write(path, rounded, ("onset_ms", "offset_ms", "x_px", "y_px"))


def _write(path: Path, rows: NDArray[np.void], names: Sequence[str]) -> None:
    table = pa.table({name: pa.array(rows[name], mask=np.isnan(rows[name])) for name in names})
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.write(",".join(names).encode("ascii") + b"\n")
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
