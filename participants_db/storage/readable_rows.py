"""Reading a table of a damaged file: every row that SQLite can still reach, on both sides of each hole."""

import sqlite3
from collections.abc import Generator, Iterator
from typing import Any

from participants_db.storage.integrity import column_names, torn_condition

_ROWS_A_STEP = 64
_HIGHEST_KEY = 2**48

Key = tuple[Any, ...]


class ReadableRows:
    """Iterates over the table's rows, some perhaps twice. Afterwards `complete` says if none was missed."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self.complete = True
        self._connection, self._table = connection, table
        self._key = ["rowid"]
        if connection.execute("SELECT wr FROM pragma_table_list(?)", [table]).fetchone()[0]:  # no rowid
            keys = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
            self._key = [f'"{name}"' for (name,) in keys]
        values = [f'"{name}"' for name in column_names(connection, table)]
        self._columns = ", ".join([*self._key, torn_condition(connection, table), *values])

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        after: Key = (-1,)
        while True:
            after, reached_end = yield from self._walk(after, forwards=True)
            if reached_end:
                return
            self.complete = False
            beyond = self._beyond_the_hole(after[0])
            yield from self._walk((beyond + 1,), forwards=False, until=after)
            if beyond == _HIGHEST_KEY:
                return
            after = (beyond,)

    def _walk(self, start: Key, forwards: bool, until: Key = ()) -> Generator[Key, None, tuple[Key, bool]]:
        """Yields rows until one cannot be read. Returns the last key, and whether the table ended there."""
        size, step = len(self._key), _ROWS_A_STEP
        while True:
            rows = self._select(self._columns, start, forwards, step)
            if rows is None and step > 1:
                step = 1  # a failure costs the whole batch, so go up to the hole row by row
                continue
            if not rows:
                return start, rows is not None
            for row in rows:
                key, torn = row[:size], row[size]
                if not _follows(key, start, forwards) or (until and not _follows(key, until, True)):
                    return start, False
                start = key
                if torn:
                    self.complete = False
                else:
                    yield row[size + 1 :]

    def _beyond_the_hole(self, last: int) -> int:
        """A key after which reading works again. The steps grow, since a hole may reach the table's end."""
        gap = 1
        while last + gap < _HIGHEST_KEY and self._select(self._key[0], (last + gap,), True, 1) is None:
            gap += 1 + gap // 16
        return min(last + gap, _HIGHEST_KEY)

    def _select(self, columns: str, start: Key, forwards: bool, limit: int) -> list[Any] | None:
        """None if the rows cannot be read."""
        compare, direction = (">", "ASC") if forwards else ("<", "DESC")
        where = f"({', '.join(self._key[: len(start)])}) {compare} ({', '.join('?' * len(start))})"
        order = ", ".join(f"{name} {direction}" for name in self._key)
        query = (
            f'SELECT {columns} FROM "{self._table}" NOT INDEXED WHERE {where} ORDER BY {order} LIMIT {limit}'
        )
        return rows_or_none(self._connection, query, start)


def rows_or_none(connection: sqlite3.Connection, query: str, values: Key = ()) -> list[Any] | None:
    """None if the query meets damage."""
    try:
        return connection.execute(query, values).fetchall()
    except sqlite3.Error:
        return None


def _follows(key: Key, other: Key, forwards: bool) -> bool:
    """A garbled page gives keys of any type, in any order."""
    try:
        return isinstance(key[0], int) and (key > other if forwards else key < other)
    except TypeError:
        return False
