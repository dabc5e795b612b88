"""The tables in batches of rows, so that an export's memory does not grow with the cohort."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from analysis.compute.progress import progress
from analysis.study import Study
from analysis.tables.catalogue import CODEBOOK, SETTINGS_TABLE, codebook, settings_rows
from analysis.tables.definition import Piece, TableDefinition
from analysis.tables.session_data import SessionData
from analysis.task import analyses_for
from experiment_protocols.protocol.fingerprints import settings_in_use
from participants_db.sessions import Session
from participants_db.store import Store

BATCH_ROWS = 50_000


class Batch(NamedTuple):
    table: TableDefinition
    rows: pa.Table


def study_batches(study: Study) -> Iterator[Batch]:
    return all_batches(study.store, study.sessions, list(study.definitions.values()))


def all_batches(
    store: Store, sessions: Sequence[Session], tables: Sequence[TableDefinition]
) -> Iterator[Batch]:
    """The tables' rows, then the settings and the codebook."""
    yield from session_batches(tables, one_by_one(store, sessions))
    yield from describing_batches(sessions, tables)


def one_by_one(store: Store, sessions: Sequence[Session]) -> Iterator[SessionData]:
    return (SessionData(store, session) for session in progress(sessions, "Exporting"))


def session_batches(tables: Sequence[TableDefinition], sessions: Iterable[SessionData]) -> Iterator[Batch]:
    """Batches of different tables take turns. A batch holds whole sessions, and every table has one."""
    waiting: dict[str, list[Piece]] = {table.name: [] for table in tables}
    counts = dict.fromkeys(waiting, 0)
    for data in sessions:
        for table in tables:
            pieces = table.pieces(data)
            rows = sum(piece.rows for piece in pieces)
            if rows and counts[table.name] >= BATCH_ROWS:
                yield Batch(table, table.assemble(waiting[table.name]))
                waiting[table.name], counts[table.name] = [], 0
            waiting[table.name] += pieces
            counts[table.name] += rows
    for table in tables:
        yield Batch(table, table.assemble(waiting.pop(table.name)))


def describing_batches(sessions: Sequence[Session], tables: Sequence[TableDefinition]) -> Iterator[Batch]:
    protocols = {id(session.protocol): session.protocol for session in sessions}.values()
    yield Batch(SETTINGS_TABLE, settings_rows(settings_in_use(protocols, analyses_for(protocols))))
    yield Batch(CODEBOOK, codebook([*tables, SETTINGS_TABLE]))
