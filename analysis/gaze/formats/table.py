"""Reads the samples of a gaze file with a header row, and checks that its values fit its format."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from analysis.compute.progress import progress
from analysis.gaze.formats import clocks
from analysis.gaze.formats.columns import EyeColumns, HeaderRow, TableFormat
from analysis.gaze.formats.known import TOBII_CODES
from analysis.gaze.formats.recording import SampleBuffer, eye_fields
from analysis.gaze.formats.units import ORIGINS, PixelScale, Screen
from analysis.gaze.tracking import Floats, is_tracked, usual_step_ms
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import InputTable
from experiment_protocols.files.header import Column, column_names
from experiment_protocols.files.tables import TableFile, name_lines

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 10, 10_000
FEWEST_TO_JUDGE = 10  # positions
PAIR = r"^[(\[]?\s*([^,;\s]+)[,;\s]+([^,;\s)\]]+)\s*[)\]]?$"
NAME_COLUMNS = "name its columns with --time, --x and --y, and give --time-unit, --position-unit and --origin"


class GazeTableReader:
    """Reads one file once. `where` keeps only the rows that have these values in these columns."""

    def __init__(
        self,
        file: TableFile,
        table_format: TableFormat,
        header: HeaderRow,
        screen: Screen,
        where: Mapping[str, str],
    ) -> None:
        self.file, self.format, self.where = file, table_format, where
        self.notes: list[str] = []
        self._source = f"{file.path} ({table_format.name})"
        self._columns: list[str] = list(where)
        self._header = header
        self._time, self._second_clock = map(self._first_of, (table_format.time, table_format.second_clock))
        self._marker = self._first_of(table_format.sample_rows)
        self._recording = {name: "" for name in map(self._find, table_format.recording) if name}
        self._eyes = self._find_eyes()
        if not self._time:
            raise self._lacks(tuple(table_format.time))
        if table_format.unit is None:
            raise PlaylabError(
                f"{self._source} has positions in the units of its window, and does not say which. "
                "Add --position-unit with px, norm, height, cm or deg."
            )
        self._to_pixels = PixelScale(self._source, table_format.unit, table_format.origin, screen)
        self._counts: Counter[str] = Counter()

    def read(self) -> Samples:
        """The samples, in pixels from the top left."""
        assert self._time
        buffer, second_clock = SampleBuffer(self.file.path), bytearray()
        unwanted, events = bytearray(), bytearray()
        for table in progress(self.file.parts(self._columns), "Reading"):
            table = _keep(table, self._is_wanted(table), unwanted)
            table = _keep(table, self._is_sample(table), events)
            if len(table):
                self._check_one_recording(table)
                fields = self._fields(table)
                buffer.add({"time_ms": self._numbers(table, self._time[0]), **fields}, table.lines)
                if self._second_clock:
                    second_clock += self._numbers(table, self._second_clock[0]).tobytes()
        for lines, reason in ((unwanted, "by --where"), (events, "as events or messages")):
            if lines:
                self.notes.append(f"Left out {reason}: {name_lines(np.frombuffer(lines, np.uint32))}.")
        samples = buffer.samples
        if not len(samples):
            if unwanted and not events:
                raise PlaylabError(f"{self.file.path} has no row that --where asks for. Check the values.")
            raise PlaylabError(
                f"{self._source} holds events but no gaze samples. Export it with the samples."
            )
        self._check_positions()
        self._set_time(samples["time_ms"], np.frombuffer(second_clock))
        buffer.check_time()
        self._check_rate(samples["time_ms"])
        has_point = "" in self._eyes and bool(self._eyes[""].x)
        if not (self.format.keep_point and has_point):
            buffer.combine_eyes(has_point)
        return samples

    def _find(self, column: Column) -> str:
        """The column's name in the file, from now on among those that are read. Empty if it is absent."""
        if (name := self._header.find(column)) and name not in self._columns:
            self._columns.append(name)
        return name or ""

    def _first_of(self, columns: Mapping[str, object]) -> tuple[str, str] | None:
        """The first that the file has, by its name there and in the format."""
        return next(((found, name) for name in columns if (found := self._find(name))), None)

    def _find_eyes(self) -> dict[str, EyeColumns]:
        """Each eye's columns as the file names them, by the prefix of its fields."""
        eyes = {"left_": self.format.left, "right_": self.format.right, "": self.format.point}
        has_eyes = self._header.has(self.format.left.x, self.format.right.x)
        # Tobii's own point may be smoothed, or filled in where both eyes are lost.
        if has_eyes and not (self.format.keep_point or self.format.point.validity):
            del eyes[""]
        found = {prefix: EyeColumns(*map(self._find, eye)) for prefix, eye in eyes.items()}
        for prefix, eye in found.items():
            if bool(eye.x) != bool(eye.y):
                raise self._lacks(eyes[prefix].y if eye.x else eyes[prefix].x)
            if eye.x and not eye.validity and self.format.needs_validity:
                if not (prefix and self._header.has(self.format.point.x)):
                    raise self._lacks(eyes[prefix].validity)
                found[prefix] = eye._replace(x="", y="")
        if not any(eye.x for eye in found.values()):
            raise self._lacks(self.format.point.x or self.format.left.x)
        return found

    def _lacks(self, column: Column) -> PlaylabError:
        return PlaylabError(
            f"{self._source} has no column {column_names(column)[0]}. Export it again with that column. "
            f"If it is another format, {NAME_COLUMNS}."
        )

    def _misfit(self, problem: str, place: str = "") -> PlaylabError:
        remedy = f"Check where it came from, then {NAME_COLUMNS}"
        if not self.format.from_tracker:
            remedy = "Check --time-unit, --position-unit, --origin and --valid-code against the file"
        return PlaylabError(f"{self.file.path}{place} does not fit {self.format.name}: {problem}. {remedy}.")

    def _numbers(self, table: InputTable, column: Column) -> Floats:
        return table.numbers(str(column), thousands=not self.format.from_tracker).clip(-1e30, 1e30)

    def _is_wanted(self, table: InputTable) -> np.ndarray:
        wanted = np.ones(len(table), bool)
        for column, value in self.where.items():
            wanted &= np.asarray(pc.equal(table.cells[column], value))
        return wanted

    def _is_sample(self, table: InputTable) -> np.ndarray:
        """An event's row has no validity code, or is marked in a column of its own."""
        coded = [np.asarray(pc.not_equal(table.cells[name], "")) for name in self._validity_columns()]
        is_sample = np.any(coded, axis=0) if coded and self.format.from_tracker else np.ones(len(table), bool)
        if self._marker:
            pattern = f"(?i)^({self.format.sample_rows[self._marker[1]]})$"
            is_sample &= np.asarray(pc.match_substring_regex(table.cells[self._marker[0]], pattern))
        return is_sample

    def _validity_columns(self) -> list[str]:
        return [str(eye.validity) for eye in self._eyes.values() if eye.validity]

    def _check_one_recording(self, table: InputTable) -> None:
        for column in self._recording:
            cells = table.cells[column]
            first = self._recording[column] = self._recording[column] or cells[0].as_py()
            if first and (others := set(cells.unique().to_pylist()) - {first, ""}):
                raise PlaylabError(
                    f"{self.file.path} holds several recordings, such as {first!r} and {min(others)!r}. "
                    f'Export each to a file of its own, or choose one with --where "{column}={first}".'
                )

    def _fields(self, table: InputTable) -> dict[str, Floats]:
        codes = {name: self._codes(table, name) for name in self._validity_columns()}
        if self.format.codes == TOBII_CODES and len(codes) == 2:
            # Among Tobii's codes, 1 is for an eye that was found alone.
            for row in np.flatnonzero(np.all([each == 1 for each in codes.values()], axis=0))[:1]:
                problem = "both eyes have the validity 1, as in logs where 1 is valid and 0 is lost"
                raise self._misfit(problem, f", line {table.lines[row]},")
        valid = {name: np.isin(each, self.format.codes.valid) for name, each in codes.items()}
        any_valid = np.any(list(valid.values()), axis=0) if valid else np.ones(len(table), bool)
        fields: dict[str, Floats] = {}
        for prefix, eye in self._eyes.items():
            eye_valid, pupil = valid.get(str(eye.validity), any_valid), None
            if eye.pupil:
                pupil_valid = eye_valid
                if eye.pupil_validity:
                    pupil_valid = np.isin(
                        self._codes(table, str(eye.pupil_validity)), self.format.codes.valid
                    )
                pupil = np.where(pupil_valid, self._numbers(table, eye.pupil), np.nan)
            fields |= eye_fields(prefix, self._position(table, eye, eye_valid) if eye.x else None, pupil)
        return fields

    def _codes(self, table: InputTable, column: str) -> Floats:
        valid, lost = self.format.codes
        cells = pc.utf8_lower(table.cells[column])
        for word, code in (("valid", valid[0]), ("invalid", lost[0] if lost else "")):
            cells = pc.if_else(pc.equal(cells, word), str(code), cells)
        codes = replace(table, cells={column: cells}).numbers(column, thousands=False)
        for row in np.flatnonzero(~(np.isin(codes, valid + lost) | np.isnan(codes)))[: len(lost)]:
            known = ", ".join(map(str, sorted(valid + lost)))
            problem = f"{column} is {codes[row]:g}, but the format's codes are {known}"
            raise self._misfit(problem, f", line {table.lines[row]},")
        return codes

    def _position(self, table: InputTable, eye: EyeColumns, valid: np.ndarray) -> tuple[Floats, Floats]:
        """In pixels, and NaN where the eye is lost. It also counts what `_check_positions` judges."""
        if eye.x == eye.y:
            halves = (
                pc.replace_substring_regex(table.cells[str(eye.x)], PAIR, half) for half in (r"\1", r"\2")
            )
            x, y = (self._numbers(replace(table, cells={str(eye.x): half}), eye.x) for half in halves)
        else:
            x, y = self._numbers(table, eye.x), self._numbers(table, eye.y)
        real = np.isfinite(x + y) & (x != self.format.lost_value) & (y != self.format.lost_value)
        if not ORIGINS[self.format.origin][0]:  # from the centre, these are places like any other
            real &= is_tracked(x, y) & ((x != -1) | (y != -1))
        x_px, y_px = self._to_pixels(np.where(real & valid, x, np.nan), y)
        width, height = self._to_pixels.size
        self._counts.update(
            real=real.sum(),
            valid=(valid := real & valid).sum(),
            tiny=(valid & (np.abs(x) < 1) & (np.abs(y) < 1)).sum(),
            negative=(valid & ((x < 0) | (y < 0))).sum(),
            far=(valid & ((np.abs(x_px - width / 2) > width) | (np.abs(y_px - height / 2) > height))).sum(),
        )
        return x_px, y_px

    def _check_positions(self) -> None:
        counts, in_pixels = self._counts, self.format.unit == "px"
        if counts["real"] >= FEWEST_TO_JUDGE and not counts["valid"]:
            raise self._misfit("it has positions, but its validity codes call every one of them lost")
        if counts["valid"] < FEWEST_TO_JUDGE:
            return
        most = {kind for kind, count in counts.items() if count > counts["valid"] / 2}
        if in_pixels and "tiny" in most:
            raise self._misfit("most positions lie between -1 and 1, so they are not pixels")
        if not in_pixels and "far" in most:
            raise self._misfit(f"in the unit `{self.format.unit}`, most positions lie far off the screen")
        if self.format.check_origin and "negative" in most:
            raise self._misfit("most positions are negative, so the origin is not at the screen's top left")

    def _set_time(self, time: Floats, second_clock: Floats) -> None:
        assert self._time
        clocks.apply_unit(time, self.format.time[self._time[1]])
        if self._second_clock:
            clocks.apply_unit(second_clock, self.format.second_clock[self._second_clock[1]])
            clocks.use_second_clock(time, second_clock, self.format.clock_restarts)
        if self.format.clock_restarts and (count := clocks.continue_clock(time)):
            self.notes.append(
                f"Restarts of the clock: {count}. After each, time counts on from the last sample."
            )

    def _check_rate(self, time: Floats) -> None:
        if self.format.check_rate and len(time) > 2:
            rate_hz = 1000 / usual_step_ms(time)
            if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
                raise self._misfit(
                    f"it has {rate_hz:,.3g} rows a second, so its time has another unit, or its rows are "
                    "fixations and not samples"
                )


def _keep(table: InputTable, kept: np.ndarray, left_out: bytearray) -> InputTable:
    """The kept rows. The lines of the others are added to `left_out`."""
    left_out += table.lines[~kept].astype(np.uint32).tobytes()
    return table if kept.all() else table.take(np.flatnonzero(kept))
