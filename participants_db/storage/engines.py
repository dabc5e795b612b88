"""Connections to a store's file or server, and their failures in plain words."""

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Literal

from sqlalchemy import URL, Engine, create_engine, exc, make_url
from sqlalchemy.pool import QueuePool

from experiment_protocols.errors import missing_extra
from participants_db.errors import DamagedStore, NotAStore, StoreError
from participants_db.storage.files import log_of, log_size

SQLITE_VERSION = sqlite3.sqlite_version
BUSY_WAIT_S = 5.0
CONNECT_WAIT_S = 10
APPLICATION_ID = int.from_bytes(b"Plab")

# "read" changes no row, but may move SQLite's log into the file. "inspect" changes no byte.
Access = Literal["write", "read", "inspect"]


def uri_of(path: PurePath, options: str) -> str:
    """SQLite refuses file://server/share, so a Windows share goes into the URI's path."""
    place = path.as_uri().removeprefix("file://")
    return f"file://{place if place.startswith('/') else f'//{place}'}?{options}"


def connect(path: Path, access: Access) -> sqlite3.Connection:
    """A store can be read even where its disk is full or read-only."""
    if access == "write":
        return _connect(path, access, "mode=rw")
    has_log = log_of(path).exists()
    if has_log or (os.access(path.parent, os.W_OK) and os.access(path, os.W_OK)):
        try:
            return _connect(path, access, "mode=ro" if access == "inspect" and has_log else "mode=rw")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                raise
    # SQLite cannot keep its shared index of the log on this disk, so nobody is writing there either.
    if not log_size(path):
        return _connect(path, access, "immutable=1")
    without_locks = "win32-none" if sys.platform == "win32" else "unix-none"
    return _connect(path, access, f"mode=ro&vfs={without_locks}", locking_mode="EXCLUSIVE")


def _connect(path: Path, access: Access, options: str, locking_mode: str = "NORMAL") -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri_of(path, options), BUSY_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.executescript(
            f"PRAGMA locking_mode = {locking_mode}; PRAGMA query_only = {int(access != 'write')};"
            # Without this, SQLite reads nothing at all of a file that was cut short.
            f"PRAGMA writable_schema = {int(access == 'inspect')};"
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 0;"  # Store makes the checkpoints
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def file_engine(path: Path, access: Access) -> Engine:
    return create_engine(
        "sqlite://",
        creator=lambda: connect(path, access),
        poolclass=QueuePool,
        max_overflow=-1,
        json_serializer=_strict_json,
    )


def server_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
        raise StoreError(
            "--db takes a file, or a URL such as postgresql://user:password@host/database. "
            "Write an @ in the password as %40."
        )
    return url


def without_password(url: URL) -> str:
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database).render_as_string()


def server_engine(url: URL) -> Engine:
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": CONNECT_WAIT_S, "client_encoding": "utf8"},
            json_serializer=_strict_json,
            hide_parameters=True,
        )
    except ImportError:
        raise missing_extra("PostgreSQL", "postgres") from None


def _strict_json(value: object) -> str:
    """JSON has no NaN, and PostgreSQL holds to that, so such a number is stored as missing."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


@contextmanager
def translate_errors(store: object) -> Iterator[None]:
    """Turns a database's error into a StoreError that names the store, the cause and the remedy."""
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_CORRUPT:
            raise damaged(store) from error
        if code == sqlite3.SQLITE_NOTADB:
            raise not_a_store(store) from error
        first_line = str(cause).partition("\n")[0]
        raise StoreError(_CAUSES.get(code, _OTHER_CAUSE).format(store, first_line)) from error


def damaged(store: object) -> DamagedStore:
    return DamagedStore(
        f"The store {store} is damaged, and was left untouched.\n"
        f'`playlab backup --restore --db "{store}"` rebuilds it from its backups and all that is readable.'
    )


def not_a_store(store: object) -> NotAStore:
    return NotAStore(f"{store} is not a Playlab store, and was left untouched. Choose another file.")


def refused(store: object, code: int) -> StoreError:
    """The error for one of SQLite's result codes."""
    return StoreError(_CAUSES[code].format(store))


_OTHER_CAUSE = "The store {} failed: {}. Check its path or address."
_CAUSES = {
    sqlite3.SQLITE_BUSY: "Another program has locked the store {}. Close that program.",
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_READONLY: "The store {} is read-only. Allow writing to the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "The store {} cannot be opened. Check the rights to the file and its folder.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} failed or is full. Reconnect it or free some space.",
}
