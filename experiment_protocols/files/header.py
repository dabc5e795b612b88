"""Finds a table's header row, and the wanted columns in it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.text import too_large

MAX_COLUMNS = 5_000

Column = str | tuple[str, ...]
"""A column's name, or its name followed by the other names it may go by."""


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spaces, hyphens, underscores, brackets or R's dots."""
    return re.sub(r"[\s_.()\[\]\-\ufeff\u200b\"'#]+", "", unicodedata.normalize("NFC", name)).casefold()


def find_headers(
    path: Path, top_rows: Mapping[str, list[list[str]]], columns: Sequence[Column]
) -> dict[str, int]:
    """For each separator or sheet that has one, the index of the first row that names every column."""
    wanted = [{name_key(name) for name in column_names(column)} for column in columns]
    headers = {}
    nearest: tuple[tuple[int, bool, int], list[str], list[Column]] = ((0, False, 0), [], list(columns))
    for way, rows in top_rows.items():
        for index, cells in enumerate(rows):
            filled = [cell.strip() for cell in cells if cell.strip()]
            if not filled or len(cells) > MAX_COLUMNS:
                continue
            keys = set(map(name_key, cells))
            absent = [column for column, names in zip(columns, wanted, strict=True) if keys.isdisjoint(names)]
            if not absent:
                headers[way] = index
                break
            score = (len(columns) - len(absent), way != " ", len(filled))
            if score > nearest[0]:
                nearest = (score, filled, absent)
    if headers:
        return headers
    if any(len(cells) > MAX_COLUMNS for way, rows in top_rows.items() if way != " " for cells in rows):
        raise too_large(path, f"{MAX_COLUMNS:,} columns")
    _, cells, absent = nearest
    missing = ", ".join(repr(column_names(column)[0]) for column in absent)
    seen = f"Its header seems to be: {', '.join(cells)[:200]}" if cells else "It is empty"
    raise PlaylabError(f"{path} has no column {missing}. {seen}. Check the names in the header row.")


def column_places(path: Path, header: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """Where each column that the header has stands, under the column's first name."""
    places, keys = {}, [name_key(cell) for cell in header]
    for column in columns:
        for name in filter(None, column_names(column)):
            wanted = name_key(name)
            found = [place for place, cell in enumerate(header) if cell == name] or [
                place for place, key in enumerate(keys) if key and key == wanted
            ]
            if len(found) > 1:
                raise PlaylabError(f"{path} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                places[column_names(column)[0]] = found[0]
                break
    return places


def column_names(column: Column) -> tuple[str, ...]:
    """Every name that the column may go by."""
    return (column,) if isinstance(column, str) else column
