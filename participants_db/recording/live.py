"""What a session has recorded since the last look. Each read is a few rows from an index."""

from typing import Any

from sqlalchemy import select

from participants_db.records import Answer, Event, Record, Trial, read_games_in
from participants_db.schema.recordings import answers, events, sessions, trials
from participants_db.sessions import Session, sessions_by_uid
from participants_db.store import Store


def running_sessions(store: Store) -> list[Session]:
    """Unlike `list_sessions`, this does not load everyone."""
    with store.reading() as connection:
        uids = connection.scalars(select(sessions.c.uid).filter_by(status="running")).all()
    return [session for session in sessions_by_uid(store, uids) if session.progress == "running"]


class Follower:
    """Keeps a record up to date, without its keys, looks and AOIs. Use it from one thread at a time."""

    def __init__(self, store: Store, session: Session) -> None:
        self.record = Record(session)
        self._store = store
        self._last_ids = dict.fromkeys((events, trials, answers), 0)

    def update(self, session: Session) -> None:
        record = self.record
        parts: Any = (
            (events, Event, record.events),
            (trials, Trial, record.trials),
            (answers, Answer, record.answers),
        )
        record.session = session
        with self._store.reading() as connection:
            for table, kind, known in parts:
                query = select(table.c.id, *table.c[kind._fields]).filter_by(session_id=session.id)
                for row in connection.execute(
                    query.where(table.c.id > self._last_ids[table]).order_by(table.c.id)
                ):
                    known.append(kind._make(row[1:]))
                    self._last_ids[table] = row.id
            record.games = read_games_in(connection, session, keys=False)
