"""Verified copies of a store. A backup is a store itself, and every command opens one."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from experiment_protocols.files.atomic import move
from experiment_protocols.files.paths import full_path
from participants_db.errors import DamagedStore, NotAStore, StoreError
from participants_db.storage import copies, files, integrity
from participants_db.storage.engines import connect, translate_errors, uri_of
from participants_db.storage.transactions import Store

# Automatic backups: the newest always stay, and older ones while all of them fit in the budget.
KEEP_AT_LEAST = 2
KEEP_AT_MOST = 10
BUDGET_BYTES = 2 * 2**30
SPARE_BYTES = 200 * 2**20  # what a copy leaves free, so that it does not fill the next session's disk
_PAGES_A_STEP = 1024

OnProgress = Callable[[float], object]  # takes the share that is done


def back_up(
    store: Store,
    occasion: copies.Occasion = "automatic",
    folder: Path | None = None,
    on_progress: OnProgress | None = None,
) -> Path:
    """Copies the store, by default into the folder beside it. Only automatic backups are ever removed."""
    if store.on_server:
        raise StoreError(f"{store} is on a server. Back it up with pg_dump, or merge it into a file.")
    home = files.backup_folder(store.path)
    folder = full_path(folder) if folder else home
    folder.mkdir(parents=True, exist_ok=True)
    with copies.backup_lock(store.path):
        copy = copies.new_copy_name(store.path, occasion, folder)
        if folder != home:
            with suppress(OSError):  # a backup matters most when the store's disk is failing
                copies.list_elsewhere(store.path, copy)
        try:
            verified_copy(store.path, copy, on_progress)
        finally:
            store.checkpoint()
        if occasion == "automatic":
            _remove_old_backups(store.path, copy)
    return copy


def backup_report(store: Store, copy: Path) -> list[str]:
    """What to tell the user who asked for this backup."""
    lines = [f"Backed up and verified: {copy}"]
    if copy not in copies.backups_of(store.path):
        lines.append(
            "The store's own disk is full or read-only, so Playlab has no note of this copy. "
            "To restore from it, name the file. If you erase someone, delete it."
        )
    return lines


def verified_copy(path: Path, copy: Path, on_progress: OnProgress | None = None) -> None:
    """Copies the store as it stands at one moment. The copy takes its name only once it has passed."""
    if shutil.disk_usage(copy.parent).free < files.size_of(path) + SPARE_BYTES:
        raise StoreError(f"{copy.parent} has no room for a copy of {path}. Free some space.")
    draft = files.draft_of(copy)
    try:
        with translate_errors(path), closing(connect(path, "inspect")) as source:
            source.execute("BEGIN")
            tables = integrity.table_names(source)  # this first read fixes the moment
            with translate_errors(copy):
                _copy_pages(source, draft, on_progress)
                faithful = _is_faithful(source, draft, tables)
        if not faithful:
            integrity.check_file(path)
            raise StoreError(f"The copy in {copy.parent} did not read back as written. Use another disk.")
        move(draft, copy)
    finally:
        draft.unlink(missing_ok=True)


def _copy_pages(source: sqlite3.Connection, draft: Path, on_progress: OnProgress | None) -> None:
    def step(_status: int, left: int, total: int) -> None:
        os.fsync(file.fileno())  # one flush of the whole copy would hold up a session's saving on this disk
        if on_progress:
            on_progress(1 - left / total)

    with draft.open("wb") as file, closing(sqlite3.connect(draft)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        source.backup(target, pages=_PAGES_A_STEP, progress=step)
        os.fsync(file.fileno())


def _is_faithful(source: sqlite3.Connection, copy: Path, tables: list[str]) -> bool:
    try:
        with translate_errors(copy):
            source.execute("ATTACH ? AS copy", [uri_of(copy, "immutable=1")])
            if any(_lacks_a_row(source, table) for table in tables):
                return False
            source.execute("COMMIT")  # the rest reads only the copy, so the store's checkpoints can go on
            return integrity.is_sound(source, "copy")
    except (DamagedStore, NotAStore):
        return False


def _lacks_a_row(source: sqlite3.Connection, table: str) -> bool:
    same = " AND ".join(f'theirs."{name}" IS ours."{name}"' for name in integrity.column_names(source, table))
    twin = f'SELECT 1 FROM copy."{table}" AS theirs WHERE {same}'
    return bool(source.execute(f'SELECT 1 FROM main."{table}" AS ours WHERE NOT EXISTS ({twin})').fetchone())


def _remove_old_backups(path: Path, newest: Path) -> None:
    """A backup that holds a session which the newest lacks, and which nobody erased, is never removed."""
    accounted_for = set(copies.query_copy(newest, "SELECT uid FROM sessions UNION SELECT uid FROM erasures"))
    older = [
        copy
        for copy in copies.backups_of(path)
        if copy.parent == files.backup_folder(path) and "-automatic" in copy.name and copy != newest
    ]
    used = newest.stat().st_size
    for place, copy in enumerate(older, 2):
        used += copy.stat().st_size
        if place > KEEP_AT_MOST or (place > KEEP_AT_LEAST and used > BUDGET_BYTES):
            with suppress(StoreError, OSError):
                if accounted_for.issuperset(copies.query_copy(copy, "SELECT uid FROM sessions")):
                    copy.unlink()
