"""The one reader for tables that users bring: CSV, TSV and their kin, gzipped or not, and Excel workbooks."""

import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import MISSING, InputTable
from experiment_protocols.files.header import Column, column_places, find_headers
from experiment_protocols.files.summaries import closing_rows
from experiment_protocols.files.text import CODE_PAGES, TextFile, too_large
from experiment_protocols.files.workbooks import is_workbook, read_sheets

if TYPE_CHECKING:
    from _csv import Reader

LINES_PER_MB = 50_000
HEADER_SEARCH_LINES = 200
BATCH_CELLS = 60_000
MOST_NAMED = 100
SEPARATORS = "\t;,| "
PADDING = " \t\n\0\x1a\xa0\u202f\u3000\u200b\ufeff"
CODE_FENCE = "```"  # ends a table that was copied from a chat
ROW_NAMES = "row.names"  # what R calls that column

Rows = list[list[str]]
Batch = tuple[Rows, np.ndarray]
"""Rows, and the line on which each begins."""


def read_table(
    path: Path | str, columns: Sequence[Column], optional: Sequence[Column] = (), max_mb: int = 50
) -> InputTable:
    """The named columns, as text. The caller shows the user the result's `left_out`.

    Names match whatever their letter case, spaces, dots, hyphens and underscores.
    """
    file = TableFile(Path(path), max_mb)
    parts = list(file.parts(columns, optional))
    table = replace(
        parts[0],
        cells={name: pa.concat_arrays([part.cells[name] for part in parts]) for name in parts[0].cells},
        first_cells=pa.concat_arrays([part.first_cells for part in parts]),
        lines=np.concatenate([part.lines for part in parts]),
    )
    summaries, data = closing_rows(table, table.first_cells)
    for rows, remark in (
        (summaries, "Left out as a summary of the rows above"),
        (data, "Read as data, though named like a summary"),
    ):
        if rows:
            named = (f"line {table.lines[row]} ({table.first_cells[row]})" for row in rows)
            file.remarks.append(f"{remark}: {', '.join(named)}.")
    if summaries:
        table = table.take(np.arange(summaries[0]))
    return replace(table, left_out=file.left_out())


