"""Gathers the samples of a gaze file in little memory, checks their time and combines their eyes."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from analysis.gaze.tracking import Floats, is_tracked
from experiment_protocols.equipment.gaze import SAMPLE, Samples, blank_samples, combine_eyes
from experiment_protocols.errors import PlaylabError

LATEST_MS = 1e13  # well past the milliseconds since 1970
POINT_FIELDS = ("time_ms", "x_px", "y_px", "pupil")
CHUNK_SAMPLES = 2**15


def eye_fields(
    prefix: str, position: tuple[Floats, Floats] | None, pupil: Floats | None
) -> dict[str, Floats]:
    """The fields of one eye, such as `left_x_px` for the prefix `left_`, with NaN for each code of loss."""
    fields = {}
    if position is not None:
        tracked = is_tracked(*position)
        fields[f"{prefix}x_px"], fields[f"{prefix}y_px"] = np.where(tracked, position, np.nan)
    if pupil is not None:
        fields[f"{prefix}pupil"] = np.where((pupil > 0) & (pupil < np.finfo(np.float32).max), pupil, np.nan)
    return fields


class SampleBuffer:
    """Samples with only the fields that their file has: with all of them they could outgrow its text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._dtype = _dtype(POINT_FIELDS)
        # A bytearray grows in place, whereas joining arrays at the end would hold every sample twice.
        self._samples, self._lines = bytearray(), bytearray()

    @property
    def samples(self) -> Samples:
        """A view of all so far. None can be added while it is kept."""
        return np.frombuffer(self._samples, self._dtype)

    def add(self, fields: Mapping[str, Floats], lines: np.ndarray) -> None:
        """Appends samples, given by their fields and the lines that they came from."""
        if (dtype := _dtype([*fields, *(self._dtype.names or ())])) != self._dtype:
            wider = bytearray(len(self.samples) * dtype.itemsize)
            _fill(np.frombuffer(wider, dtype), {name: self.samples[name] for name in self._dtype.names or ()})
            self._samples, self._dtype = wider, dtype
        self._samples += _fill(np.empty(len(lines), dtype), fields).tobytes()
        self._lines += lines.astype(np.uint32).tobytes()

    def check_time(self) -> None:
        """Refuses time that is missing or does not rise."""
        time, lines = self.samples["time_ms"], np.frombuffer(self._lines, np.uint32)
        if len(bad := np.flatnonzero(~((time > -LATEST_MS) & (time < LATEST_MS)))):
            raise PlaylabError(
                f"{self.path}, line {lines[bad[0]]}: the time is missing, or too large for its unit. "
                "Correct it, or remove the row."
            )
        if (falls := time[1:] <= time[:-1]).any():
            row = falls.argmax() + 1
            before, after = time[row - 1 : row + 1]
            raise PlaylabError(
                f"{self.path}, line {lines[row]}: the time goes from {before:.15g} to {after:.15g} ms, "
                "but must rise. Keep one recording in a file, in order and with no row repeated."
            )

    def combine_eyes(self, has_point: bool = False) -> None:
        """Fills the gaze point and the pupil from the eyes. The time must be checked first.

        A point that the file gave stands, except where one of two eyes is lost, which makes it jump.
        """
        samples, names, earlier = self.samples, self._dtype.names or (), None
        if names == POINT_FIELDS:
            return
        has_both = {"left_x_px", "right_x_px"}.issubset(names)
        for start in range(0, len(samples), CHUNK_SAMPLES):
            chunk = samples[start : start + CHUNK_SAMPLES]
            full = _fill(blank_samples(len(chunk)), {name: chunk[name] for name in names})
            earlier = combine_eyes(full, earlier)
            one_lost = has_both & (np.isnan(full["left_x_px"]) != np.isnan(full["right_x_px"]))
            replaced = (one_lost & ~np.isnan(chunk["x_px"])) | (not has_point)
            for name in ("x_px", "y_px"):
                np.copyto(chunk[name], full[name], where=replaced)
            chunk["pupil"] = full["pupil"]


def _dtype(names: Iterable[str]) -> np.dtype:
    wanted = set(names)
    return np.dtype([(name, SAMPLE[name]) for name in SAMPLE.names or () if name in wanted])


def _fill(samples: Samples, fields: Mapping[str, np.ndarray]) -> Samples:
    for name in samples.dtype.names or ():
        samples[name] = fields.get(name, np.nan)
    return samples
