"""The one reader for tables that users bring: CSV, TSV and their kin, gzipped or not, and Excel workbooks."""

import csv
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import python_calamine

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import Table
from experiment_protocols.files.text import MEGABYTE, decode, read_bytes, too_large

LINES_PER_MB = 50_000
HEADER_SEARCH_LINES = 200
MAX_COLUMNS = 5_000
MAX_WORKBOOK_CELLS = 10_000_000
SEPARATORS = "\t;,| "
PADDING = " \t\n\0\xa0\u202f\u3000\u200b\ufeff"
FOOTER = re.compile(r"(grand total|totals?|sum|mean|average|median|sd|min|max):?|```", re.IGNORECASE)
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Column = str | tuple[str, ...]
"""A column's name, or its name followed by the other names it may go by."""
NumberedRows = Iterable[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class _Header:
    line: int
    cells: Sequence[str]
    places: dict[str, int]

    @property
    def gathered(self) -> list[int]:
        """The wanted columns, after the first one, which shows whether a row is a footer."""
        return [0, *self.places.values()]


def read_table(
    path: Path | str, columns: Sequence[Column], optional: Sequence[Column] = (), max_mb: int = 50
) -> Table:
    """The named columns, as text. Names match whatever their letter case, spaces, hyphens and underscores."""
    path = Path(path)
    data = read_bytes(path, max_mb)
    try:
        if data.startswith(WORKBOOK_SIGNATURES):
            _check_workbook_size(path, data, max_mb)
            return _read_workbook(path, data, columns, optional)
        text = decode(path, data)
        _check_lines(path, text, max_mb)
        return _read_delimited(path, text, columns, optional)
    except (csv.Error, zipfile.BadZipFile, zlib.error, python_calamine.CalamineError) as error:
        raise PlaylabError(f"{path} is not a readable table ({error}). Save it again as CSV.") from None


def _check_lines(path: Path, text: str, max_mb: int) -> None:
    if text.count("\n") > max_mb * LINES_PER_MB:
        raise too_large(path, f"{max_mb * LINES_PER_MB:,} lines")
    if any(text.find("\n", end - MEGABYTE, end) < 0 for end in range(MEGABYTE, len(text), MEGABYTE)):
        raise too_large(path, "1 MB in a line")


def _check_workbook_size(path: Path, data: bytes, max_mb: int) -> None:
    """A small archive can unpack to a huge sheet, and one stray far cell makes the reader fill the gap."""
    if not data.startswith(WORKBOOK_SIGNATURES[0]):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > 4 * max_mb * MEGABYTE:
        raise too_large(path, f"{4 * max_mb} MB once unpacked")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            filled = re.findall(rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>', archive.read(name))
            widths = (
                sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
                for letters in {letters for letters, _ in filled}
            )
            if filled and max(widths) * max(int(row) for _, row in filled) > MAX_WORKBOOK_CELLS:
                raise too_large(path, f"{MAX_WORKBOOK_CELLS:,} cells in a sheet")


def _read_workbook(path: Path, data: bytes, columns: Sequence[Column], optional: Sequence[Column]) -> Table:
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {
        name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=False)) for name in book.sheet_names
    }
    tops = {name: rows[:HEADER_SEARCH_LINES] for name, rows in sheets.items()}
    headers = _find_headers(path, tops, columns, optional)
    if len(headers) > 1:
        raise PlaylabError(
            f"{path} has the table on several sheets ({', '.join(headers)}). Keep one, or save one as CSV."
        )
    [(name, header)] = headers.items()
    return _table(path, header, "", *_gather(path, header, sheets[name][header.line :]))


def _sheet_rows(sheet: python_calamine.CalamineSheet) -> list[tuple[int, list[str]]]:
    rows = sheet.to_python(skip_empty_area=False)
    return [(line, [_cell_text(cell) for cell in row]) for line, row in enumerate(rows, 1)]


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def _read_delimited(path: Path, text: str, columns: Sequence[Column], optional: Sequence[Column]) -> Table:
    top = text[:MEGABYTE].split("\n", HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES]
    # Line by line, so that a stray quote in a title cannot swallow the header.
    tops = {
        separator: [(number, _split(line, separator)) for number, line in enumerate(top, 1)]
        for separator in SEPARATORS
    }
    headers = _find_headers(path, tops, columns, optional)
    separator, header = min(headers.items(), key=lambda found: (len(found[1].cells) == 1, found[0] == " "))
    body = text[sum(len(line) + 1 for line in top[: header.line]) :]
    gathered = _gather_regular(header, body, separator) or _gather(
        path, header, _numbered_rows(path, body, separator, header.line)
    )
    return _table(path, header, separator, *gathered)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])


