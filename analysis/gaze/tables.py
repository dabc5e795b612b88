"""Writes gaze tables and fixation tables as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from experiment_protocols.equipment.gaze import EYES, Samples
from experiment_protocols.files.atomic import atomic_write

CHUNK_ROWS = 2**16


def write_gaze_table(path: Path, samples: Samples) -> None:
    """The gaze point and the pupil, and then each of an eye's columns that holds a value."""
    of_eyes = [name for name in samples.dtype.names or () if name.startswith(tuple(EYES))]
    filled = [name for name in of_eyes if not np.isnan(samples[name]).all()]
    _write(path, samples, ("time_ms", "x_px", "y_px", "pupil", *filled))


def write_fixation_table(path: Path, fixations: NDArray[np.void]) -> None:
    """Positions are rounded to a hundredth of a pixel."""
    rounded = fixations.copy()
    for name in ("x_px", "y_px"):
        rounded[name] = rounded[name].round(2)
    _write(path, rounded, ("onset_ms", "offset_ms", "x_px", "y_px"))


def _write(path: Path, rows: NDArray[np.void], names: Sequence[str]) -> None:
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.write(",".join(names).encode("ascii") + b"\n")
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows[start : start + CHUNK_ROWS]
            table = pa.table({name: pa.array(chunk[name], mask=np.isnan(chunk[name])) for name in names})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
