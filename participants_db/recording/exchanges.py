"""Storing and finding the rounds that a host has settled."""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select

from participants_db.records import Exchange
from participants_db.schema.pairs import exchanges
from participants_db.sessions import Session
from participants_db.store import Store

_INSERT = insert(exchanges)


def add_exchanges(connection: Connection, sides: Iterable[tuple[Session, Exchange]]) -> None:
    if rows := [{"session_id": session.id, **exchange._asdict()} for session, exchange in sides]:
        connection.execute(_INSERT, rows)


def read_exchanges(store: Store, session: Session) -> list[Exchange]:
    query = select(*exchanges.c[Exchange._fields]).filter_by(session_id=session.id)
    with store.reading() as connection:
        return list(map(Exchange._make, connection.execute(query)))
