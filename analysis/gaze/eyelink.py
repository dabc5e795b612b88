"""Reads the ASC text that SR Research's edf2asc writes."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analysis.compute.progress import progress
from analysis.gaze.eyes import Eye, mean_of_eyes
from analysis.gaze.tracking import Floats
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.errors import PlaylabError

# A preamble, a message or a block; or a bare sample with its warning flags, as `edf2asc -s` leaves.
SIGNATURE = re.compile(
    r"^(\*\* CONVERTED FROM|(MSG|START)[ \t]+\d|\d[-\d.\t ]+[\t ][.A-Z]{3}([.A-Z]{2})?\s)", re.MULTILINE
)
SETTING = r"^(START\s|END\s|SAMPLES\s|MSG\s.*GAZE_COORDS)"
SAMPLE_START = r"^[0-9]"
NUMBER = r"-?\d{1,12}(?:\.\d+)?"
CHUNK_CHARACTERS = 2**22
LineNumbers = NDArray[np.int64]


def read_eyelink(path: Path, text: str) -> tuple[Samples, LineNumbers]:
    """Every sample of every recording block, and the line that each came from."""
    reader = _Reader(path, in_block=not (text.startswith("START") or "\nSTART" in text))
    lines_above = 0
    for chunk in progress(_chunks(text), "Reading", len(text) // CHUNK_CHARACTERS + 1):
        lines = pc.split_pattern(pa.array([chunk], pa.large_string()), "\n").flatten()
        reader.read(lines, lines_above)
        lines_above += len(lines)
    if not reader.samples:
        raise PlaylabError(f"{path} is an EyeLink file without samples. Run edf2asc again, without -e.")
    samples = np.concatenate(reader.samples)
    _separate_doubled_stamps(samples["time_ms"])
    return samples, np.concatenate(reader.line_numbers)


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while (end := text.find("\n", start + CHUNK_CHARACTERS)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _separate_doubled_stamps(time: Floats) -> None:
    """At 2 kHz edf2asc writes each whole millisecond twice. A block may open on the second half of one."""
    steps = np.concatenate([[np.inf], np.diff(time), [np.inf, np.inf]])
    second = steps[:-2] == 0
    opens_late = (steps[:-2] > 1) & (steps[1:-1] == 1) & (steps[2:] == 0)
    time[(second | opens_late) & (time == np.floor(time))] += 0.5


class _Reader:
    """Follows the lines that change how later samples are read: eyes and coordinates differ by block."""

    def __init__(self, path: Path, in_block: bool) -> None:
        self.path = path
        self.in_block = in_block
        self.eye_count = 0
        self.left, self.top, self.downward = 0.0, 0.0, 1.0
        self.samples: list[Samples] = []
        self.line_numbers: list[LineNumbers] = []

    def read(self, lines: pa.Array, lines_above: int) -> None:
        is_sample = pc.match_substring_regex(lines, SAMPLE_START).to_numpy(zero_copy_only=False)
        others = np.flatnonzero(~is_sample)
        is_setting = pc.match_substring_regex(lines.take(others), SETTING).to_numpy(zero_copy_only=False)
        start = 0
        for end in [*others[is_setting], len(lines)]:
            rows = np.flatnonzero(is_sample[start:end]) + start
            if self.in_block and len(rows):
                self._add_samples(lines.take(rows), rows + lines_above + 1)
            if end < len(lines):
                self._apply_setting(lines[end].as_py(), lines_above + end + 1)
            start = end

    def _apply_setting(self, line: str, number: int) -> None:
        keyword, *words = line.split()
        if keyword == "MSG":
            if corners := re.search("GAZE_COORDS" + rf"[\s=,]+({NUMBER})" * 4, line):
                self.left, self.top, _, bottom = map(float, corners.groups())
                self.downward = 1.0 if bottom >= self.top else -1.0
            return
        self.in_block = keyword != "END"
        self.eye_count = ("LEFT" in words) + ("RIGHT" in words)
        if keyword == "SAMPLES" and "GAZE" not in words:
            raise self._error(number, "the samples are not screen positions. Run edf2asc again, with -sg.")

    def _add_samples(self, lines: pa.Array, numbers: LineNumbers) -> None:
        """Time, then x, y and pupil for each eye. Velocity, input and remote-mode columns all come later."""
        count = 1 + 3 * (self.eye_count or self._eyes_by_flags(lines[0].as_py(), numbers[0]))
        cells = pc.ascii_split_whitespace(lines, max_splits=count)
        try:
            time, *values = (_numbers(pc.list_element(cells, place)) for place in range(count))
            if not (time < 1e12).all():
                raise ValueError
        except ValueError:
            whole = pc.match_substring_regex(lines, rf"^{NUMBER}(\s+({NUMBER}|\.)){{{count - 1}}}(\s|$)")
            row = max(0, pc.index(whole, False).as_py())
            problem = f"the sample {lines[row].as_py()[:60]!r} is damaged. Remove it, or run edf2asc again."
            raise self._error(numbers[row], problem) from None
        samples = mean_of_eyes(time, [Eye(*values[place : place + 3]) for place in range(0, count - 1, 3)])
        samples["x_px"] -= self.left
        samples["y_px"] = (samples["y_px"] - self.top) * self.downward
        self.samples.append(samples)
        self.line_numbers.append(numbers)

    def _eyes_by_flags(self, line: str, number: int) -> int:
        flags = re.search(r"\s([.A-Z]{3}|[.A-Z]{5})(\s|$)", line)
        if not flags:
            raise self._error(number, "nothing says which eyes these are. Run edf2asc again, without -s.")
        return 1 if len(flags[1]) == 3 else 2

    def _error(self, line: int, problem: str) -> PlaylabError:
        return PlaylabError(f"{self.path}, line {line}: {problem}")


def _numbers(cells: pa.Array) -> Floats:
    present = pc.if_else(pc.equal(cells, "."), None, cells)
    return pc.cast(present, pa.float64()).to_numpy(zero_copy_only=False)
