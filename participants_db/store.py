"""Opening a store, and the transactions through which everything else reaches it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock
from platformdirs import user_cache_path, user_data_path
from sqlalchemy import Connection, Engine, inspect

from experiment_protocols.files.paths import full_path
from participants_db import migrations
from participants_db.errors import StoreError
from participants_db.storage import engines, files
from participants_db.storage.backup import back_up
from participants_db.storage.engines import BUSY_WAIT_S, Access, explained


def default_target() -> str | Path:
    return os.environ.get("PLAYLAB_DB") or user_data_path("Playlab", appauthor=False) / "playlab.db"


class Store:
    """Safe to share between threads. Make one with `open_store`."""

    on_server = False

    def __init__(self, engine: Engine, path: Path) -> None:
        self.engine = engine
        self.path = path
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
        """One consistent view, even while a session records."""
        with explained(self), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        """All or nothing, on disk when it ends, and with no other writer in between."""
        with explained(self), self.engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(wait_s * 1000)}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return _lock(self.path, name)


class ServerStore(Store):
    """A PostgreSQL database that gathers the stations' stores. Its `path` only places this PC's locks."""

    on_server = True

    def __init__(self, address: str, write: bool) -> None:
        url = engines.server_url(address)
        self._name, self._write = engines.without_password(url), write
        folder = hashlib.blake2b(self._name.encode(), digest_size=8).hexdigest()
        super().__init__(engines.server_engine(url), user_cache_path("Playlab", appauthor=False) / folder)

    def __str__(self) -> str:
        return self._name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with explained(self), self.engine.begin() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def writing(self, wait_s: float = BUSY_WAIT_S) -> Iterator[Connection]:
        with explained(self), self.engine.begin() as connection:
            if not self._write:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({files.APPLICATION_ID})")
            yield connection


def open_store(
    target: str | Path | None = None, *, write: bool = False, create: bool = False, recording: bool = True
) -> Store:
    """Opens the store, by default the user's own, for reading only unless `write` or `create` is set.

    A PostgreSQL URL opens for writing only where `recording` is off.
    """
    target, write = target or default_target(), write or create
    if _is_url(target) and not (write and recording):
        return _open_server(str(target), write, create)
    return _open_file(station_path(target), "write" if write else "read", create)


def open_untouched(target: str | Path) -> Store:
    """Opens another station's store, or a backup, without changing a byte of it."""
    if _is_url(target):
        return open_store(target)
    with files.as_a_copy(path := station_path(target)):
        return _open_file(path, "look", create=False)


def station_path(target: str | Path | None) -> Path:
    """The file that --db names, for work that a server's store is not for."""
    target = target or default_target()
    if _is_url(target):
        raise StoreError("A station records to a file, not to a server. Name a file, and merge it later.")
    return full_path(target)


def _is_url(target: str | Path) -> bool:
    return isinstance(target, str) and "://" in target


def _open_file(path: Path, access: Access, create: bool) -> Store:
    if create:
        _create_if_missing(path)
    outdated = files.checked_revision(path) != migrations.newest()
    with ExitStack() as on_failure:
        store = on_failure.enter_context(Store(engines.file_engine(path, access), path))
        if access == "write":
            with store.writing() as connection:
                connection.exec_driver_sql("DELETE FROM alembic_version WHERE 0")  # fails if read-only
            if outdated:
                _back_up_and_migrate(store)
        elif outdated:
            store.engine = engines.file_engine(_migrated_copy(store), access)
        on_failure.pop_all()
    return store


def _back_up_and_migrate(store: Store) -> None:
    with store.lock("migration"):
        if files.checked_revision(store.path) != migrations.newest():
            back_up(store, "before-migration")
            _migrate(store.path)


def _migrated_copy(store: Store) -> Path:
    """Reading changes nothing, so an older store is read through a passing copy."""
    copy = Path(store.cleanup.enter_context(TemporaryDirectory(prefix="playlab-"))) / store.path.name
    files.verified_copy(store.path, copy)
    _migrate(copy)
    return copy


def _migrate(path: Path) -> None:
    with Store(engines.file_engine(path, "write"), path) as store:
        with explained(path), store.engine.begin() as connection:
            # SQLite alters a table by dropping it, which would cascade to every row that refers to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.exec_driver_sql(f"PRAGMA application_id = {files.APPLICATION_ID}")
            migrations.upgrade(connection)
        with explained(path), store.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def _create_if_missing(path: Path) -> None:
    """Builds the store aside and moves it into place, so that a kill never leaves half of one."""
    if path.exists() or engines.log_of(path).exists():  # SQLite would write an old log into a new store
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with _lock(path, "creation"):
        if path.exists():
            return
        draft = path.with_name(f"{path.name}-new")
        draft.write_bytes(b"")
        _migrate(draft)
        draft.replace(path)


def _open_server(address: str, write: bool, create: bool) -> Store:
    with ExitStack() as on_failure:
        store = on_failure.enter_context(ServerStore(address, write))
        with store.reading() as connection:
            tables = set(inspect(connection).get_table_names())
            if {"alembic_version", "gaze_chunks"} <= tables:
                stored = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
                outdated = migrations.known(stored, store) != migrations.newest()
            elif tables:
                raise StoreError(
                    f"{store} is not a Playlab store, and was left untouched. Use an empty database."
                )
            elif not (outdated := create):
                raise StoreError(f"{store} is empty. Fill it with `playlab merge`.")
        if outdated:
            if not write:
                raise StoreError(
                    f"{store} was made by an older Playlab. `playlab merge` brings it up to date."
                )
            with store.writing() as connection:
                migrations.upgrade(connection)
        on_failure.pop_all()
    return store


def _lock(path: Path, name: str) -> FileLock:
    return FileLock(files.lock_folder(path) / name, thread_local=False)
