"""Building a sound store from all that can still be read in a damaged one, of whatever format."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import create_engine, inspect, select

from participants_db import migrations
from participants_db.errors import DamagedStore, NotAStore
from participants_db.schema.recordings import sessions
from participants_db.storage.damage import Damage, mark_as_damaged
from participants_db.storage.engines import connect, translate_errors
from participants_db.storage.formats import create_file, migrate_file
from participants_db.storage.integrity import column_names, table_names
from participants_db.storage.readable_rows import ReadableRows, rows_or_none
from participants_db.storage.transactions import Store

_NOT_DATA = ("alembic_version", "sqlite_sequence")


class _Files(NamedTuple):
    damaged: sqlite3.Connection
    sound: sqlite3.Connection


def salvage(path: Path, into: Path, backup: Path | None = None) -> Damage:
    """Writes a store of the newest format, and changes no byte at `path`.

    A session whose own row is unreadable takes that row from the `backup`, if that has it.
    Raises DamagedStore if nothing at all can be read.
    """
    try:
        with translate_errors(path), closing(connect(path, "inspect")) as damaged:
            create_file(into, into, _revision(damaged, path))
            with translate_errors(into), closing(connect(into, "write")) as sound:
                sound.executescript("PRAGMA foreign_keys = OFF; BEGIN;")
                damage = _copy_readable(_Files(damaged, sound), backup)
                sound.execute("COMMIT")
    except (DamagedStore, NotAStore) as error:
        raise DamagedStore(
            f"{path} is damaged, and nothing in it can be read. Choose another backup."
        ) from error
    migrate_file(into, into)
    return damage


def salvage_for_reading(path: Path, into: Path) -> Damage:
    """Like `salvage`, for a store that is used on its own: sessions that lost rows are marked in it."""
    damage = salvage(path, into)
    with Store(into, "write") as store, store.writing() as connection:
        for id, uid in connection.execute(select(sessions.c.id, sessions.c.uid)).all():
            if tables := damage.recording_of(uid):
                mark_as_damaged(connection, id, dict.fromkeys(tables))
    return damage


def _revision(damaged: sqlite3.Connection, path: Path) -> str:
    """As stored, or else the last one that has the file's tables and columns."""
    for (stored,) in rows_or_none(damaged, "SELECT version_num FROM alembic_version") or []:
        if isinstance(stored, str) and stored.isdecimal():
            return migrations.require_known(stored, path)
    found = {table: column_names(damaged, table) for table in table_names(damaged) if table not in _NOT_DATA}
    fitting = []
    with create_engine("sqlite://").begin() as connection:
        for revision in migrations.revisions():
            migrations.upgrade(connection, revision)
            built = inspect(connection)
            names = {t: [column["name"] for column in built.get_columns(t)] for t in built.get_table_names()}
            if found and all(names.get(table) == columns for table, columns in found.items()):
                fitting.append(revision)
    if not fitting:
        raise DamagedStore(str(path))
    return fitting[-1]


def _copy_readable(files: _Files, backup: Path | None) -> Damage:
    tables = [table for table in table_names(files.sound) if table not in _NOT_DATA]
    complete = {table for table in tables if _copy_table(files, table)}
    damage = Damage({table for table in tables if _lacks_rows(files, table, table in complete)})
    if sessions.name in damage.tables:
        _account_for_sessions(files, backup, damage)
    for table in tables:
        if "session_id" in column_names(files.sound, table):
            if table in damage.tables:
                _account_for_rows(files, table, damage)
            _drop_orphans(files.sound, table)
    return damage


def _copy_table(files: _Files, table: str) -> bool:
    """Whether every row that SQLite knows of was copied."""
    columns = column_names(files.sound, table)
    if column_names(files.damaged, table) != columns:
        return False
    rows, complete = ReadableRows(files.damaged, table), True
    for row in rows:
        try:
            files.sound.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(columns))})', row)
        except sqlite3.IntegrityError:  # a garbled row
            complete = False
    return complete and rows.complete


