"""The cells of a user's table: text as it was typed, and numbers on request."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from experiment_protocols.errors import PlaylabError

MISSING = (
    *("", ".", "-", "--", "–", "—", "?"),
    *("na", "n/a", "n.a.", "<na>", "#n/a", "nan", "-nan", "null", "#null!", r"\n", "none", "nil", "missing"),
)
_SPACE_IN_THOUSANDS = r"^[+-]?\d{1,3}([ \x{a0}\x{202f}\x{2009}'’]\d{3})+([.,]\d*)?$"


def _number(mark: str) -> str:
    other = "," if mark == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$"


def _first(flags: pa.Array) -> int | None:
    row = pc.index(flags, True).as_py()
    return None if row < 0 else row


def _plain(cells: pa.Array) -> pa.Array:
    """Lower-case cells with a plain minus sign and no spaces between thousands, null where missing."""
    cells = pc.utf8_lower(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    if _first(pc.match_substring_regex(cells, r"[^\d.,-]")) is None:
        return cells
    for typed, plain in (("^[−–]", "-"), ("^true$", "1"), ("^false$", "0")):
        cells = pc.replace_substring_regex(cells, typed, plain)
    spaced = pc.match_substring_regex(cells, _SPACE_IN_THOUSANDS)
    return pc.if_else(spaced, pc.replace_substring_regex(cells, r"[^\d.,-]", ""), cells)


def _only_readable_with(cells: pa.Array, mark: str) -> int | None:
    """The first row that is a number with this decimal mark, and none with the other."""
    if _first(pc.match_substring(cells, mark)) is None:
        return None
    other = "," if mark == "." else "."
    # Nearly always the top rows settle it.
    for part in (cells[:1000], cells):
        this, that = (pc.match_substring_regex(part, _number(each)) for each in (mark, other))
        if (row := _first(pc.and_not(this, that))) is not None:
            return row
    return None


def _may_be_grouped(cells: pa.Array) -> bool:
    """Whether cells such as `1,200` stand beside ones such as `950`, as a spreadsheet can leave them."""
    has_mark = any(_first(pc.match_substring(cells, mark)) is not None for mark in ".,")
    return has_mark and _first(pc.match_substring_regex(cells, r"^\d{3}$")) is not None


@dataclass(frozen=True)
class InputTable:
    """Columns of a table that a user brought, under the names that the caller asked for."""

    path: Path
    cells: dict[str, pa.Array]
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    separator: str
    """Empty for a workbook."""
    first_cells: pa.Array
    """The file's first column, whether or not it was asked for."""
    header: list[str]
    """Every column's name as the file has it. An unnamed first column is `row.names`, as in R."""
    left_out: list[str] = field(default_factory=list)
    """Sentences for the user: the rows and columns left out, and the encoding if it is not Unicode."""
    decimal_marks: set[str] = field(default_factory=set)
    """Those that the file's numbers have shown so far. The parts of one file share the set."""

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def take(self, rows: np.ndarray) -> "InputTable":
        """The table of these rows alone (counted from 0)."""
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[rows], first_cells=self.first_cells.take(rows))

    def error(self, row: int, message: str) -> PlaylabError:
        """An error that names the file and the line of a row (counted from 0)."""
        return PlaylabError(f"{self.path}, line {self.lines[row]}: {message}")

    def text(self, column: str, allow_missing: bool = True) -> list[str]:
        """The cells as typed, without the spaces around them. Only an empty cell is missing."""
        if not allow_missing and (row := _first(pc.equal(self.cells[column], ""))) is not None:
            raise self.error(row, f"{column} is empty. Fill it in, or remove the row.")
        return self.cells[column].to_pylist()

    def distinct_count(self, column: str) -> int:
        """For checking a limit before the cells become Python's strings."""
        return pc.sum(pc.not_equal(self.cells[column].unique(), "")).as_py()

    def numbers(self, column: str, allow_missing: bool = True, thousands: bool = True) -> np.ndarray:
        """Finite floats, with NaN where a cell is missing.

        Without `thousands`, the file's program never groups digits, so `1,234` alone is a fraction.
        """
        values = self._parse(column, thousands).to_numpy(zero_copy_only=False, writable=True)
        if np.isinf(values).any():
            raise self._bad_cell(column, int(np.isinf(values).argmax()), "which is not a finite number.")
        if not allow_missing and np.isnan(values).any():
            raise self.error(int(np.isnan(values).argmax()), f"{column} has no value. Fill in a number.")
        return values

    def _parse(self, column: str, thousands: bool) -> pa.Array:
        cells = self.cells[column]
        shown = {mark for mark in ".," if _only_readable_with(cells[:100], mark) is not None}
        self.decimal_marks.update(shown)
        thousands = thousands or (not shown and _may_be_grouped(cells))
        if not thousands or self.separator in (",", "") or self.decimal_marks == {"."}:
            with contextlib.suppress(pa.ArrowInvalid):
                pointed = cells if thousands else pc.replace_substring(cells, ",", ".")
                return pc.cast(pc.if_else(pc.equal(cells, ""), None, pointed), pa.float64())
        cells = _plain(cells)
        mark = self._decimal_mark(column, cells, thousands)
        if (row := _first(pc.invert(pc.match_substring_regex(cells, _number(mark))))) is not None:
            raise self._bad_cell(column, row, "which is not a number. Correct it, or leave the cell empty.")
        ungrouped = pc.replace_substring(cells, "," if mark == "." else ".", "")
        return pc.cast(pc.replace_substring(ungrouped, ",", "."), pa.float64())

    def _decimal_mark(self, column: str, cells: pa.Array, thousands: bool) -> str:
        """`1,234` and `1.234` can each be read two ways, so other cells must show which is meant."""
        point, comma = (_only_readable_with(cells, mark) for mark in ".,")
        if point is not None and comma is not None:
            earlier = self.cells[column][min(point, comma)].as_py()
            raise self._bad_cell(
                column, max(point, comma), f"but {earlier!r} above has another decimal mark. Use only one."
            )
        if point is not None or comma is not None:
            mark = "." if comma is None else ","
            self.decimal_marks.add(mark)
            return mark
        row = _first(pc.match_substring_regex(cells, r"^[+-]?[\d.,]+[.,]\d{3}$"))
        if row is None:
            return "."
        for grouping, mark in (",.", ".,"):
            if _first(pc.greater(pc.count_substring(cells, grouping), 1)) is not None:
                return mark
        others = [_plain(other) for name, other in self.cells.items() if name != column]
        marks = [
            mark
            for mark in ".,"
            if mark in self.decimal_marks
            or any(_only_readable_with(each, mark) is not None for each in others)
        ]
        typed = "," if _first(pc.match_substring(cells, ",")) is not None else "."
        if not thousands or marks == [typed] or (typed == "." and not marks and self.separator != ";"):
            return typed
        if typed == "." and self.separator in (",", ""):
            return typed
        value = cells[row].as_py()
        whole = value.replace(",", "").replace(".", "")
        raise self._bad_cell(
            column, row, f"which could be {whole} or a fraction. Write {whole}, or {value}0 for the fraction."
        )

    def _bad_cell(self, column: str, row: int, remark: str) -> PlaylabError:
        return self.error(row, f"{column} is {self.cells[column][row].as_py()[:40]!r}, {remark}")
