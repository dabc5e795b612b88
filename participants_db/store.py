"""Opening a store, and the transactions through which everything else reaches it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock
from platformdirs import user_data_path
from sqlalchemy import Connection, Engine, create_engine, exc
from sqlalchemy.pool import QueuePool

from experiment_protocols.errors import PlaylabError
from participants_db import migrations

APPLICATION_ID = int.from_bytes(b"Plab")
BUSY_WAIT_S = 5.0


class StoreError(PlaylabError):
    """The store could not be read or written."""


def default_path() -> Path:
    return Path(os.environ.get("PLAYLAB_DB") or user_data_path("Playlab", appauthor=False) / "playlab.db")


class Store:
    """Safe to share between threads. Make one with `open_store`."""

    def __init__(self, engine: Engine, path: Path) -> None:
        self.engine = engine
        self.path = path

    def __str__(self) -> str:
        return str(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, even while a session records."""
        with _explained(self.path), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        """All or nothing, on disk when it ends, and with no other writer in between."""
        with _explained(self.path), self.engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return _lock(self.path, name)


def open_store(target: str | Path | None = None, *, write: bool = False, create: bool = False) -> Store:
    """Opens the store, by default the user's own, for reading only unless `write` or `create` is set."""
    path = Path(target or default_path()).expanduser().resolve()
    with _explained(path):
        if create:
            _create_if_missing(path)
        _check_identity(path)
        store = Store(_engine(path, write or create), path)
        try:
            migrations.bring_up_to_date(store)
            if write or create:
                _check_writable(store)
        except BaseException:
            store.engine.dispose()
            raise
    return store


def _engine(path: Path, write: bool) -> Engine:
    # In a read-only folder SQLite cannot make its index of the log; without a log it needs none.
    frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?{'immutable=1' if frozen and not write else 'mode=rw'}"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            uri, BUSY_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            f"PRAGMA secure_delete = ON; PRAGMA query_only = {int(not write)};"
        )
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1)


def _create_if_missing(path: Path) -> None:
    """Builds the store aside and moves it into place, so that a kill never leaves half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size:
        return
    with _lock(path, "creation"):
        if path.exists() and path.stat().st_size:
            return
        draft = path.with_name(f"{path.name}-new")
        draft.write_bytes(b"")
        with Store(_engine(draft, write=True), path) as store:
            with store.writing() as connection:
                connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
                migrations.upgrade(connection)
            with store.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        draft.replace(path)


def _check_identity(path: Path) -> None:
    if not path.is_file():
        raise StoreError(f"There is no store at {path}. Check --db, or run a session or `playlab simulate`.")
    # As immutable, another program's database is neither locked nor recovered.
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise StoreError(f"{path} is not a Playlab store, and was left untouched. Check --db.")


def _check_writable(store: Store) -> None:
    with store.writing() as connection:
        connection.exec_driver_sql("DELETE FROM preferences WHERE 0")


def _lock(path: Path, name: str) -> FileLock:
    return FileLock(Path(f"{path}-locks") / name, thread_local=False)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        raise StoreError(_CAUSES.get(code, "The store {} failed: {}.").format(path, cause)) from error


_CAUSES = {
    sqlite3.SQLITE_BUSY: "Another program has locked the store {}. Close that program.",
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_READONLY: "The store {} is read-only. Allow writing to the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "The store {} cannot be opened. Check the rights to the file and its folder.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} failed or is full. Reconnect it or free some space.",
    sqlite3.SQLITE_CORRUPT: "The store {} is damaged, and was left untouched. Restore a backup.",
    sqlite3.SQLITE_NOTADB: "{} is not a Playlab store, and was left untouched. Check --db.",
}
