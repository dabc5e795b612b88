"""Comparing and copying one session's recorded rows between two stores, whatever tables the schema has."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    Column,
    Connection,
    Integer,
    LargeBinary,
    Row,
    Select,
    Table,
    UniqueConstraint,
    delete,
    func,
    insert,
    select,
)

from participants_db import schema
from participants_db.schema.recordings import answers, events, trials
from participants_db.storage.damage import BOOKKEEPING, RowCounts
from participants_db.storage.engines import translate_errors
from participants_db.store import Store

RECORDED = [
    table
    for table in schema.metadata.sorted_tables
    if "session_id" in table.c and table.name not in BOOKKEEPING
]
_ROWS_A_STEP = 2000

Comparison = Literal["same", "ahead", "behind", "diverged"]


class Transaction(NamedTuple):
    """One of the two stores, with its open transaction."""

    store: Store
    connection: Connection

    def batches(self, query: Select[Any]) -> Iterator[Sequence[Row[Any]]]:
        with translate_errors(self.store):  # so that an error names the right store
            yield from self.connection.execute(query).partitions(_ROWS_A_STEP)

    def rows(self, query: Select[Any]) -> list[Row[Any]]:
        return [row for batch in self.batches(query) for row in batch]


class Recording(NamedTuple):
    """One store's copy of a session."""

    transaction: Transaction
    session_id: int

    def query(self, table: Table) -> Select[Any]:
        """The session's rows in their order, without the ids that differ from store to store."""
        columns = [column for column in table.c if column.name not in ("id", "session_id")]
        return select(*columns).filter_by(session_id=self.session_id).order_by(*table.primary_key)

    def rows(self, table: Table) -> list[Row[Any]]:
        return self.transaction.rows(self.query(table))

    def rows_by_key(self, table: Table) -> dict[str, Row[Any]]:
        """In a table that is keyed by an id alone, a row's values are its key."""
        unique = (each for each in table.constraints if isinstance(each, UniqueConstraint))
        key = [column.name for column in next(unique, table.primary_key) if column.name != "session_id"]
        return {
            repr(row if "id" in key else [row._mapping[name] for name in key]): row
            for row in self.rows(table)
        }

    def count(self, table: Table) -> int:
        return self._total(table, func.count())

    def size(self, table: Table) -> int:
        """Only grows as a session goes on. Chunks are joined when it ends, so their bytes count."""
        lengths = [func.length(column) for column in _packed_columns(table)]
        return self._total(table, func.sum(sum(lengths))) if lengths else self.count(table)

    def counters(self, table: Table) -> int:
        """The sum of the whole numbers outside the key: a row that is updated in place only counts up."""
        plain = [c for c in table.c if type(c.type) is Integer and not (c.primary_key or c.foreign_keys)]
        return self._total(table, sum(func.coalesce(func.sum(column), 0) for column in plain)) if plain else 0

    def replace(self, table: Table, batches: Iterable[Sequence[Row[Any]]]) -> None:
        connection = self.transaction.connection
        connection.execute(delete(table).filter_by(session_id=self.session_id))
        names = self.query(table).selected_columns.keys()
        for batch in filter(None, batches):
            rows = [dict(zip(names, row, strict=True), session_id=self.session_id) for row in batch]
            connection.execute(insert(table), rows)

    def _total(self, table: Table, measure: Any) -> int:
        return self.transaction.rows(select(measure).where(table.c.session_id == self.session_id))[0][0] or 0


def compare(theirs: Recording, ours: Recording) -> Comparison:
    """A recording is only added to, so of two true copies one is the beginning of the other."""
    in_step = (
        pair
        for table in (events, answers)
        for pair in zip(theirs.rows(table), ours.rows(table), strict=False)
    )
    if any(one != other for one, other in in_step) or trials_differ(theirs, ours):
        return "diverged"
    for measure in (Recording.size, Recording.counters):
        leads = [measure(theirs, table) - measure(ours, table) for table in RECORDED]
        if any(leads):
            return "behind" if max(leads) <= 0 else "ahead" if min(leads) >= 0 else "diverged"
    return "same"


def trials_differ(theirs: Recording, ours: Recording) -> bool:
    """Whether a trial that both copies hold was played differently."""
    held = ours.rows_by_key(trials)
    return any(held.get(key, row) != row for key, row in theirs.rows_by_key(trials).items())


def copy_recording(theirs: Recording, ours: Recording) -> None:
    """Replaces whatever we hold of it."""
    for table in RECORDED:
        ours.replace(table, theirs.transaction.batches(theirs.query(table)))


def add_readable_rows(theirs: Recording, ours: Recording, expected: RowCounts) -> RowCounts:
    """Joins a later copy that has holes to ours. Returns how many of the `expected` rows are in neither."""
    held = {}
    for table in RECORDED:
        if not _packed_columns(table):
            earlier = ours.rows_by_key(table)
            later = theirs.rows_by_key(table)
            # Where ours adds nothing, theirs is taken as it is: it may hold the same event twice.
            rows = theirs.rows(table) if earlier.keys() <= later.keys() else [*(earlier | later).values()]
            ours.replace(table, [rows])
            held[table.name] = len(rows)
        else:  # the two may have joined their chunks differently, so one is taken whole
            held[table.name] = theirs.count(table)
            if theirs.size(table) > ours.size(table):
                ours.replace(table, theirs.transaction.batches(theirs.query(table)))
    missing = {
        name: count and count - held[name] if name in held else None for name, count in expected.items()
    }
    return {name: count for name, count in missing.items() if count is None or count > 0}


def _packed_columns(table: Table) -> list[Column[bytes]]:
    return [column for column in table.c if isinstance(column.type, LargeBinary)]
