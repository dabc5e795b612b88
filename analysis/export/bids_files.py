"""BIDS's two kinds of file: tab-separated tables, and the JSON sidecars that describe them."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from analysis.export.text import TEXT, as_bytes, as_plain_text, each_value, side_by_side
from analysis.tables.definition import Column

MISSING = "n/a"
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def write_tsv(path: Path, rows: pa.Table) -> None:
    """A compressed table has no header: its sidecar names the columns."""
    cells = [each_value(c, _cell) if c.type == TEXT else c.cast(TEXT) for c in rows.columns]
    lines = as_bytes(side_by_side([side_by_side([c.fill_null(MISSING) for c in cells], "\t"), "\n"]))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if path.suffix == ".gz":
            file.write(gzip.compress(lines, 1, mtime=0))
        else:
            file.writelines(["\t".join(rows.column_names).encode(), b"\n", lines])


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8", newline="\n")


def described(columns: Iterable[Column]) -> dict[str, Any]:
    return {column.name: _description(column) for column in columns}


def _description(column: Column) -> dict[str, Any]:
    unit = {"px": "pixel", "JSON": "", "ISO 8601": ""}.get(column.unit, column.unit)
    entry: dict[str, Any] = {"Description": column.meaning}
    if unit:
        entry["Units"] = unit
    if column.labels and column.type == "text":
        entry["Levels"] = {_cell(value): label for value, label in column.labels.items()}
    return entry


def _cell(text: str) -> str:
    """A row is one line, so breaks are written as \\n; and typed text must not read as missing."""
    text = f"'{text}" if text == MISSING else as_plain_text(text).translate(_ESCAPES)
    return '"' + text.replace('"', '""') + '"' if '"' in text else text or MISSING
