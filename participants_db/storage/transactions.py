"""An open store, and the transactions through which everything else reaches it.

A store's file is in WAL mode, so that no reader ever holds up a recording. Two rules make that safe:

- Each commit is checkpointed into the file before it is reported, so that a copy of the file alone is whole.
  If a reader is in the way, that reader makes the checkpoint when it has finished.
- Commits and checkpoints take turns under one lock. Up to 3.51.2, SQLite can corrupt a store when they
  overlap (the "WAL-reset bug"), and its own locks do not keep them apart.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self, cast

from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from sqlalchemy import Connection

from participants_db.errors import StoreError
from participants_db.storage import engines, files
from participants_db.storage.damage import Damage
from participants_db.storage.engines import APPLICATION_ID, BUSY_WAIT_S, Access, translate_errors

_READER_WAIT_S = 0.003  # about as long as one of the console's polls


class Store:
    """Safe to share between threads. Make one with `open_store`."""

    on_server = False
    damage: Damage | None = None  # what is missing, where a damaged file is read through a salvaged copy

    def __init__(self, path: Path, access: Access, file: Path | None = None) -> None:
        """`file` is opened instead of `path` where the work is on a copy or a draft, under the same locks."""
        self.path, self.file, self.access = path, file or path, access
        self.engine = engines.file_engine(self.file, access)
        self.cleanup = ExitStack()

    def __str__(self) -> str:
        return str(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()
        self.cleanup.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, even while a session records. End it soon: checkpoints wait for it."""
        try:
            with translate_errors(self), self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN")
                yield connection
        finally:
            self.checkpoint()

    @contextmanager
    def writing(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        """All or nothing, in the store's file when it ends, and with no other writer in between."""
        with self.write_lock(wait_s) as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def write_lock(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        """A connection that may write, outside a transaction. What it commits is checkpointed at the end."""
        with self._locked(wait_s), translate_errors(self), self.engine.connect() as connection:
            behind = files.log_size(self.file) > 0  # a long reader is at work, and not worth waiting for
            _set_busy_timeout(connection, wait_s)
            yield connection
            with suppress(sqlite3.Error):  # the commit stands, in the log, and must not be repeated
                empty_the_log(connection, 0 if behind else _READER_WAIT_S)

    def checkpoint(self) -> None:
        """Moves into the file any commits that a reader or a kill has left in the log. Never waits."""
        if self.access != "inspect" and files.log_size(self.file):
            with suppress(StoreError), self.write_lock(wait_s=0):
                pass

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return files.lock(self.path, name)

    @contextmanager
    def _locked(self, wait_s: float) -> Iterator[None]:
        try:
            held = self.lock("write").acquire(wait_s, poll_interval=0.0005)
        except Timeout:
            raise engines.refused(self, sqlite3.SQLITE_BUSY) from None
        except OSError as error:
            raise StoreError(
                f"Nothing can be written beside the store {self}: {error.strerror}. "
                "Allow writing to its folder, or free some space."
            ) from error
        with held:
            yield


class ServerStore(Store):
    """A PostgreSQL database that gathers the stations' stores. Its `path` only places this PC's locks."""

    on_server = True

    def __init__(self, address: str, access: Access) -> None:
        url = engines.server_url(address)
        self._name = engines.without_password(url)
        folder = hashlib.blake2b(self._name.encode(), digest_size=8).hexdigest()
        super().__init__(user_cache_path("Playlab", appauthor=False) / folder, access)
        self.engine = engines.server_engine(url)

    def __str__(self) -> str:
        return self._name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with translate_errors(self), self.engine.begin() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def writing(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        with translate_errors(self), self.engine.begin() as connection:
            if self.access != "write":
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({APPLICATION_ID})")
            yield connection


def empty_the_log(connection: Connection, wait_s: float) -> bool:
    """Checkpoints, on a connection from `write_lock`. False if a reader is in the way even after the wait."""
    _set_busy_timeout(connection, wait_s)
    try:
        blocked, *_ = _driver(connection).execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not blocked
    finally:
        _set_busy_timeout(connection, BUSY_WAIT_S)


def _set_busy_timeout(connection: Connection, wait_s: float) -> None:
    _driver(connection).execute(f"PRAGMA busy_timeout = {round(wait_s * 1000)}").fetchall()


def _driver(connection: Connection) -> sqlite3.Connection:
    """SQLAlchemy would begin a transaction for a pragma."""
    return cast(sqlite3.Connection, connection.connection.driver_connection)