class TableFile:
    """A table that is read once, in parts, so that a large one is never held whole.

    `top_rows` holds its first rows under each separator, or on each sheet. `numbers_only` is `TextFile`'s.
    """

    def __init__(self, path: Path, max_mb: int, numbers_only: bool = False) -> None:
        self.path = path
        self.remarks: list[str] = []
        self._max_lines = max_mb * LINES_PER_MB
        self._lines_by_remark: dict[str, list[int]] = defaultdict(list)
        self._unused: list[str] = []
        self.text = None if is_workbook(path) else TextFile(path, max_mb, numbers_only)
        self._sheets = {} if self.text else read_sheets(path, max_mb)
        self.top_lines = list(itertools.islice(self._lines(), HEADER_SEARCH_LINES))
        self.top_rows = {name: rows[:HEADER_SEARCH_LINES] for name, rows in self._sheets.items()}
        if self.text:
            # Line by line, so that a stray quotation mark in a title cannot swallow the header.
            lines = [line[:-1][: csv.field_size_limit()] for line in self.top_lines]
            self.top_rows = {way: [next(_parse([line], way)) for line in lines] for way in SEPARATORS}
            if self.text.encoding in CODE_PAGES and not numbers_only:
                self.remarks.append(
                    f"The file is not in Unicode, and its encoding was taken to be "
                    f"{CODE_PAGES[self.text.encoding]}. If letters look wrong, save it as UTF-8."
                )

    def parts(self, columns: Sequence[Column], optional: Sequence[Column] = ()) -> Iterator[InputTable]:
        """The rows under the header, some thousands at a time."""
        way, index = self._find_header([column for column in columns if column != ROW_NAMES])
        header = [cell.strip(PADDING) for cell in self.top_rows[way][index]]
        self._note("Left out above the header", _filled(self.top_rows[way][:index], range(1, index + 1)))
        separator = way if self.text else ""
        batches = self._batches(way, index + 1, len(header))
        first: Batch = next(batches, ([], np.empty(0, np.int64)))
        if separator and _has_row_names(self.top_lines[index], header, first[0], separator):
            header.insert(0, ROW_NAMES)
        elif not header[0] and any(row and row[0] for row in first[0]):
            header[0] = ROW_NAMES
        places = column_places(self.path, header, [*columns, *optional])
        if ROW_NAMES in columns and ROW_NAMES not in places:
            raise PlaylabError(f"{self.path} has no row names. Name one of its columns: {_listing(header)}.")
        self._unused = [name for place, name in enumerate(header) if name and place not in places.values()]
        marks: set[str] = set()
        row_count = 0
        for rows, lines in itertools.chain([first], batches):
            first_cells, cells, kept = self._cells(rows, lines, header, places)
            part = InputTable(self.path, cells, lines, separator, first_cells, header, decimal_marks=marks)
            if kept.any():
                row_count += kept.sum()
                yield part if kept.all() else part.take(np.flatnonzero(kept))
        if not row_count:
            raise PlaylabError(f"{self.path} has a header but no rows. Check that it is the right file.")

    def left_out(self, columns: bool = True) -> list[str]:
        """Sentences for the user on all that the parts read so far did not hold."""
        rows = [f"{remark}: {name_lines(lines)}." for remark, lines in self._lines_by_remark.items() if lines]
        unused = [f"Columns not used: {_listing(self._unused)}."] if columns and self._unused else []
        return [*self.remarks, *rows, *unused]

    def _note(self, remark: str, lines: Iterable[int]) -> None:
        self._lines_by_remark[remark].extend(lines)

    def _lines(self) -> Iterator[str]:
        blocks = self.text.blocks() if self.text else ()
        return itertools.chain.from_iterable(io.StringIO(block.removesuffix("\n") + "\n") for block in blocks)

    def _find_header(self, columns: Sequence[Column]) -> tuple[str, int]:
        """The separator or the sheet, and the index of the header among its rows."""
        headers = find_headers(self.path, self.top_rows, columns)
        if self.text:
            way = min(headers, key=lambda way: (len(self.top_rows[way][headers[way]]) == 1, way == " "))
            return way, headers[way]
        if len(headers) > 1:
            raise PlaylabError(
                f"{self.path} has the table on several sheets ({', '.join(headers)}). "
                "Keep one, or save one as CSV."
            )
        if others := [name for name, rows in self._sheets.items() if rows and name not in headers]:
            self.remarks.append(f"Sheets not used: {_listing(others)}.")
        return headers.popitem()

    def _batches(self, way: str, lines_above: int, width: int) -> Iterator[Batch]:
        if not self.text:
            rows = self._sheets[way][lines_above:]
            yield rows, np.arange(len(rows)) + lines_above + 1
            return
        # The parser ends an open quotation silently at the end of the text. An empty last line shows one.
        reader = _parse(itertools.chain(itertools.islice(self._lines(), lines_above, None), ["\n"]), way)
        end = lines_above
        while True:
            rows = []
            try:
                rows.extend(itertools.islice(reader, BATCH_CELLS // width + 1))
            except csv.Error:
                problem = "a cell is too long, or a quotation mark is never closed. Close or remove it."
                raise self._error(end + 1 + sum(map(_line_count, rows)), problem) from None
            if not rows:
                return
            start, end = end, lines_above + reader.line_num
            if end > self._max_lines + 1:
                raise too_large(self.path, f"{self._max_lines:,} lines")
            lines = np.arange(len(rows)) + start + 1
            if end - start > len(rows):
                lines = self._lines_of_tall_rows(rows, start, end, way, width)
            yield rows, lines

    def _lines_of_tall_rows(self, rows: Rows, start: int, end: int, separator: str, width: int) -> np.ndarray:
        """Where each row begins, when quoted cells hold line breaks."""
        counts = np.array([_line_count(row) for row in rows])
        lines = start + 1 + np.cumsum(counts) - counts
        if counts.sum() > end - start:
            raise self._error(lines[-1], "a quotation mark is never closed. Close or remove it.")
        for row in np.flatnonzero(counts > 1):
            if any("\n" in cell and cell.count(separator) >= width - 1 for cell in rows[row]):
                swallowed = range(lines[row] + 1, lines[row] + counts[row])
                self._note("Read as part of the row above, because of a quotation mark", swallowed)
        return lines

    def _cells(
        self, rows: Rows, lines: np.ndarray, header: list[str], places: dict[str, int]
    ) -> tuple[pa.Array, dict[str, pa.Array], np.ndarray]:
        """The first column, the wanted ones, and which rows hold data."""
        widths = np.fromiter(map(len, rows), int, len(rows))
        for row in np.flatnonzero(widths < len(header)).tolist():
            rows[row] = rows[row] + [""] * (len(header) - len(rows[row]))
        columns = {
            place: pc.utf8_trim(pa.array(map(itemgetter(place), rows), pa.string(), size=len(rows)), PADDING)
            for place in {0, *places.values()}
        }
        marked = _flags(pc.or_(pc.starts_with(columns[0], "#"), pc.equal(columns[0], CODE_FENCE)))
        empty, repeats = np.ones(len(rows), bool), np.ones(len(rows), bool)
        for place in places.values() or [0]:
            empty &= _flags(pc.equal(columns[place], ""))
            if header[place] != ROW_NAMES:
                repeats &= _flags(pc.equal(columns[place], header[place]))
        repeats &= any(header[place] != ROW_NAMES for place in places.values())
        named = _named_width(header)

        comments = np.zeros(len(rows), bool)
        for row in np.flatnonzero(marked & ~repeats).tolist():
            marked[row] = rows[row][0].strip(PADDING).lower() not in MISSING
            fits = named <= widths[row] and not _has_text(rows[row][len(header) :])
            comments[row] = marked[row] and not (fits and _has_text(rows[row][1:]))
        for row in np.flatnonzero((widths > len(header)) & ~comments).tolist():
            if _has_text(rows[row][named:]):
                raise self._error(
                    lines[row],
                    f"{widths[row]} cells under a header of {named}. Put quotation marks around any value "
                    "that holds the separator, or name every column.",
                )
        kept = ~(comments | repeats | empty)
        self._note("Left out as comments", lines[comments].tolist())
        self._note("Left out as a repeat of the header", lines[repeats].tolist())
        self._note("Read as data, though beginning with #", lines[marked & kept].tolist())
        empty &= ~comments & (widths > 0)
        self._note(
            "Left out as empty in every column that is used",
            _filled(itertools.compress(rows, empty), lines[empty].tolist()),
        )
        for place in (place for place, name in enumerate(header) if not name):
            label = f"column {place + 1} (no name)"
            if label not in self._unused and _has_text(map(itemgetter(place), rows)):
                self._unused.append(label)
        return columns[0], {name: columns[place] for name, place in places.items()}, kept

    def _error(self, line: int, problem: str) -> PlaylabError:
        return PlaylabError(f"{self.path}, line {line}: {problem}")


def name_lines(lines: Sequence[int] | np.ndarray) -> str:
    """Rising line numbers as a user reads them, such as `lines 2-4, 9`."""
    breaks = np.flatnonzero(np.diff(lines) > 1)
    starts, ends = np.take(lines, np.append(0, breaks + 1)), np.take(lines, np.append(breaks, -1))
    runs = zip(starts[:MOST_NAMED], ends[:MOST_NAMED], strict=True)
    named = ", ".join(f"{start}" if start == end else f"{start}-{end}" for start, end in runs)
    more = np.sum(ends[MOST_NAMED:] - starts[MOST_NAMED:] + 1)
    return f"line{'s' * (len(lines) > 1)} {named}" + (f" and {more:,} more" if more else "")


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _parse(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _has_row_names(header_line: str, header: list[str], rows: Rows, separator: str) -> bool:
    """R's write.table begins each row with a name of its own, and gives that column no header."""
    if not any(len(row) > len(header) for row in rows):
        return False
    rows = [row for row in rows if _has_text(row) and not row[0].startswith("#")]
    named = _named_width(header)
    names = {row[0] for row in rows if row[0] and len(row) > len(header) and not _has_text(row[named + 1 :])}
    if not header[0] or len(names) < len(rows) or not _has_text(row[named] for row in rows):
        return False
    # Among commas, a decimal comma also makes one cell more.
    points = (re.fullmatch(r"-?\d+\.\d+", cell) for row in rows for cell in row)
    return separator != "," or header_line.startswith('"') or any(points)


def _named_width(header: list[str]) -> int:
    return max((place for place, name in enumerate(header) if name), default=0) + 1


def _line_count(row: list[str]) -> int:
    return "".join(row).count("\n") + 1


def _has_text(cells: Iterable[str]) -> bool:
    return bool("".join(cells).strip(PADDING))


def _filled(rows: Iterable[list[str]], lines: Iterable[int]) -> list[int]:
    return [line for row, line in zip(rows, lines, strict=True) if _has_text(row)]


def _flags(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False, writable=True)
