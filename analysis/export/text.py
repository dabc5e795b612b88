"""Rows as text, a whole column at a time."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
# A spreadsheet runs a cell that starts like this, even in quotes. The loaders take the apostrophe off again.
_FORMULA_STARTS = tuple("=+-@\t\r'")


def text_columns(rows: pa.Table) -> list[str]:
    return [column.name for column in rows.schema if column.type == TEXT]


def each_value(column: pa.ChunkedArray, change: Callable[[str], str]) -> pa.Array | pa.ChunkedArray:
    """Changes each different text once."""
    values = column.unique().drop_null()
    changed = pa.array(map(change, values.to_pylist()), TEXT)
    return column if changed.equals(values) else changed.take(pc.index_in(column, values))


def as_plain_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def without_formulas(rows: pa.Table) -> pa.Table:
    for name in text_columns(rows):
        rows = rows.set_column(rows.column_names.index(name), name, each_value(rows[name], as_plain_text))
    return rows


def side_by_side(parts: Sequence[str | pa.Array | pa.ChunkedArray], between: str = "") -> pa.Array:
    """Each row's parts joined; missing where any part is."""
    texts = [
        pa.scalar(part, TEXT) if isinstance(part, str) else part.cast(TEXT) for part in [*parts, between]
    ]
    joined = pc.binary_join_element_wise(*texts)
    return joined.combine_chunks() if isinstance(joined, pa.ChunkedArray) else joined


def as_bytes(lines: pa.Array) -> pa.Buffer | bytes:
    """All rows, one after another."""
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(whole, pa.scalar("", TEXT))[0].as_buffer() or b""
