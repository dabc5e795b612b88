"""Making a store's file, and bringing one up to the newest format."""

from pathlib import Path

from participants_db import migrations
from participants_db.storage.engines import APPLICATION_ID
from participants_db.storage.transactions import Store


def create_file(path: Path, file: Path, revision: str = "head") -> None:
    """Writes an empty store to `file`, under the locks of the store at `path`."""
    file.write_bytes(b"")
    migrate_file(path, file, revision)


def migrate_file(path: Path, file: Path, revision: str = "head") -> None:
    """Migrates `file` in one transaction, under the locks of the store at `path`."""
    with Store(path, "write", file) as store, store.write_lock() as connection:
        with connection.begin():
            # SQLite alters a table by dropping it, which would cascade to every row that refers to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
            migrations.upgrade(connection, revision)
        connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