def _numbered_rows(
    path: Path, body: str, separator: str, lines_above: int
) -> Iterator[tuple[int, list[str]]]:
    # The reader ends an open quote silently at the end of the text, so a marker after the text shows one.
    lines = itertools.chain(io.StringIO(body), ["\0"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = lines_above + 1
    for row in reader:
        if row == ["\0"]:
            return
        if row and row[-1].endswith("\0"):
            raise PlaylabError(f"{path}, line {line}: a quotation mark is never closed. Close or remove it.")
        yield line, row
        line = lines_above + reader.line_num + 1


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b\"'#]+", "", name).casefold()


def _names(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _find_headers(
    path: Path,
    tops: dict[str, list[tuple[int, list[str]]]],
    columns: Sequence[Column],
    optional: Sequence[Column],
) -> dict[str, _Header]:
    """For each way of reading the file (a separator or a sheet), the first row that names every column."""
    headers = {}
    nearest: tuple[tuple[int, bool, int], list[str], list[Column]] = ((0, False, 0), [], list(columns))
    for way, rows in tops.items():
        for line, cells in rows:
            if len(cells) > MAX_COLUMNS:
                continue
            keys = set(map(_key, cells))
            absent = [column for column in columns if keys.isdisjoint(map(_key, _names(column)))]
            if not absent:
                headers[way] = _Header(line, cells, _places(path, cells, [*columns, *optional]))
                break
            filled = [cell.strip() for cell in cells if cell.strip()]
            score = (len(columns) - len(absent), way != " ", len(filled))
            if score > nearest[0]:
                nearest = (score, filled, absent)
    if headers:
        return headers
    if any(len(cells) > MAX_COLUMNS for way, rows in tops.items() if way != " " for _, cells in rows):
        raise too_large(path, f"{MAX_COLUMNS:,} columns")
    _, cells, absent = nearest
    wanted = ", ".join(repr(_names(column)[0]) for column in absent)
    seen = f"Its header seems to be: {', '.join(cells)[:200]}" if cells else "It is empty"
    raise PlaylabError(f"{path} has no column {wanted}. {seen}. Check the names in the header row.")


def _places(path: Path, cells: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    places = {}
    for column in columns:
        for name in _names(column):
            found = [place for place, cell in enumerate(cells) if cell.strip() == name] or [
                place for place, cell in enumerate(cells) if _key(cell) == _key(name)
            ]
            if len(found) > 1:
                raise PlaylabError(f"{path} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                places[_names(column)[0]] = found[0]
                break
    return places


def _gather_regular(header: _Header, body: str, separator: str) -> tuple[list[pa.Array], np.ndarray] | None:
    """The fast way, for a body in which each line is one full row. Otherwise None."""
    if separator == " " or ('"' in body and (f'{separator} "' in body or body.count('"') % 2)):
        return None
    names = [str(place) for place in range(len(header.cells))]
    wanted = [names[place] for place in header.gathered]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                include_columns=list(set(wanted)), column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(parsed) != body.count("\n") + (not body.endswith("\n")) or not header.cells[-1].strip():
        return None
    return [parsed[name].combine_chunks() for name in wanted], np.arange(len(parsed)) + header.line + 1


def _gather(path: Path, header: _Header, rows: NumberedRows) -> tuple[list[pa.Array], np.ndarray]:
    width = max(place for place, cell in enumerate(header.cells) if cell.strip()) + 1
    columns: list[tuple[int, list[str]]] = [(place, []) for place in header.gathered]
    lines = []
    for line, row in rows:
        if not row or row[0].startswith("# "):
            continue
        if len(row) > len(header.cells) and any(cell.strip() for cell in row[width:]):
            raise PlaylabError(
                f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                "Put quotation marks around any value that holds the separator, or name every column."
            )
        lines.append(line)
        for place, cells in columns:
            cells.append(row[place] if place < len(row) else "")
    return [pa.array(cells, pa.string()) for _, cells in columns], np.array(lines, dtype=np.int64)


def _table(path: Path, header: _Header, separator: str, columns: list[pa.Array], lines: np.ndarray) -> Table:
    """Drops blank rows, closing rows of totals, and the repeated headers of files joined end to end."""
    first, *columns = [pc.utf8_trim(column, PADDING) for column in columns]
    titles = [header.cells[place].strip(PADDING) for place in header.places.values()]
    unwanted = _rows_equal(columns, [""] * len(columns)) | _rows_equal(columns, titles)
    for row in np.flatnonzero(~unwanted)[::-1]:
        if not FOOTER.fullmatch(first[row].as_py()) or pc.index(first, first[row]).as_py() < row:
            break
        unwanted[row] = True
    if unwanted.any():
        columns, lines = [column.filter(pa.array(~unwanted)) for column in columns], lines[~unwanted]
    if not len(lines):
        raise PlaylabError(f"{path} has a header but no rows. Check that it is the right file.")
    return Table(path, dict(zip(header.places, columns, strict=True)), lines, separator)


def _rows_equal(columns: list[pa.Array], cells: list[str]) -> np.ndarray:
    matches = (pc.equal(column, cell) for column, cell in zip(columns, cells, strict=True))
    return np.logical_and.reduce([match.to_numpy(zero_copy_only=False) for match in matches])
