"""A Parquet file for each table. Each column carries its meaning and unit."""

from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from analysis.export.batches import study_batches
from analysis.study import Study
from analysis.tables.definition import TableDefinition


def write_parquet(study: Study, folder: Path) -> None:
    writers: dict[str, ParquetWriter] = {}
    with ExitStack() as files:
        for table, rows in study_batches(study):
            if table.name not in writers:
                file = files.enter_context((folder / f"{table.name}.parquet").open("wb"))
                repetitive = [column.name for column in table.columns if column.type != "number"]
                writer = ParquetWriter(file, _schema(table), use_dictionary=repetitive)
                writers[table.name] = files.enter_context(writer)
            writers[table.name].write_table(rows)


def _schema(table: TableDefinition) -> pa.Schema:
    return pa.schema(
        pa.field(column.name, column.arrow_type, metadata={"meaning": column.meaning, "unit": column.unit})
        for column in table.columns
    )
