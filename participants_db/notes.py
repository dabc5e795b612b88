"""What the experimenter writes down about a session. It is for the lab, and no export reads it."""

import uuid
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import insert, select

from experiment_protocols.errors import PlaylabError
from participants_db.schema.bookkeeping import notes
from participants_db.sessions import Session
from participants_db.store import Store

MAX_NOTE_LENGTH = 2000


class Note(NamedTuple):
    written_at: str
    text: str


def add_note(store: Store, session: Session, text: str) -> None:
    row = {
        "session_id": session.id,
        "uid": uuid.uuid4().hex,
        "written_at": datetime.now(UTC).isoformat(timespec="microseconds"),
        "text": typed_text(text, "A note", MAX_NOTE_LENGTH),
    }
    with store.writing() as connection:
        connection.execute(insert(notes), row)


def notes_of(store: Store, session: Session) -> list[Note]:
    query = select(notes.c.written_at, notes.c.text).filter_by(session_id=session.id)
    with store.reading() as connection:
        return [Note(*row) for row in connection.execute(query.order_by(notes.c.written_at))]


def typed_text(text: str, what: str, longest: int) -> str:
    """The text as it is stored. `what` names it in the error, as in "A note"."""
    text = text.replace("\0", "").replace("\r\n", "\n").strip()  # PostgreSQL cannot hold a NUL
    if not 0 < len(text) <= longest:
        raise PlaylabError(f"{what} needs between 1 and {longest:,} characters.")
    return text
