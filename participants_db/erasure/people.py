"""Erasing a person from the store, and from the files beside it."""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from datetime import date
from typing import NamedTuple

from filelock import Timeout
from sqlalchemy import select, update

from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.retired_codes import keys_of, retire, retired_numbers
from participants_db.erasure import rows
from participants_db.erasure.backups import erase_from_set_aside, sessions_in_copies
from participants_db.erasure.jobs import erasure_lock, scratch_folder
from participants_db.errors import StoreError
from participants_db.recording.live import running_sessions
from participants_db.schema.bookkeeping import erasures
from participants_db.schema.recordings import sessions
from participants_db.sessions import Session
from participants_db.storage import files
from participants_db.storage.copies import backup_lock
from participants_db.storage.register import read_register, register_erasures
from participants_db.store import Store


class AbsentSession(NamedTuple):
    """One that is not in the store, but in a copy of it, or among those that a restore could not read."""

    uid: str
    code: str


def erase(store: Store, session: Session | AbsentSession) -> None:
    """If this is cut short, the person is either whole or gone, and `finish_erasures` does the rest."""
    refuse_while_recording(store, "Erasing")
    try:
        with store.lock(session.uid).acquire(timeout=0.5):
            pass
    except Timeout:
        raise PlaylabError(
            f"The window of {session.code} is still open. Close its last page first."
        ) from None
    with erasure_lock(store):
        with store.writing() as connection:
            rows.delete_sessions(connection, {session.uid: date.today().isoformat()})
            # An absent session has traces beside the store too, and a code.
            connection.execute(update(erasures).filter_by(uid=session.uid).values(wiped=False))
            retire(connection, [code_key(session.code)])
        _remove_traces(store)


def apply_erasures(store: Store, erased: Mapping[str, str]) -> int:
    """Repeats another store's erasures, given as days by uid. Returns how many sessions that deleted."""
    with store.reading() as connection:
        held = not erased.keys().isdisjoint(connection.scalars(select(sessions.c.uid)))
    with erasure_lock(store) if held or rows.unfinished_erasures(store) else nullcontext():
        with store.writing() as connection:
            deleted = rows.delete_sessions(connection, erased)
        _remove_traces(store)
    return deleted


def finish_erasures(store: Store) -> None:
    """Removes what an erasure left because it was killed, or blocked by another program."""
    refuse_while_recording(store, "Erasing")
    with erasure_lock(store):
        _remove_traces(store)


def absent_sessions(store: Store, code: str) -> list[AbsentSession]:
    """Those of this code that are neither in the store nor erased."""
    registered = read_register(store.path).codes
    uids = [uid for uid in registered if code_key(registered[uid]) == code_key(code)]
    with store.reading() as connection:
        known = {*connection.scalars(select(sessions.c.uid)), *connection.scalars(select(erasures.c.uid))}
    found = dict.fromkeys([*uids, *sessions_in_copies(store, code)])
    return [AbsentSession(uid, code.strip()) for uid in found if uid not in known]


def was_erased(store: Store, code: str) -> bool:
    """As far as anything still tells: a lab's own code is forgotten with the last copy that holds it."""
    with store.reading() as connection:
        retired = code_key(code) in keys_of(retired_numbers(connection))
    return retired or not rows.erased_sessions(store).keys().isdisjoint(sessions_in_copies(store, code))


def refuse_while_recording(store: Store, work: str) -> None:
    """Long work on the store would hold up a session's saving."""
    for session in running_sessions(store):
        raise PlaylabError(f"{work} must wait while {session.code} is running. Let it end, or stop it.")


def _remove_traces(store: Store) -> None:
    if not (uids := rows.unfinished_erasures(store)):
        return
    try:
        with backup_lock(store.path):  # a backup under way would keep the log from being emptied
            rows.rewrite(store)
        with suppress(FileNotFoundError):  # Windows refuses while a file is open, and that must be told
            shutil.rmtree(scratch_folder(store))
        for uid in uids:
            for folder in (files.lock_folder(store.path), files.device_folder(store.path)):
                for trace in folder.glob(f"{uid}*"):
                    trace.unlink()
        if not store.on_server:
            with store.reading() as connection:
                register_erasures(store, rows.erased_sessions(store), retired_numbers(connection))
    except (PlaylabError, OSError) as error:
        cause = (
            f"{error.filename}: {error.strerror}. Close that file, or free some space."
            if isinstance(error, OSError)
            else error
        )
        raise StoreError(f"{cause} Then erase again: the person is removed, but traces remain.") from error
    erase_from_set_aside(store)
    rows.mark_finished(store, uids)
