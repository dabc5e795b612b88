"""Connections to a store's file or server, and their failures in plain words."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Literal

from sqlalchemy import URL, Engine, create_engine, exc, make_url
from sqlalchemy.pool import QueuePool

from experiment_protocols.errors import missing_extra
from participants_db.errors import DamagedStore, StoreError, UnknownStore

BUSY_WAIT_S = 5.0
CONNECT_WAIT_S = 10

# "read" tidies SQLite's log into the file when it is the last to close; "look" changes no byte.
Access = Literal["write", "read", "look"]


def log_of(path: Path) -> Path:
    """SQLite's log, which holds the newest changes while the store is open, and after a crash."""
    return Path(f"{path}-wal")


def uri_of(path: PurePath, options: str) -> str:
    """SQLite refuses file://server/share, so a Windows share goes into the URI's path."""
    place = path.as_uri().removeprefix("file://")
    return f"file://{place if place.startswith('/') else f'//{place}'}?{options}"


def connect(path: Path, access: Access) -> sqlite3.Connection:
    has_log = log_of(path).exists()
    if (
        access != "write"
        and not has_log
        and not (os.access(path.parent, os.W_OK) and os.access(path, os.W_OK))
    ):
        mode = "immutable=1"  # SQLite cannot keep its index of the log here, and without a log it needs none
    else:
        mode = "mode=ro" if access == "look" and has_log else "mode=rw"
    connection = sqlite3.connect(
        uri_of(path, mode), BUSY_WAIT_S, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            f"PRAGMA secure_delete = ON; PRAGMA query_only = {int(access != 'write')};"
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
def explained(store: object) -> Iterator[None]:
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
            raise foreign(store) from error
        first_line = str(cause).partition("\n")[0]
        raise StoreError(_CAUSES.get(code, _OTHER_CAUSE).format(store, first_line)) from error


def damaged(store: object) -> DamagedStore:
    return DamagedStore(
        f"The store {store} is damaged, and was left untouched.\n"
        f'`playlab backup --restore --db "{store}"` sets it aside and brings back its newest backup.'
    )


def foreign(store: object) -> UnknownStore:
    return UnknownStore(f"{store} is not a Playlab store, and was left untouched. Choose another file.")


_OTHER_CAUSE = "The store {} failed: {}. Check its path or address."
_CAUSES = {
    sqlite3.SQLITE_BUSY: "Another program has locked the store {}. Close that program.",
    sqlite3.SQLITE_FULL: "The disk that holds {} is full. Free some space.",
    sqlite3.SQLITE_READONLY: "The store {} is read-only. Allow writing to the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "The store {} cannot be opened. Check the rights to the file and its folder.",
    sqlite3.SQLITE_IOERR: "The disk that holds {} failed or is full. Reconnect it or free some space.",
}
