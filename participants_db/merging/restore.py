"""Rebuilding a store from its newest sound backup and everything later that can still be read."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from sqlalchemy import select

from experiment_protocols.codes import code_key
from experiment_protocols.files.atomic import move
from participants_db import migrations
from participants_db.enrolment import retired_codes
from participants_db.erasure.rows import erase_from_file, erased_sessions
from participants_db.errors import DamagedStore, NewerStore, NotAStore, StoreError
from participants_db.merging.losses import RestoreReport, find_losses
from participants_db.merging.merge import merge_sessions
from participants_db.merging.session import MergeOptions, merge_anonymous_payments
from participants_db.preferences import write_preference
from participants_db.schema.bookkeeping import preferences
from participants_db.sessions import list_sessions
from participants_db.storage import copies, files, integrity
from participants_db.storage.backup import back_up, verified_copy
from participants_db.storage.engines import uri_of
from participants_db.storage.formats import create_file, migrate_file
from participants_db.storage.register import read_register, register_codes
from participants_db.storage.salvage import salvage
from participants_db.store import Store

_SUFFIX = "R"  # for someone whose code is another person's in the backup


def restore(path: Path, backup: Path | None = None) -> RestoreReport:
    """Builds the new store aside, so a failure changes nothing, and after a kill it can be repeated.

    Where the two disagree about what a session recorded, the backup is believed. The exception is a merge
    that replaced the recording, unless `backup` names the copy from before that merge.
    """
    _refuse_unless_replaceable(path)
    if backup:
        try:
            _check(backup)
        except DamagedStore:
            raise DamagedStore(
                f"{backup} is damaged, and was left untouched. Choose another backup."
            ) from None
    with copies.backup_lock(path):
        newest, later = _newest_backup_and_later_files(path)
        if not (backup or newest or later):
            raise StoreError(
                f"There is no store at {path}, and no backup of it. Check --db, or name one: --restore FILE."
            )
        report = RestoreReport(path, backup or newest)
        with copies.work_folder(path) as folder:
            sources = [newest, *later] if newest and newest != report.backup else later
            replaced_since = not backup and newest is not None and "-before-replacing" in newest.name
            draft = _rebuild(folder, sources, report, replaced_since)
            _refuse_unless_replaceable(path)
            report.set_aside = _set_aside(path)
            move(draft, path)
    with Store(path, "write") as store, suppress(StoreError):  # the store is restored, even if this fails
        if report.lost_codes:
            register_codes(store, report.lost_codes)
        back_up(store)
    return report


def _check(copy: Path) -> None:
    integrity.stored_revision(copy)
    integrity.check_file(copy)


def _newest_backup_and_later_files(path: Path) -> tuple[Path | None, list[Path]]:
    """The later ones, oldest first, are damaged backups, what a killed restore set aside, and the store."""
    later = [path] if path.exists() else []
    for copy in copies.copies_of(path):
        with suppress(DamagedStore, NotAStore):
            if not copies.is_set_aside(copy):
                _check(copy)
                return copy, later
        later.insert(0, copy)
    return None, later


def _rebuild(folder: Path, sources: list[Path], report: RestoreReport, replaced_since: bool) -> Path:
    file = folder / "restored.db"
    if report.backup:
        verified_copy(report.backup, file)
        migrate_file(file, file)
    else:
        create_file(file, file)
    register = read_register(report.path)
    with Store(file, "write") as draft, ExitStack() as opened:
        readable = {}
        for number, path in enumerate(sources):
            with suppress(DamagedStore):
                copy = folder / f"source-{number}.db"
                readable[path] = opened.enter_context(_open_source(path, copy, report.backup))
        if not (report.backup or readable):
            raise DamagedStore(
                f"Nothing in {report.path} can be read, and it has no sound backup in "
                f"{files.backup_folder(report.path)}. Name a backup from another disk: --restore FILE."
            )
        report.store_was_read = report.path in readable or (
            not report.path.exists() and any(map(copies.is_set_aside, readable))
        )
        erase_from_file(draft, _erasures_in_copies(report.path) | register.erased)
        for place, source in enumerate(readable.values(), 1):
            replace = [session.code for session in list_sessions(draft)] if replaced_since else []
            # Only the last file gives damaged recordings, since a later file may have them whole.
            options = MergeOptions(_SUFFIX, replace, restoring=True, take_damaged=place == len(readable))
            _take_everything(draft, source, options, report)
        find_losses(draft, report)
        with draft.writing() as connection:
            lost = map(code_key, report.lost_codes.values())
            retired_codes.retire(connection, [*lost, *retired_codes.keys_of(register.retired)])
    return file


def _open_source(path: Path, copy: Path, backup: Path | None) -> Store:
    with suppress(DamagedStore, NotAStore):
        if integrity.stored_revision(path) == migrations.newest():
            integrity.check_file(path)
            return Store(path, "inspect")
    damage = salvage(path, copy, backup)  # this also migrates a sound store of an older format
    source = Store(copy, "read")
    source.damage = damage
    return source


def _take_everything(draft: Store, source: Store, options: MergeOptions, report: RestoreReport) -> None:
    erase_from_file(draft, erased_sessions(source))
    report.payments += merge_anonymous_payments(draft, source)
    report.add(merge_sessions(draft, source, options), source.damage)
    with draft.writing() as ours, source.reading() as theirs:
        retired_codes.retire(ours, retired_codes.keys_of(retired_codes.retired_numbers(theirs)))
        for name, value in theirs.execute(select(preferences)):
            if name != retired_codes.PREFERENCE:
                write_preference(ours, name, value)


def _erasures_in_copies(path: Path) -> dict[str, str]:
    """Whoever any copy knows to be erased stays erased."""
    erased: dict[str, str] = {}
    for copy in copies.copies_of(path):
        with suppress(StoreError):
            erased |= dict(
                copies.query_copy(copy, "SELECT uid, erased_at FROM erasures WHERE erased_at NOT NULL")
            )
    return erased


def _set_aside(path: Path) -> Path | None:
    aside = copies.new_copy_name(path, "set-aside")
    for part, new_name in zip(files.parts_of(path), files.parts_of(aside), strict=True):
        with suppress(FileNotFoundError):
            move(part, new_name)
    return aside if aside.exists() else None


def _refuse_unless_replaceable(path: Path) -> None:
    try:
        integrity.stored_revision(path)
    except StoreError as error:
        if isinstance(error, NotAStore | NewerStore):
            raise
    try:
        with closing(sqlite3.connect(uri_of(path, "mode=rw"), timeout=0, uri=True)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
    except sqlite3.Error as error:  # any other failure is the reason for restoring
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StoreError(f"{path} is in use. Close the console and any session first.") from None
