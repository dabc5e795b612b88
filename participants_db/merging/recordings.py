"""Comparing and copying one session's rows between two stores."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, Select, Table, delete, func, insert, select

from participants_db import schema
from participants_db.schema import bookkeeping, recordings
from participants_db.storage.engines import explained
from participants_db.store import Store

_BOOK_KEEPING = (bookkeeping.notes, bookkeeping.names, bookkeeping.payments)
RECORDED = [
    table for table in schema.metadata.sorted_tables if "session_id" in table.c and table not in _BOOK_KEEPING
]
_ROWS_A_STEP = 2000

Standing = Literal["same", "ahead", "behind", "diverged"]


class Side(NamedTuple):
    """One of the two stores, inside its transaction."""

    store: Store
    connection: Connection

    def batches(self, query: Select[Any]) -> Iterator[Sequence[Row[Any]]]:
        with explained(self.store):  # so that a fault is not laid at the other store's door
            yield from self.connection.execute(query).partitions(_ROWS_A_STEP)

    def rows(self, query: Select[Any]) -> list[Row[Any]]:
        return [row for batch in self.batches(query) for row in batch]


class Recording(NamedTuple):
    side: Side
    session_id: int

    def query(self, table: Table) -> Select[Any]:
        """The session's rows in their order, without the ids that differ from store to store."""
        columns = [column for column in table.c if column.name not in ("id", "session_id")]
        return select(*columns).filter_by(session_id=self.session_id).order_by(*table.primary_key)

    def rows(self, table: Table) -> list[Row[Any]]:
        return self.side.rows(self.query(table))

    def extent(self) -> list[int]:
        """Numbers that only grow as a session goes on."""
        measures: list[Any] = [
            (func.count(), table) for table in RECORDED if table is not recordings.gaze_chunks
        ]
        measures += [
            (func.coalesce(func.sum(recordings.games.c.ticks), 0), recordings.games),
            # Chunks are joined when a session ends, so their number says nothing.
            (
                func.coalesce(func.sum(func.length(recordings.gaze_chunks.c.samples)), 0),
                recordings.gaze_chunks,
            ),
        ]
        queries = (
            select(measure).where(table.c.session_id == self.session_id) for measure, table in measures
        )
        return list(self.side.rows(select(*(query.scalar_subquery() for query in queries)))[0])


def standing(theirs: Recording, ours: Recording) -> Standing:
    """A recording is only added to, so of two true copies one is the beginning of the other."""
    for table in (recordings.events, recordings.trials):
        if any(one != other for one, other in zip(theirs.rows(table), ours.rows(table), strict=False)):
            return "diverged"
    leads = [one - other for one, other in zip(theirs.extent(), ours.extent(), strict=True)]
    if max(leads) > 0:
        return "diverged" if min(leads) < 0 else "ahead"
    return "behind" if min(leads) < 0 else "same"


def copy_recording(theirs: Recording, ours: Recording) -> None:
    """Replaces whatever we hold of it."""
    for table in RECORDED:
        ours.side.connection.execute(delete(table).filter_by(session_id=ours.session_id))
        query = theirs.query(table)
        names = query.selected_columns.keys()
        for batch in theirs.side.batches(query):
            rows = [dict(zip(names, row, strict=True), session_id=ours.session_id) for row in batch]
            ours.side.connection.execute(insert(table), rows)
