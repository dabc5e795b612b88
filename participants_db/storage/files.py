"""Checking and copying a store's file.

Only SQLite may open such a file: closing any other handle on it drops this process's locks.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from participants_db import migrations
from participants_db.errors import DamagedStore, StoreError, UnknownStore
from participants_db.storage.engines import connect, damaged, explained, foreign, log_of, uri_of

APPLICATION_ID = int.from_bytes(b"Plab")
WHOLE_CHECK_BYTES = 32 * 2**20  # a larger store is checked whole by each backup, not at each start
SPARE_BYTES = 200 * 2**20  # what a copy leaves free, so that it does not fill the next session's disk
_BULK_TABLES = ("gaze_chunks", "key_events", "checkpoints", "events", "looks", "trials")
_PAGES_A_STEP = 4096
_TORN = {  # SQLite checks how pages are linked, so it misses the loss of a long value's last page
    "sessions": "NOT json_valid(protocol)",
    "events": "NOT json_valid(data)",
    "gaze_chunks": "substr(samples, -64) = zeroblob(64)",
}

OnProgress = Callable[[float], object]  # takes the share that is done


def checked_revision(path: Path) -> str:
    """The schema's revision, once the file has proved to be a sound store. Changes no byte."""
    if not path.is_file():
        if log_of(path).exists():
            raise StoreError(
                f"{path} is gone, but its newest part, {log_of(path).name}, is still there. "
                "Put the store back beside it, or move that part to where the store went."
            )
        raise StoreError(
            f"There is no store at {path}. Check the path, or run a session or `playlab simulate`."
        )
    try:
        _check_identity(path)
    except UnknownStore:
        if backup_folder(path).exists():  # so it was a store once
            raise damaged(path) from None
        raise
    with explained(path), closing(connect(path, "look")) as connection:
        stored = connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
        revision = migrations.known(stored, path)
        whole = size_of(path) <= WHOLE_CHECK_BYTES or damage_note(path).exists()
        vital = [f'("{name}")' for name in _tables(connection) if name not in _BULK_TABLES]
        for table in [""] if whole else vital:
            _check(connection, f"quick_check{table}", path)
        _check_long_values(connection, _TORN if whole else ["sessions"], path)
        page_bytes = connection.execute("PRAGMA page_size").fetchone()[0]
        if path.stat().st_size % page_bytes and size_of(path) == path.stat().st_size:  # no log to mend it
            raise damaged(path)
    return revision


@contextmanager
def as_a_copy(path: Path) -> Iterator[None]:
    """For a backup or another station's store, where restoring is no remedy."""
    try:
        yield
    except DamagedStore:
        raise DamagedStore(f"{path} is damaged, and was left untouched. Choose another backup.") from None


def verified_copy(path: Path, copy: Path, on_progress: OnProgress | None = None) -> None:
    """Copies the store as it stands at one moment. The copy takes its name only once it has passed."""
    if shutil.disk_usage(copy.parent).free < size_of(path) + SPARE_BYTES:
        raise StoreError(f"{copy.parent} has no room for a copy of {path}. Free some space.")
    draft = draft_of(copy)
    try:
        with explained(path), closing(connect(path, "look")) as source:
            source.execute("BEGIN")
            tables = _tables(source)  # this first read fixes the moment
            _check_long_values(source, _TORN, path)
            with explained(copy):
                _copy_pages(source, draft, on_progress)
                sound = _is_faithful(source, draft, tables)
            if not sound:
                _check(source, "main.integrity_check", path)
                raise StoreError(f"The copy in {copy.parent} did not read back as written. Use another disk.")
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(copy: Path) -> Path:
    return copy.with_name(f"{copy.name}.part")


def size_of(path: Path) -> int:
    """In bytes, with the log."""
    try:
        return path.stat().st_size + log_of(path).stat().st_size
    except FileNotFoundError:
        return path.stat().st_size


def backup_folder(path: Path) -> Path:
    return Path(f"{path}-backups")


def lock_folder(path: Path) -> Path:
    return Path(f"{path}-locks")


def damage_note(path: Path) -> Path:
    """While this file exists, the store is checked whole before it opens."""
    return lock_folder(path) / "damaged"


def _check_identity(path: Path) -> None:
    # As immutable, another program's database is neither locked nor recovered.
    with explained(path), closing(sqlite3.connect(uri_of(path, "immutable=1"), uri=True)) as connection:
        # Without its log a sound store may look cut short, which this pragma lets pass.
        connection.execute("PRAGMA writable_schema = ON")
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise foreign(path)


def _copy_pages(source: sqlite3.Connection, draft: Path, on_progress: OnProgress | None) -> None:
    def step(_status: int, left: int, total: int) -> None:
        if on_progress:
            on_progress(1 - left / total)

    draft.write_bytes(b"")
    with closing(sqlite3.connect(draft)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        source.backup(target, pages=_PAGES_A_STEP, progress=step)


def _is_faithful(source: sqlite3.Connection, copy: Path, tables: list[str]) -> bool:
    try:
        with explained(copy):
            source.execute("ATTACH ? AS copy", [uri_of(copy, "immutable=1")])
            _check(source, "copy.integrity_check", copy)
            return not any(_lacks_a_row(source, table) for table in tables)
    except (DamagedStore, UnknownStore):
        return False


def _lacks_a_row(source: sqlite3.Connection, table: str) -> bool:
    columns = [name for (name,) in source.execute("SELECT name FROM pragma_table_info(?, 'main')", [table])]
    same = " AND ".join(f'theirs."{name}" IS ours."{name}"' for name in columns)
    twin = f'SELECT 1 FROM copy."{table}" AS theirs WHERE {same}'
    return bool(source.execute(f'SELECT 1 FROM main."{table}" AS ours WHERE NOT EXISTS ({twin})').fetchone())


def _check(connection: sqlite3.Connection, pragma: str, path: Path) -> None:
    if connection.execute(f"PRAGMA {pragma}").fetchone()[0] != "ok":
        raise damaged(path)


def _check_long_values(connection: sqlite3.Connection, tables: Iterable[str], path: Path) -> None:
    if any(connection.execute(f"SELECT 1 FROM {table} WHERE {_TORN[table]}").fetchone() for table in tables):
        raise damaged(path)


def _tables(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
