"""A CSV file for each table, with loaders that read them into R and pandas exactly."""

import codecs
import shutil
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from analysis.export.batches import Batch, study_batches
from analysis.export.text import text_columns, without_formulas
from analysis.study import Study

LOADERS = Path(__file__).parent / "loaders"


def write_csv(study: Study, folder: Path) -> None:
    write_csv_batches(study_batches(study), folder)


def write_csv_batches(batches: Iterable[Batch], folder: Path) -> None:
    for table, rows in batches:
        path = folder / f"{table.name}.csv"
        header = b"" if path.exists() else _header(rows)
        with path.open("ab") as file:
            file.write(header)
            pyarrow.csv.write_csv(
                without_formulas(rows), file, pyarrow.csv.WriteOptions(include_header=False)
            )
    for name in ("load.R", "results.R", "load.py"):
        shutil.copyfile(LOADERS / name, folder / name)


def _header(rows: pa.Table) -> bytes:
    """Excel needs the byte order mark for other alphabets, while some programs stumble over it."""
    plain = all(pc.all(pc.string_is_ascii(rows[name]), min_count=0).as_py() for name in text_columns(rows))
    return (b"" if plain else codecs.BOM_UTF8) + ",".join(rows.column_names).encode() + b"\n"
