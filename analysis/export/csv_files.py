"""A CSV file for each table, with loaders that read them into R and pandas exactly."""

import codecs
import shutil
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analysis.export.batches import Batch

LOADERS = Path(__file__).parent / "loaders"
# A spreadsheet runs a cell that starts like this, even in quotes. The loaders take the apostrophe off again.
_FORMULA_START = r"^([=+\-@'\t\r])"


def write_csv(batches: Iterable[Batch], folder: Path) -> None:
    for table, rows in batches:
        path = folder / f"{table.name}.csv"
        header = b"" if path.exists() else _header(rows)
        with path.open("ab") as file:
            file.write(header)
            pyarrow.csv.write_csv(
                _without_formulas(rows), file, pyarrow.csv.WriteOptions(include_header=False)
            )
    for name in ("load.R", "load.py"):
        shutil.copyfile(LOADERS / name, folder / name)


def _header(rows: pa.Table) -> bytes:
    """Excel needs the byte order mark for other alphabets, while some programs stumble over it."""
    plain = all(pc.all(pc.string_is_ascii(rows[name]), min_count=0).as_py() for name in _text_columns(rows))
    return (b"" if plain else codecs.BOM_UTF8) + ",".join(rows.column_names).encode() + b"\n"


def _without_formulas(rows: pa.Table) -> pa.Table:
    for name in _text_columns(rows):
        if pc.any(pc.match_substring_regex(rows[name].unique(), _FORMULA_START)).as_py():
            marked = pc.replace_substring_regex(rows[name], _FORMULA_START, r"'\1")
            rows = rows.set_column(rows.column_names.index(name), name, marked)
    return rows


def _text_columns(rows: pa.Table) -> list[str]:
    return [column.name for column in rows.schema if pa.types.is_large_string(column.type)]
