"""Opening a store: a station's file, a backup or a PostgreSQL database."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_data_path
from sqlalchemy import inspect

from experiment_protocols.files.atomic import move
from experiment_protocols.files.paths import full_path
from participants_db import migrations
from participants_db.errors import DamagedStore, StoreError
from participants_db.storage import files, integrity
from participants_db.storage.backup import back_up, verified_copy
from participants_db.storage.copies import is_set_aside
from participants_db.storage.damage import Damage
from participants_db.storage.engines import Access
from participants_db.storage.formats import create_file, migrate_file
from participants_db.storage.salvage import salvage, salvage_for_reading
from participants_db.storage.transactions import ServerStore, Store

__all__ = [
    "Store",
    "StoreError",
    "default_target",
    "open_for_backup",
    "open_store",
    "open_untouched",
    "station_path",
]


def default_target() -> str | Path:
    """The store that is used without --db."""
    return os.environ.get("PLAYLAB_DB") or user_data_path("Playlab", appauthor=False) / "playlab.db"


def open_store(
    target: str | Path | None = None, *, write: bool = False, create: bool = False, recording: bool = True
) -> Store:
    """Checks and opens the store, by default the user's own, for reading unless `write` or `create` is set.

    A PostgreSQL URL opens for writing only where `recording` is off. A damaged file is refused, but what is
    readable in one that a restore has set aside can be read.
    """
    target, access = target or default_target(), _access(write or create)
    if _is_url(target) and not (access == "write" and recording):
        return _open_server(str(target), access, create)
    path = station_path(target)
    if create:
        _create_if_missing(path)
    try:
        return _open_file(path, access)
    except DamagedStore:
        if access == "write" or not is_set_aside(path):
            raise
    store = _open_copy(path, salvage_for_reading)
    logging.getLogger(__name__).warning(
        "%s is damaged. Unreadable sessions are left out, and partly readable ones count as excluded.", path
    )
    return store


def open_untouched(target: str | Path) -> Store:
    """Opens another station's store, or a backup, without changing it.

    Of a damaged file this gives what is readable, and the store's `damage` says what is not.
    """
    if _is_url(target):
        return open_store(target)
    path = station_path(target)
    try:
        return _open_file(path, "inspect" if files.log_size(path) else "read")
    except DamagedStore:
        return _open_copy(path, salvage)


def open_for_backup(target: str | Path | None) -> Store:
    """Opens the store in whatever format it has, with no need of space on its disk. A backup checks it."""
    if _is_url(target := target or default_target()):
        return open_store(target)
    integrity.stored_revision(path := station_path(target))
    return Store(path, "read")


def station_path(target: str | Path | None) -> Path:
    """The file that --db names, for work that a server's store is not for."""
    target = target or default_target()
    if _is_url(target):
        raise StoreError("A station records to a file, not to a server. Name a file, and merge it later.")
    return full_path(target)


def _access(write: bool) -> Access:
    return "write" if write else "read"


def _is_url(target: str | Path) -> bool:
    return isinstance(target, str) and "://" in target


def _open_file(path: Path, access: Access) -> Store:
    outdated = integrity.stored_revision(path) != migrations.newest()
    integrity.check_file(path)
    if outdated and access != "write":
        return _open_copy(path, _migrated_copy)
    with ExitStack() as on_failure:
        store = on_failure.enter_context(Store(path, access))
        if access == "write":
            with store.writing() as connection:
                connection.exec_driver_sql("DELETE FROM alembic_version WHERE 0")  # fails if read-only
            if outdated:
                _back_up_and_migrate(store)
        store.checkpoint()
        on_failure.pop_all()
    return store


def _open_copy(path: Path, make: Callable[[Path, Path], Damage | None]) -> Store:
    """Reading changes nothing, so an older or damaged store is read through a temporary copy."""
    with ExitStack() as on_failure:
        copy = Path(on_failure.enter_context(TemporaryDirectory(prefix="playlab-"))) / "copy.db"
        damage = make(path, copy)
        store = Store(path, "read", copy)
        store.damage, store.cleanup = damage, on_failure.pop_all()
    return store


def _migrated_copy(path: Path, copy: Path) -> None:
    verified_copy(path, copy)
    migrate_file(copy, copy)


def _back_up_and_migrate(store: Store) -> None:
    with store.lock("migration"):
        if integrity.stored_revision(store.path) != migrations.newest():
            back_up(store, "before-migration")
            migrate_file(store.path, store.path)


def _create_if_missing(path: Path) -> None:
    """Builds the store aside and moves it into place, so that a kill never leaves half of one."""
    if path.exists():
        return
    integrity.refuse_if_moved(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.lock(path, "creation"):
        if not path.exists():
            create_file(path, draft := path.with_name(f"{path.name}-new"))
            move(draft, path)


def _open_server(address: str, access: Access, create: bool) -> Store:
    with ExitStack() as on_failure:
        store = on_failure.enter_context(ServerStore(address, access))
        with store.reading() as connection:
            tables = set(inspect(connection).get_table_names())
            if {"alembic_version", "gaze_chunks"} <= tables:
                stored = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
                outdated = migrations.require_known(stored, store) != migrations.newest()
            elif tables:
                raise StoreError(
                    f"{store} is not a Playlab store, and was left untouched. Use an empty database."
                )
            elif not (outdated := create):
                raise StoreError(f"{store} is empty. Fill it with `playlab merge`.")
        if outdated:
            if access != "write":
                raise StoreError(
                    f"{store} was made by an older Playlab. `playlab merge` brings it up to date."
                )
            with store.writing() as connection:
                migrations.upgrade(connection)
        on_failure.pop_all()
    return store
