"""A labelled SPSS file for each table."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from analysis.export.batches import all_batches
from analysis.study import Study
from analysis.tables.definition import Column, TableDefinition, Values, as_floats, as_parts
from analysis.tables.session_data import SessionData
from experiment_protocols.errors import PlaylabError

if TYPE_CHECKING:
    import pandas as pd

FILE_ROWS = 1_000_000  # a file is written from memory, so a longer table goes on in name_2.sav
_LABEL_BYTES, _VALUE_LABEL_BYTES = 255, 120
_FORMATS = {"integer": "F8.0", "flag": "F1.0", "number": "F12.3", "money": "F12.3"}
_RESERVED = ("all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with")


def write_sav(study: Study, folder: Path) -> str | None:
    waiting: dict[str, list[pa.Table]] = defaultdict(list)
    tables: dict[str, TableDefinition] = {}
    files: Counter[str] = Counter()

    def write(name: str) -> None:
        files[name] += 1
        path = folder / (f"{name}.sav" if files[name] == 1 else f"{name}_{files[name]}.sav")
        _write_file(path, tables[name], pa.concat_tables(waiting.pop(name)))

    renamed = [_with_legal_names(table) for table in study.definitions.values()]
    for table, rows in all_batches(study.store, study.sessions, renamed):
        if sum(map(len, waiting[table.name])) >= FILE_ROWS:
            write(table.name)
        tables[table.name] = table
        waiting[table.name].append(rows)
    for name in tables:
        write(name)
    long = [name for name, count in files.items() if count > 1]
    return f"Continued in numbered files, which ADD FILES joins: {', '.join(long)}." if long else None


def _with_legal_names(table: TableDefinition) -> TableDefinition:
    """SPSS has reserved words and ignores letter case, so a lab's own names may need an ending."""
    taken, names = set(_RESERVED), {}
    for column in table.columns:
        name = column.name
        while name.lower() in taken:
            name += "_v"
        taken.add(name.lower())
        names[column.name] = name

    def derive(data: SessionData) -> list[Values]:
        parts = as_parts(table.derive(data))
        return [{names[name]: value for name, value in part.items() if name in names} for part in parts]

    columns = tuple(replace(column, name=names[column.name]) for column in table.columns)
    return replace(table, columns=columns, derive=derive)


def _write_file(path: Path, table: TableDefinition, rows: pa.Table) -> None:
    import pyreadstat  # slow to import

    columns = {column.name: column for column in table.columns}
    labels = {name: _value_labels(column, rows[name]) for name, column in columns.items()}
    try:
        pyreadstat.write_sav(
            _for_spss(table, rows),
            str(path),
            file_label=_cut(table.meaning, 63),
            column_labels={name: _label(column) for name, column in columns.items()},
            variable_value_labels={name: found for name, found in labels.items() if found},
            variable_measure={name: _level(column) for name, column in columns.items()},
            variable_format={name: _FORMATS[c.type] for name, c in columns.items() if c.type in _FORMATS},
            row_compress=True,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise PlaylabError(f"{path.name} could not be written: {error}. Check the disk's space.") from error


def _for_spss(table: TableDefinition, rows: pa.Table) -> "pd.DataFrame":
    """SPSS has doubles, and text in which empty stands for missing. Shared Python strings write fastest."""
    import pandas as pd

    columns = {}
    for column, values in zip(table.columns, rows.columns, strict=True):
        if column.type == "text":
            coded = values.fill_null("").combine_chunks().dictionary_encode()
            texts = coded.dictionary.to_numpy(zero_copy_only=False)
            columns[column.name] = pd.Series(texts[coded.indices], dtype=object)
        else:
            columns[column.name] = pd.Series(as_floats(values).to_numpy())
    return pd.DataFrame(columns, copy=False)


def _label(column: Column) -> str:
    return _cut(f"{column.meaning} [{column.unit}]" if column.unit else column.meaning, _LABEL_BYTES)


def _value_labels(column: Column, values: pa.ChunkedArray) -> dict[Any, str]:
    labels = {0: "No", 1: "Yes"} if column.type == "flag" else column.labels
    if column.type == "text":  # a text column is as wide as its longest value, and no label's may be wider
        width = pc.max(pc.binary_length(values)).as_py() or 0
        labels = {value: label for value, label in labels.items() if len(str(value).encode()) <= width}
    return {value: _cut(label, _VALUE_LABEL_BYTES) for value, label in labels.items()}


def _level(column: Column) -> str:
    return "nominal" if column.type in ("text", "flag") else "scale"


def _cut(text: str, limit: int) -> str:
    """To a length in bytes, between characters. The codebook has the whole text."""
    return text.encode()[:limit].decode(errors="ignore")
