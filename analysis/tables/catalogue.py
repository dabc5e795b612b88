"""Every table of a cohort, and the codebook that describes them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from analysis.tables import gaze, quality
from analysis.tables.definition import Column, Piece, Scope, TableDefinition, Values, as_parts
from analysis.tables.excluded_rows import exclusions_table, with_exclusions
from analysis.tables.outcomes import outcomes_table
from analysis.tables.participants import STATUS, participants_table
from analysis.tables.pupil import pupil_responses
from analysis.tables.session_data import SessionData
from analysis.tables.wide import wide_table
from analysis.task import analyses_for

CODEBOOK = TableDefinition(
    "codebook",
    "One row for each column of each table",
    (
        Column("table", "text", "The table"),
        Column("column", "text", "The column"),
        Column("type", "text", "text, integer, number, money, or flag (0 for no, 1 for yes)"),
        Column("unit", "text", "The column's unit"),
        Column("meaning", "text", "What the column holds"),
        Column("values", "text", "What each of its values stands for"),
        Column("rows", "text", "What a row of the table is"),
    ),
    derive=lambda _: None,
)
SETTINGS_TABLE = TableDefinition(
    "settings",
    "One row for each setting behind each fingerprint",
    (
        Column("part", "text", "The task"),
        Column("fingerprint", "text", "As in the participants table"),
        Column("setting", "text", "The setting's name; the entries of a list are numbered from 1"),
        Column("value", "text", "Its value. One that is at its default may be left out"),
    ),
    derive=lambda _: None,
)


def tables_of(scope: Scope, public: bool = False) -> list[TableDefinition]:
    """Each has the session's status and exclusions, and all but the bulky ones its level of each factor."""
    analyses = analyses_for(scope.protocols)
    own = [
        table
        for each in analyses.values()
        for table in (each.public_tables if public else each.tables)(scope)
    ]
    tables = [
        participants_table(scope, analyses),
        wide_table(scope, analyses, own),
        outcomes_table(scope, public),
        *own,
        *gaze.aoi_tables(analyses.values()),
        pupil_responses,
        *quality.TABLES,
        *gaze.recording_tables(scope, analyses.values()),
    ]
    tables = [*map(with_exclusions, tables)]
    tables.insert(1, exclusions_table)
    factors = _factor_columns(scope, {column.name.lower() for table in tables for column in table.columns})
    return [_with_identity(table, {} if table.bulky else factors) for table in tables]


def _factor_columns(scope: Scope, taken: set[str]) -> dict[str, Column]:
    """By factor. A column is named after it, unless some table has that name already."""
    levels: dict[str, dict[str, None]] = {}
    for protocol in scope.protocols:
        for factor, found in protocol.factors.items():
            levels.setdefault(factor, {}).update(dict.fromkeys(found))
    return {
        factor: Column(
            f"factor_{factor}" if factor.lower() in taken else factor,
            "text",
            f"The participant's level of the factor {factor}: {', '.join(found)}",
        )
        for factor, found in levels.items()
    }


def _with_identity(table: TableDefinition, factors: Mapping[str, Column]) -> TableDefinition:
    def derive(data: SessionData) -> list[Values]:
        condition = data.session.protocol.condition
        levels = {column.name: condition.get(factor) for factor, column in factors.items()}
        return [
            values | levels | {STATUS.name: data.session.status} for values in as_parts(table.derive(data))
        ]

    status = () if STATUS in table.columns else (STATUS,)
    return replace(table, columns=(*table.columns, *status, *factors.values()), derive=derive)


def codebook(tables: Iterable[TableDefinition]) -> pa.Table:
    entries = (
        {
            "table": table.name,
            "column": column.name,
            "type": column.type,
            "unit": column.unit or None,
            "meaning": column.meaning,
            "values": "; ".join(f"{value} = {label}" for value, label in column.labels.items()) or None,
            "rows": table.meaning,
        }
        for table in tables
        for column in table.columns
    )
    return CODEBOOK.assemble([Piece(1, entry) for entry in entries])


def settings_rows(in_use: Mapping[str, Mapping[str, Any]]) -> pa.Table:
    entries = (
        {"part": part, "fingerprint": fingerprint, "setting": setting, "value": value}
        for part, found in in_use.items()
        for fingerprint, settings in found.items()
        for setting, value in _flattened(settings, ())
    )
    return SETTINGS_TABLE.assemble([Piece(1, entry) for entry in entries])


def _flattened(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, list) and all(isinstance(entry, int) for entry in value):
        value = " ".join(map(str, value))
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(entry, (*path, str(key)))
    else:
        yield ".".join(path), (str(value).lower() if isinstance(value, bool) else str(value)) or None
