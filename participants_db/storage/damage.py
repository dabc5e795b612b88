"""What could not be read from a damaged store, and how a session that lost rows is marked."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, update

from participants_db.schema.bookkeeping import notes, payments
from participants_db.schema.pairs import exchanges
from participants_db.schema.recordings import sessions

DAMAGED_REASON = "Part of the recording was lost to damage of the store"
# A session's tables that are not part of its recording.
BOOKKEEPING = (notes.name, payments.name, exchanges.name)

RowCounts = dict[str, int | None]  # by table; None where not even the number is known


@dataclass
class Damage:
    tables: set[str] = field(default_factory=set)  # that may have lost rows
    # By uid: how many rows a session should have, in each table that may have lost some of them.
    incomplete: dict[str, RowCounts] = field(default_factory=dict)
    # Codes by uid, of the sessions whose own row is unreadable. A code may be unreadable too.
    unreadable: dict[str, str | None] = field(default_factory=dict)

    def recording_of(self, uid: str) -> RowCounts:
        """The session's entry in `incomplete`, without its notes and payments."""
        counts = self.incomplete.get(uid, {})
        return {table: count for table, count in counts.items() if table not in BOOKKEEPING}


def missing_in_words(missing: Mapping[str, int | None]) -> str:
    """From numbers of missing rows by table to "3 of its trials, an unknown number of its key events"."""
    return ", ".join(
        "its screen and how far it came"
        if table == sessions.name
        else f"{count or 'an unknown number'} of its {table.replace('_', ' ')}"
        for table, count in missing.items()
    )


def mark_as_damaged(connection: Connection, session_id: int, missing: Mapping[str, int | None]) -> None:
    """Excludes the session, so that no analysis takes it for whole, and says why in a note."""
    exclusion = update(sessions).values(slot=None, dismissal="excluded", dismissal_reason=DAMAGED_REASON)
    connection.execute(exclusion.filter_by(id=session_id, dismissal=None))
    note = {
        "session_id": session_id,
        "uid": uuid.uuid4().hex,
        "written_at": datetime.now(UTC).isoformat(timespec="microseconds"),
        "text": f"{DAMAGED_REASON}: {missing_in_words(missing)}.",
    }
    connection.execute(insert(notes), note)
