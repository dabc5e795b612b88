"""Verified copies of a store. A backup is a store itself, and every command opens one."""

import platform
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock

from experiment_protocols.files.paths import full_path
from participants_db.errors import DamagedStore, StoreError, UnknownStore
from participants_db.storage import files
from participants_db.storage.engines import connect, explained, uri_of
from participants_db.storage.files import backup_folder

if TYPE_CHECKING:
    from participants_db.store import Store

# Automatic backups: the newest always stay, and older ones while all of them fit in the budget.
KEEP_AT_LEAST = 2
KEEP_AT_MOST = 10
BUDGET_BYTES = 2 * 2**30
_LIST = "elsewhere.txt"  # of the backups that were written to other folders, one a line

Occasion = Literal["automatic", "manual", "before-migration", "before-replacing"]


def back_up(
    store: "Store",
    occasion: Occasion = "automatic",
    folder: Path | None = None,
    on_progress: files.OnProgress | None = None,
) -> Path:
    """Copies the store, by default into the folder beside it. Only automatic backups are ever removed."""
    if store.on_server:
        raise StoreError(f"{store} is on a server. Back it up with pg_dump, or merge it into a file.")
    home = backup_folder(store.path)
    folder = full_path(folder) if folder else home
    folder.mkdir(parents=True, exist_ok=True)
    with backup_lock(store.path):
        remove_drafts(store.path)
        # Two stations may back up to one stick, so the name says whose a copy is.
        stem = store.path.stem if folder == home else f"{store.path.stem}-{platform.node().partition('.')[0]}"
        copy = _free_name(folder, stem, occasion)
        if folder != home:
            _remember(store.path, copy)
        try:
            files.verified_copy(store.path, copy, on_progress)
        except DamagedStore:
            files.damage_note(store.path).touch()
            raise
        _empty_the_log(store.path)
        if occasion == "automatic":
            _thin_out(store.path, copy)
    return copy


def restore(path: Path, backup: Path | None = None) -> tuple[Path, Path | None]:
    """Puts a backup, by default the newest, in the store's place: returns it, and where the store went."""
    with backup_lock(path):
        backup = backup or next(iter(backups_of(path)), None)
        if backup is None:
            raise StoreError(f"There is no backup in {backup_folder(path)}. Name one: --restore FILE.")
        _refuse_unless_replaceable(path)
        backup_folder(path).mkdir(exist_ok=True)
        fresh = files.draft_of(backup_folder(path) / path.name)  # where an erasure finds it after a kill
        with files.as_a_copy(backup):
            files.checked_revision(backup)
            files.verified_copy(backup, fresh)
        aside = _free_name(backup_folder(path), path.stem, "set-aside")
        for ending in ("-wal", "-shm", ""):  # the log goes first, so that it never meets the other file
            with suppress(FileNotFoundError):
                Path(f"{path}{ending}").replace(f"{aside}{ending}")
        fresh.replace(path)
        files.damage_note(path).unlink(missing_ok=True)
    return backup, aside if aside.exists() else None


def backup_lock(path: Path) -> FileLock:
    return FileLock(files.lock_folder(path) / "backup")


def backups_of(path: Path) -> list[Path]:
    """Newest first."""
    return [copy for copy in copies_of(path) if "-set-aside" not in copy.name]


def copies_of(path: Path) -> list[Path]:
    """The backups, wherever they were written, and what a restore set aside; newest first."""
    found = [*backup_folder(path).glob("*.db"), *filter(Path.is_file, _elsewhere(path))]
    # A log that was set aside still holds data once its store has been deleted.
    found += [
        log for log in backup_folder(path).glob("*set-aside*.db-wal") if not log.with_suffix(".db").exists()
    ]
    return sorted(found, key=lambda copy: (copy.stat().st_mtime_ns, copy.name), reverse=True)


def unreachable_folders(path: Path) -> list[Path]:
    """Those that lack a backup which was written there. Two USB sticks often go by one path."""
    return sorted({copy.parent for copy in _elsewhere(path) if not copy.is_file()})


def remove_drafts(path: Path) -> None:
    """Removes what a killed backup left. Call it with the backup lock held."""
    for draft in [*backup_folder(path).glob("*.part"), *map(files.draft_of, _elsewhere(path))]:
        if draft.exists():  # a read-only disk refuses to unlink even what is not there
            draft.unlink()


def _session_uids(path: Path, table: Literal["sessions", "erasures"] = "sessions") -> set[str]:
    with explained(path), closing(connect(path, "look")) as connection:
        return {uid for (uid,) in connection.execute(f"SELECT uid FROM {table}")}


def _elsewhere(path: Path) -> list[Path]:
    try:
        lines = (backup_folder(path) / _LIST).read_text(encoding="utf-8", errors="replace").split("\n")
    except FileNotFoundError:
        return []
    return [Path(line) for line in dict.fromkeys(lines) if line.endswith(".db")]


def _remember(path: Path, copy: Path) -> None:
    backup_folder(path).mkdir(exist_ok=True)
    with (backup_folder(path) / _LIST).open("a", encoding="utf-8") as listing:
        listing.write(f"\n{copy}")


def _refuse_unless_replaceable(path: Path) -> None:
    try:
        files.checked_revision(path)
    except StoreError as error:
        if isinstance(error, UnknownStore):
            raise
    try:
        with closing(sqlite3.connect(uri_of(path, "mode=rw"), timeout=0, uri=True)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
    except sqlite3.Error as error:  # any other failure is the reason for restoring
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StoreError(f"{path} is in use. Close the console and any session first.") from None


def _free_name(folder: Path, stem: str, occasion: str) -> Path:
    start = f"{stem}-{datetime.now():%Y-%m-%d-%H%M%S}-{occasion}"
    names = (folder / f"{start}{f'-{number}' if number > 1 else ''}.db" for number in count(1))
    return next(name for name in names if not name.exists())


def _empty_the_log(path: Path) -> None:
    """Moves the log into the file, so that the file alone is whole if someone copies it by hand."""
    with suppress(StoreError), explained(path), closing(connect(path, "write")) as connection:
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _thin_out(path: Path, newest: Path) -> None:
    """A backup that holds a session which the newest lacks, and which nobody erased, is never removed."""
    accounted_for = _session_uids(newest) | _session_uids(newest, "erasures")
    older = [
        copy
        for copy in backups_of(path)
        if copy.parent == backup_folder(path) and "-automatic" in copy.name and copy != newest
    ]
    used = newest.stat().st_size
    for place, copy in enumerate(older, 2):
        used += copy.stat().st_size
        if place > KEEP_AT_MOST or (place > KEEP_AT_LEAST and used > BUDGET_BYTES):
            with suppress(StoreError, OSError):
                if _session_uids(copy) <= accounted_for:
                    copy.unlink()
