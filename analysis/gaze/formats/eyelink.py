"""Reads the ASC text that SR Research's edf2asc writes."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.compute.progress import progress
from analysis.gaze.formats.clocks import separate_doubled_stamps
from analysis.gaze.formats.recording import SampleBuffer, eye_fields
from analysis.gaze.tracking import Floats, is_tracked
from experiment_protocols.equipment.gaze import EYES, Samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.tables import name_lines
from experiment_protocols.files.text import TextFile

NUMBER = r"-?\d{1,12}(?:\.\d+)?"
FLAGS = r"[.I](?:[.C][.R]){1,2}"
# The preamble, the start of a block, one of the tracker's own messages, or a bare sample of `edf2asc -s`.
SIGNATURE = re.compile(
    r"^(\*\* CONVERTED FROM|START[ \t]+[\d.]+[ \t]+(LEFT|RIGHT)"
    r"|MSG[ \t]+[\d.]+ (!CAL|!MODE|RECCFG|GAZE_COORDS)"
    rf"|{NUMBER}([ \t]+({NUMBER}|\.)){{3,20}}[ \t]+{FLAGS}\s)",
    re.MULTILINE,
)
SIGNATURE_CHARACTERS = 2**16
SETTING = r"^(START\s|END\s|SAMPLES\s|MSG\s.*GAZE_COORDS)"
SAMPLE_START = r"^[0-9]"


def is_eyelink(text: TextFile) -> bool:
    """Judged by the start of the file."""
    return bool(SIGNATURE.search(next(text.blocks(), "")[:SIGNATURE_CHARACTERS]))


def read_eyelink(text: TextFile, note: Callable[[str], object]) -> Samples:
    """Every sample of every recording block. `note` is given sentences for the user."""
    reader = _Reader(text.path, in_block=not any("\nSTART" in f"\n{block}" for block in text.blocks()))
    lines_above = 0
    for block in progress(text.blocks(), "Reading"):
        lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
        reader.read(lines, lines_above)
        lines_above += len(lines)
    samples = reader.buffer.samples
    if not len(samples):
        raise PlaylabError(f"{text.path} is an EyeLink file without samples. Run edf2asc again, without -e.")
    separate_doubled_stamps(samples["time_ms"])
    reader.buffer.check_time()
    reader.buffer.combine_eyes()
    note("Read as EyeLink's ASC format.")
    if reader.outside_blocks:
        note(f"Left out, outside every recording block: {name_lines(np.concatenate(reader.outside_blocks))}.")
    return samples


class _Reader:
    """Follows the lines that change how later samples are read: eyes and coordinates differ by block."""

    def __init__(self, path: Path, in_block: bool) -> None:
        self.path = path
        self.in_block = in_block
        self.eyes: list[str] = []  # as the prefixes of their fields
        self.left, self.top, self.downward = 0.0, 0.0, 1.0
        self.buffer = SampleBuffer(path)
        self.outside_blocks: list[np.ndarray] = []

    def read(self, lines: pa.Array, lines_above: int) -> None:
        is_sample = pc.match_substring_regex(lines, SAMPLE_START).to_numpy(zero_copy_only=False)
        others = np.flatnonzero(~is_sample)
        is_setting = pc.match_substring_regex(lines.take(others), SETTING).to_numpy(zero_copy_only=False)
        start = 0
        for end in [*others[is_setting], len(lines)]:
            rows = np.flatnonzero(is_sample[start:end]) + start
            if self.in_block and len(rows):
                self._add_samples(lines.take(rows), rows + lines_above + 1)
            elif len(rows):
                self.outside_blocks.append(rows + lines_above + 1)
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
        self.eyes = [f"{eye}_" for eye in EYES if eye.upper() in words]
        if keyword == "SAMPLES" and "GAZE" not in words:
            raise self._error(number, "the samples are not screen positions. Run edf2asc again, with -sg.")

    def _add_samples(self, lines: pa.Array, numbers: np.ndarray) -> None:
        """Time, then x, y and pupil for each eye. Velocity, input and remote-mode columns all come later."""
        eyes = self.eyes or self._eyes_by_flags(lines[0].as_py(), numbers[0])
        count = 1 + 3 * len(eyes)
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
        fields = {"time_ms": time}
        for place, eye in enumerate(eyes):
            x, y, pupil = values[3 * place : 3 * place + 3]
            x = np.where(is_tracked(x, y), x, np.nan)
            fields |= eye_fields(eye, (x - self.left, (y - self.top) * self.downward), pupil)
        self.buffer.add(fields, numbers)

    def _eyes_by_flags(self, line: str, number: int) -> list[str]:
        """The flags tell one eye from two, but not which one it is."""
        flags = re.search(rf"\s({FLAGS})(\s|$)", line)
        if not flags:
            raise self._error(number, "nothing says which eyes these are. Run edf2asc again, without -s.")
        return [""] if len(flags[1]) == 3 else [f"{eye}_" for eye in EYES]

    def _error(self, line: int, problem: str) -> PlaylabError:
        return PlaylabError(f"{self.path}, line {line}: {problem}")


def _numbers(cells: pa.Array) -> Floats:
    present = pc.if_else(pc.equal(cells, "."), None, cells)
    return pc.cast(present, pa.float64()).to_numpy(zero_copy_only=False)
