"""An xlsx file of tables that arrive in batches.

rustpy-xlsxwriter writes it. XlsxWriter takes eight times as long, and rounds numbers to 16 digits.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Self

import pyarrow as pa
import pyarrow.compute as pc
from rustpy_xlsxwriter import Format, write_worksheets

from analysis.export.text import TEXT, text_columns
from analysis.tables.definition import as_floats
from experiment_protocols.errors import PlaylabError

SHEET_ROWS = 1_048_576  # Excel's limits
CELL_LENGTH = 32_767
NAME_LENGTH = 31


class Sheet:
    """Its rows wait in a temporary file, because a workbook is written one sheet after another."""

    def __init__(self, name: str, first_rows: pa.Table, file: IO[bytes]) -> None:
        self.name, self.room = name, SHEET_ROWS - 1
        self.widths = [_width(name, first_rows[name]) for name in first_rows.column_names]
        # Otherwise Excel takes =1+1 for a formula as soon as someone edits the cell.
        self.formats = {name: Format().set_quote_prefix() for name in text_columns(first_rows)}
        self._file, self._writer = file, pa.ipc.new_stream(file, first_rows.schema)

    def append(self, rows: pa.Table) -> None:
        self.room -= len(rows)
        self._writer.write_table(rows)

    def read(self) -> pa.RecordBatchReader:
        self._writer.close()
        self._file.seek(0)
        return pa.ipc.open_stream(self._file)


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sheets: dict[str, list[Sheet]] = {}
        self._files = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def append(self, name: str, rows: pa.Table) -> None:
        """A table that outgrows its sheet goes on in name_2, name_3 and so on."""
        rows = pa.table([_as_cells(column) for column in rows.columns], rows.column_names)
        sheets = self.sheets.setdefault(name, [])
        while len(rows) or not sheets:
            if not (sheets and sheets[-1].room):
                file = self._files.enter_context(TemporaryFile(dir=self.path.parent))  # noqa: SIM115
                sheets.append(Sheet(self._free_name(name), rows, file))
            room = sheets[-1].room
            sheets[-1].append(rows[:room])
            rows = rows[room:]

    def save(self, order: Sequence[str]) -> None:
        sheets = [sheet for name in sorted(self.sheets, key=order.index) for sheet in self.sheets[name]]
        try:
            write_worksheets(
                [(sheet.name, sheet.read()) for sheet in sheets],
                self.path,
                freeze_panes={"general": {"row": 1}},
                bold_headers=True,
                column_widths={sheet.name: sheet.widths for sheet in sheets},
                column_formats={sheet.name: sheet.formats for sheet in sheets},
            )
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:  # on a full disk the library panics, and a panic is no Exception
            raise PlaylabError(
                f"{self.path.name} could not be written: {error}. Free space there or in {gettempdir()}."
            ) from error

    def _free_name(self, table: str) -> str:
        taken = {sheet.name.lower() for sheets in self.sheets.values() for sheet in sheets}
        name, number = table[:NAME_LENGTH], 1
        while name.lower() in taken:
            ending = f"_{(number := number + 1)}"
            name = table[: NAME_LENGTH - len(ending)] + ending
        return name


def _as_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text or doubles, as in Excel. The library would leave the cells of some other types empty."""
    if column.type != TEXT:
        # Through text, a single-precision 0.1 stays 0.1, and does not become 0.10000000149.
        return as_floats(column.cast(TEXT) if column.type == pa.float32() else column)
    if len(long := column.filter(pc.greater(pc.utf8_length(column), CELL_LENGTH))):
        start = long[0].as_py()[:40]
        raise PlaylabError(f"The text {start!r}… is too long for an Excel cell. Use --format csv.")
    return column


def _width(name: str, column: pa.ChunkedArray) -> float:
    texts = column[:300].drop_null().to_pylist() if column.type == TEXT else []
    return min(max(10, len(name), *map(len, texts)) + 2, 70)