def _lacks_rows(files: _Files, table: str, complete: bool, session_id: int | None = None) -> bool:
    """An index, where the table has one, is a second witness of how many rows there were."""
    expected = _indexed_count(files.damaged, table, session_id)
    return not complete if expected is None else expected > _count(files.sound, table, session_id)


def _indexed_count(damaged: sqlite3.Connection, table: str, session_id: int | None) -> int | None:
    if session_id:
        queries = [_count_query(table, session_id)]
    else:
        indexes = rows_or_none(damaged, "SELECT name FROM pragma_index_list(?)", (table,)) or []
        queries = [f'SELECT count(rowid) FROM "{table}" INDEXED BY "{index}"' for (index,) in indexes]
    return max((rows[0][0] for query in queries if (rows := rows_or_none(damaged, query))), default=None)


def _count(sound: sqlite3.Connection, table: str, session_id: int | None) -> int:
    return sound.execute(_count_query(table, session_id)).fetchone()[0]


def _count_query(table: str, session_id: int | None) -> str:
    return f'SELECT count(*) FROM "{table}"' + (f" WHERE session_id = {session_id}" if session_id else "")


def _account_for_sessions(files: _Files, backup: Path | None, damage: Damage) -> None:
    """The indexes of uids and of codes tell which sessions there were."""
    uids, codes = (
        dict(rows_or_none(files.damaged, f"SELECT id, {name} FROM sessions ORDER BY {name}") or [])
        for name in ("uid", "code_key")
    )
    for id in sorted(uids.keys() - {id for (id,) in files.sound.execute("SELECT id FROM sessions")}):
        damage.unreadable[uids[id]] = codes[id].upper() if isinstance(codes.get(id), str) else None
        if backup and _take_session_row(files.sound, backup, id, uids[id]):
            damage.incomplete[uids[id]] = {sessions.name: None}


def _take_session_row(sound: sqlite3.Connection, backup: Path, id: int, uid: str) -> bool:
    names = ", ".join(f'"{name}"' for name in column_names(sound, "sessions") if name not in ("id", "slot"))
    with closing(connect(backup, "inspect")) as source:
        columns = set(column_names(source, "sessions"))
        rows = rows_or_none(source, f"SELECT {names} FROM sessions WHERE uid = ?", (uid,))
    with suppress(sqlite3.IntegrityError):
        if rows and columns >= set(column_names(sound, "sessions")):
            sound.execute(f"INSERT INTO sessions (id, {names}) VALUES ({id}{', ?' * len(rows[0])})", rows[0])
            return True
    return False


def _account_for_rows(files: _Files, table: str, damage: Damage) -> None:
    parents = [name for name in _parents(files.sound, table) if name not in damage.tables]
    for id, uid in files.sound.execute("SELECT id, uid FROM sessions").fetchall():
        had_any = all(_count(files.sound, parent, id) for parent in parents)
        if had_any and _lacks_rows(files, table, complete=False, session_id=id):
            damage.incomplete.setdefault(uid, {})[table] = _indexed_count(files.damaged, table, id)


def _parents(sound: sqlite3.Connection, table: str) -> list[str]:
    """The tables whose key is part of this one's, as a game's is part of its key events'."""
    keys = {
        name: {key for (key,) in sound.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [name])}
        for name in table_names(sound)
    }
    return [name for name, key in keys.items() if {"session_id"} < key < keys[table]]


def _drop_orphans(sound: sqlite3.Connection, table: str) -> None:
    """A payment whose session is unreadable stays in the ledger, as an erased person's does."""
    orphaned = "session_id NOT IN (SELECT id FROM sessions)"
    if table == "payments":
        personal = {"session_id", "points", "name"}.intersection(column_names(sound, table))
        sound.execute(
            f"UPDATE payments SET {', '.join(f'{name} = NULL' for name in personal)} WHERE {orphaned}"
        )
    else:
        sound.execute(f'DELETE FROM "{table}" WHERE {orphaned}')
