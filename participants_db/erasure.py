"""Removing every trace of a person but an anonymous payment and the fact of the erasure."""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import Timeout
from sqlalchemy import Connection, delete, func, insert, select, update

from experiment_protocols.errors import PlaylabError
from participants_db import migrations
from participants_db.enrolment.enrol import utc_now
from participants_db.enrolment.retired_codes import retire
from participants_db.errors import StoreError
from participants_db.recording.live import running_sessions
from participants_db.schema import metadata
from participants_db.schema.bookkeeping import erasures, payments
from participants_db.schema.recordings import sessions
from participants_db.sessions import Session
from participants_db.storage import backup, files
from participants_db.storage.engines import connect, explained
from participants_db.store import Store, open_store

ANONYMOUS: dict[str, Any] = {"session_id": None, "points": None}  # what a payment loses, with its time of day


class Leftovers(NamedTuple):
    backups: list[Path]  # that still hold an erased person, or cannot be read to tell
    unreachable: list[Path]  # folders whose backups are not there now, and so could not be checked


def erase(store: Store, session: Session) -> None:
    """If this is cut short, the person is either whole or gone, and `wipe` does the rest."""
    refuse_while_recording(store, "Erasing")
    try:
        with store.lock(session.uid).acquire(timeout=0.5):
            pass
    except Timeout:
        raise PlaylabError(
            f"The window of {session.code} is still open. Close its last page first."
        ) from None
    with backup.backup_lock(store.path):  # a backup under way would keep the log from being emptied
        with store.writing() as connection:
            forget(connection, session.uid, utc_now()[:10])
        wipe(store)
    back_up_erasures(store)


def back_up_erasures(store: Store) -> None:
    """Were the store lost now, a restore would learn of an erasure only from a newer backup."""
    if leftovers(store).backups:
        with suppress(StoreError):
            backup.back_up(store)


def forget(connection: Connection, uid: str, erased_at: str) -> bool:
    """Deletes the session's rows, if the store has any, and bars it from every later merge."""
    row = connection.execute(select(sessions.c.id, sessions.c.code_key).filter_by(uid=uid)).first()
    if row:
        day = func.substr(payments.c.paid_at, 1, 10)
        connection.execute(update(payments).filter_by(session_id=row.id).values(paid_at=day, **ANONYMOUS))
        connection.execute(delete(sessions).filter_by(id=row.id))
        retire(connection, row.code_key)
    if row or not connection.scalar(select(erasures.c.uid).filter_by(uid=uid)):
        connection.execute(delete(erasures).filter_by(uid=uid))
        connection.execute(insert(erasures).values(uid=uid, erased_at=erased_at, wiped=not row))
    return bool(row)


def unwiped(store: Store) -> list[str]:
    with store.reading() as connection:
        return list(connection.scalars(select(erasures.c.uid).filter_by(wiped=False)))


def wipe(store: Store) -> None:
    """Rewrites the store after an erasure: deleted rows linger in its log and in the gaps of its pages."""
    if not (uids := unwiped(store)):
        return
    if store.on_server:
        with explained(store), store.engine.connect() as connection:
            tables = ", ".join(metadata.tables)
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                f"VACUUM FULL {tables}"
            )
    else:
        _rewrite_file(store.path)
        with suppress(FileNotFoundError):  # Windows refuses while a file is open, and that must be told
            shutil.rmtree(scratch_folder(store))
        for uid in uids:
            for trace in files.lock_folder(store.path).glob(f"{uid}*"):
                trace.unlink()
    with store.writing() as connection:
        connection.execute(update(erasures).where(erasures.c.uid.in_(uids)).values(wiped=True))


def scratch_folder(store: Store) -> Path:
    """The place for passing files that hold people's data, since an erasure empties it."""
    return Path(f"{store.path}-scratch")


def leftovers(store: Store) -> Leftovers:
    erased = _erased(store)
    if not erased:
        return Leftovers([], [])
    with backup.backup_lock(store.path):
        backup.remove_drafts(store.path)
        holding = [copy for copy in backup.copies_of(store.path) if _may_hold(copy, set(erased))]
    return Leftovers(holding, backup.unreachable_folders(store.path))


def erase_from_backups(store: Store) -> None:
    """Repeats the store's erasures in each backup. A damaged, read-only or outdated one stays."""
    erased = _erased(store)
    for copy in leftovers(store).backups:
        with backup.backup_lock(store.path), suppress(StoreError, OSError):
            if files.checked_revision(copy) == migrations.newest():
                _erase_from_copy(copy, erased)


def adopt_erasures(store: Store) -> None:
    """After a restore: erases again whoever a newer backup, or the store set aside, knows to be erased."""
    for copy in backup.copies_of(store.path):
        erased = {}
        with suppress(StoreError), explained(copy), closing(connect(copy, "look")) as connection:
            erased = dict(connection.execute("SELECT uid, erased_at FROM erasures"))
        _forget_all(store, erased)


def refuse_while_recording(store: Store, work: str) -> None:
    """Long work on the store would hold up a session's saving."""
    for session in running_sessions(store):
        raise PlaylabError(f"{work} must wait while {session.code} is running. Let it end, or stop it.")


def _erased(store: Store) -> dict[str, str]:
    with store.reading() as connection:
        return {row.uid: row.erased_at for row in connection.execute(select(erasures))}


def _forget_all(store: Store, erased: dict[str, str]) -> None:
    with store.writing() as connection:
        for uid, erased_at in erased.items():
            forget(connection, uid, erased_at)
    wipe(store)


def _erase_from_copy(copy: Path, erased: dict[str, str]) -> None:
    made = copy.stat()
    try:
        with open_store(copy, write=True) as store:
            _forget_all(store, erased)
    finally:
        os.utime(copy, ns=(made.st_atime_ns, made.st_mtime_ns))  # it is no newer a backup for this


def _rewrite_file(path: Path) -> None:
    try:
        with explained(path), closing(connect(path, "write")) as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"Another program is reading the store {path}. Close that program.")
    except StoreError as error:
        raise StoreError(f"{error} Then erase again: the person is removed, but traces remain.") from error


def _may_hold(copy: Path, uids: set[str]) -> bool:
    try:
        with explained(copy), closing(connect(copy, "look")) as connection:
            held = connection.execute(
                "SELECT uid FROM sessions UNION SELECT uid FROM erasures WHERE NOT wiped"
            )
            return any(uid in uids for (uid,) in held)
    except StoreError:
        return True
