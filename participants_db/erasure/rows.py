"""Deleting a session from one store or backup, and rewriting that so that nothing lingers."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from participants_db.enrolment.retired_codes import retire
from participants_db.errors import StoreError
from participants_db.schema import metadata
from participants_db.schema.bookkeeping import erasures, payments
from participants_db.schema.pairs import exchanges
from participants_db.schema.recordings import sessions
from participants_db.storage import engines
from participants_db.storage.transactions import empty_the_log
from participants_db.store import Store

ANONYMOUS: dict[str, Any] = dict.fromkeys(("session_id", "points", "name"))  # a payment loses its time too


def erased_sessions(store: Store) -> dict[str, str]:
    """The day of each erasure, by the session's uid."""
    with store.reading() as connection:
        return {row.uid: row.erased_at for row in connection.execute(select(erasures))}


def unfinished_erasures(store: Store) -> list[str]:
    """The uids of sessions that are deleted, but may linger until the store is rewritten."""
    with store.reading() as connection:
        return list(connection.scalars(select(erasures.c.uid).filter_by(wiped=False)))


def delete_sessions(connection: Connection, erased: Mapping[str, str]) -> int:
    """Bars the sessions from every later merge, and deletes those that the store has. Returns how many."""
    known, deleted = set(connection.scalars(select(erasures.c.uid))), 0
    for uid, day in erased.items():
        row = connection.execute(select(sessions.c.id, sessions.c.code_key).filter_by(uid=uid)).first()
        if row:
            paid_on = func.substr(payments.c.paid_at, 1, 10)
            connection.execute(
                update(payments).filter_by(session_id=row.id).values(paid_at=paid_on, **ANONYMOUS)
            )
            connection.execute(delete(sessions).filter_by(id=row.id))
            retire(connection, [row.code_key])
            deleted += 1
        if row or uid not in known:
            connection.execute(update(exchanges).filter_by(partner=uid).values(partner=None))
            connection.execute(delete(erasures).filter_by(uid=uid))
            connection.execute(insert(erasures).values(uid=uid, erased_at=day, wiped=not row))
    return deleted


def rewrite(store: Store) -> None:
    """Deleted rows linger in the log, and in the gaps of pages, until this is done."""
    if store.on_server:
        with engines.translate_errors(store), store.engine.connect() as connection:
            autocommit = connection.execution_options(isolation_level="AUTOCOMMIT")
            autocommit.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")
        return
    with store.write_lock() as connection:
        connection.exec_driver_sql("VACUUM")
        if not empty_the_log(connection, engines.BUSY_WAIT_S):
            raise StoreError(f"Another program is reading the store {store}. Close that program.")


def mark_finished(store: Store, uids: list[str]) -> None:
    with store.writing() as connection:
        connection.execute(update(erasures).where(erasures.c.uid.in_(uids)).values(wiped=True))


def erase_from_file(copy: Store, erased: Mapping[str, str]) -> None:
    """For a backup or a draft, which has no other files to clean."""
    with copy.writing() as connection:
        delete_sessions(connection, erased)
    if uids := unfinished_erasures(copy):
        rewrite(copy)
        mark_finished(copy, uids)
