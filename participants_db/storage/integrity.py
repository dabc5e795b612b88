"""Telling a sound store from a damaged one, and from another program's file. Nothing here changes a byte."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from participants_db import migrations
from participants_db.errors import NotAStore, StoreError
from participants_db.storage import files
from participants_db.storage.copies import is_set_aside
from participants_db.storage.engines import (
    APPLICATION_ID,
    connect,
    damaged,
    not_a_store,
    translate_errors,
    uri_of,
)


def stored_revision(path: Path) -> str:
    """The revision of the store's format. Refuses a missing file, another program's, and a newer store."""
    if not path.is_file():
        refuse_if_moved(path)
        raise StoreError(
            f"There is no store at {path}. Check the path, or run a session or `playlab simulate`."
        )
    _check_identity(path)
    with translate_errors(path), closing(connect(path, "inspect")) as connection:
        if "alembic_version" not in table_names(connection):
            raise damaged(path)
        stored = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    if not (isinstance(stored, str) and stored.isdecimal()):
        raise damaged(path)
    return migrations.require_known(stored, path)


def refuse_if_moved(path: Path) -> None:
    """An empty store in a missing one's place would hand out its codes and orders again."""
    if path.exists():
        return
    if files.log_size(path):
        raise StoreError(
            f"{path} is gone, but its newest part, {files.log_of(path).name}, is still there. "
            "Put the store back beside it, or move that part to where the store went."
        )
    if any((backups := files.backup_folder(path)).glob("*")):
        raise StoreError(
            f"The store {path} was moved or deleted. Put it back, or name its new place with --db.\n"
            f'If it is lost, `playlab backup --restore --db "{path}"` brings back its newest backup.\n'
            f"To begin a new, empty store here, first move the folder {backups.name} elsewhere."
        )


def check_file(path: Path) -> None:
    """Reads the whole store, and raises DamagedStore if any part of it is not as it was written."""
    with translate_errors(path), closing(connect(path, "inspect")) as connection:
        connection.execute("PRAGMA writable_schema = OFF")  # a file that was cut short must fail
        page_bytes = connection.execute("PRAGMA page_size").fetchone()[0]
        cut_short = not files.log_size(path) and path.stat().st_size % page_bytes
        if cut_short or not is_sound(connection):
            raise damaged(path)


def is_sound(connection: sqlite3.Connection, schema: str = "main") -> bool:
    """`schema` names one of the connection's attached files."""
    if connection.execute(f"PRAGMA {schema}.integrity_check(1)").fetchone()[0] != "ok":
        return False
    queries = (
        f'SELECT 1 FROM {schema}."{table}" WHERE {torn_condition(connection, table)}'
        for table in table_names(connection)
    )
    return not any(connection.execute(query).fetchone() for query in queries)


def torn_condition(connection: sqlite3.Connection, table: str) -> str:
    """SQL that finds rows whose end has been zeroed.

    SQLite checks how pages are linked, so it misses the loss of a long value's last page.
    """
    tests = {
        "JSON": 'NOT json_valid("{0}") AND "{0}" IS NOT NULL',
        "TEXT": 'instr(CAST("{0}" AS BLOB), zeroblob(8))',
        "BLOB": 'substr("{0}", -64) = zeroblob(64)',
    }
    columns = connection.execute("SELECT name, type FROM pragma_table_info(?)", [table])
    return " OR ".join(f"({tests[kind].format(name)})" for name, kind in columns if kind in tests) or "0"


def table_names(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def column_names(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _check_identity(path: Path) -> None:
    other_database = False
    uri = uri_of(path, "immutable=1")  # so that another program's database is neither locked nor recovered
    with suppress(NotAStore), translate_errors(path), closing(sqlite3.connect(uri, uri=True)) as connection:
        # Without its log a sound store may look cut short, which this pragma lets pass.
        connection.execute("PRAGMA writable_schema = ON")
        if connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
            return
        tables = table_names(connection)
        other_database = bool(tables) and "gaze_chunks" not in tables
    was_a_store = files.backup_folder(path).exists() or is_set_aside(path)
    raise damaged(path) if was_a_store and not other_database else not_a_store(path)
