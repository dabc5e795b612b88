"""Every table of a cohort, and the codebook that describes them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from analysis.tables import dilemma, gaze, platformer, quality
from analysis.tables.definition import Column, Piece, TableDefinition
from analysis.tables.participants import participants_table
from analysis.tables.questionnaire import comprehension, questionnaire_table
from analysis.tables.wide import wide_table
from experiment_protocols.protocol.resolved import Protocol
from participants_db.sessions import Session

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
        Column("part", "text", "dilemma, platformer or questionnaire"),
        Column("fingerprint", "text", "As in the participants table"),
        Column("setting", "text", "The setting's name; the entries of a list are numbered from 1"),
        Column("value", "text", "Its value. A game of the dilemma is its T, R, P and S"),
    ),
    derive=lambda _: None,
)


def protocols_of(sessions: Sequence[Session]) -> list[Protocol]:
    return list({id(session.protocol): session.protocol for session in sessions}.values())


def tables_of(
    sessions: Sequence[Session], questionnaire: TableDefinition | None = None
) -> list[TableDefinition]:
    protocols = protocols_of(sessions)
    questionnaire = questionnaire or questionnaire_table(protocols)
    return [
        participants_table(sessions),
        wide_table(protocols, questionnaire),
        dilemma.dilemma_trials,
        dilemma.aois,
        gaze.aoi_looks,
        gaze.transitions,
        gaze.trial_gaze,
        platformer.platformer_games,
        platformer.keystrokes,
        questionnaire,
        comprehension,
        quality.calibrations,
        quality.drift_checks,
        quality.timing,
        quality.events,
        gaze.fixations,
        gaze.samples,
    ]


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
