"""The cells of an Excel workbook, as the text that a CSV file would hold."""

import io
import re
import zipfile
import zlib
from pathlib import Path

import python_calamine

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.text import MEGABYTE, open_bytes, too_large

MAX_CELLS = 10_000_000
XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(path: Path) -> bool:
    """Judged by the file's content, not its name."""
    with open_bytes(path) as file:
        return file.read(4) in (XLSX, XLS)


def read_sheets(path: Path, max_mb: int) -> dict[str, list[list[str]]]:
    """Each sheet's rows from its first, by the sheet's name."""
    with open_bytes(path, max_mb) as file:
        data = file.read()
    try:
        if data.startswith(XLSX):
            _check_size(path, zipfile.ZipFile(io.BytesIO(data)), max_mb)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        return {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=False)) for name in book.sheet_names
        }
    except (zipfile.BadZipFile, zlib.error, python_calamine.CalamineError) as error:
        raise PlaylabError(f"{path} is not a readable table ({error}). Save it again as CSV.") from None


def _check_size(path: Path, archive: zipfile.ZipFile, max_mb: int) -> None:
    """A small archive can unpack to a huge sheet, and one stray far cell makes the reader fill the gap."""
    if sum(member.file_size for member in archive.infolist()) > 4 * max_mb * MEGABYTE:
        raise too_large(path, f"{4 * max_mb} MB once unpacked")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            filled = re.findall(rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>', archive.read(name))
            widths = (
                sum(26**place * (letter - 64) for place, letter in enumerate(reversed(letters)))
                for letters in {letters for letters, _ in filled}
            )
            if filled and max(widths) * max(int(row) for _, row in filled) > MAX_CELLS:
                raise too_large(path, f"{MAX_CELLS:,} cells in a sheet")


def _rows(sheet: python_calamine.CalamineSheet) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
