"""Erasing from a store's backups, and from the files that restores have set aside."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from experiment_protocols.codes import code_key
from experiment_protocols.files.atomic import move
from participants_db import migrations
from participants_db.erasure.rows import erase_from_file, erased_sessions
from participants_db.errors import DamagedStore, StoreError
from participants_db.storage import copies, files, integrity
from participants_db.storage.formats import migrate_file
from participants_db.storage.salvage import salvage_for_reading
from participants_db.store import Store


class Leftovers(NamedTuple):
    """The copies that an erasure has not reached."""

    backups: list[Path]  # that still hold an erased person, or cannot be read to tell
    unreachable: list[Path]  # folders whose backups are not there now, and so could not be checked


def leftovers(store: Store) -> Leftovers:
    if not (erased := erased_sessions(store)):
        return Leftovers([], [])
    with copies.backup_lock(store.path):
        holding = [copy for copy in copies.copies_of(store.path) if _may_hold(copy, erased)]
    return Leftovers(holding, copies.unreachable_folders(store.path))


def erase_from_backups(store: Store) -> None:
    """Repeats the store's erasures in each copy. A damaged or read-only backup stays, as a leftover.

    A set-aside file of which nothing is readable cannot be cleaned, and is deleted.
    """
    erased = erased_sessions(store)
    for copy in leftovers(store).backups:
        with copies.backup_lock(store.path), suppress(StoreError, OSError):
            try:
                _erase_from_copy(store, copy, erased)
            except DamagedStore:
                if copies.is_set_aside(copy):
                    for part in files.parts_of(copy):
                        part.unlink(missing_ok=True)


def erase_from_set_aside(store: Store) -> None:
    """These files are not backups: a restore has taken from them all that was readable."""
    erased = erased_sessions(store)
    for copy in filter(copies.is_set_aside, leftovers(store).backups):
        with copies.backup_lock(store.path), suppress(StoreError, OSError):
            _erase_from_copy(store, copy, erased)


def sessions_in_copies(store: Store, code: str) -> dict[str, Path]:
    """The sessions of this code in the store's copies: by uid, the newest copy that holds each."""
    found: dict[str, Path] = {}
    for copy in copies.copies_of(store.path):
        with suppress(StoreError):
            for (uid,) in copies.query_copy(
                copy, "SELECT uid FROM sessions WHERE code_key = ?", code_key(code)
            ):
                found.setdefault(uid, copy)
    return found


def _erase_from_copy(store: Store, copy: Path, erased: Mapping[str, str]) -> None:
    try:
        outdated = integrity.stored_revision(copy) != migrations.newest()
        integrity.check_file(copy)
    except DamagedStore:
        if not copies.is_set_aside(copy):
            raise
        _replace_by_salvage(store, copy, erased)
        return
    if outdated:
        migrate_file(store.path, copy)
    with Store(store.path, "write", copy) as opened:
        erase_from_file(opened, erased)


def _replace_by_salvage(store: Store, copy: Path, erased: Mapping[str, str]) -> None:
    """A name may lie in any unreadable page, so only what is readable can stay."""
    with copies.work_folder(store.path) as folder:
        salvage_for_reading(copy, sound := folder / "salvaged.db")
        with Store(sound, "write") as opened:
            erase_from_file(opened, erased)
        for part in files.parts_of(copy)[:-1]:
            part.unlink(missing_ok=True)
        move(sound, copy)


def _may_hold(copy: Path, erased: Mapping[str, str]) -> bool:
    """Both the table and its index are read, since in a damaged file either may have lost the session."""
    query = (
        "SELECT uid FROM sessions NOT INDEXED UNION ALL SELECT uid FROM sessions "
        "UNION ALL SELECT uid FROM erasures WHERE NOT wiped"
    )
    try:
        return any(uid in erased for (uid,) in copies.query_copy(copy, query))
    except StoreError:
        return True
