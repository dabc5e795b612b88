"""A live tracker's gaze arrives in thousands of small chunks, which are slow to read and to copy."""

from sqlalchemy import delete, func, select, update

from participants_db.schema.recordings import gaze_chunks
from participants_db.sessions import Session
from participants_db.store import Store

JOINED_BYTES = 2**20


def join_gaze(store: Store, session: Session) -> None:
    """Changes no sample. Each join is a short transaction, so a kill or another session loses nothing."""
    chunk, own = gaze_chunks.c, gaze_chunks.c.session_id == session.id
    with store.reading() as connection:
        query = select(chunk.id, chunk.fields, func.length(chunk.samples)).where(own).order_by(chunk.id)
        groups: dict[tuple[int, str], list[int]] = {}
        total = 0
        for number, fields, size in connection.execute(query):
            groups.setdefault((total // JOINED_BYTES, fields), []).append(number)
            total += size
    for first, *_, last in (group for group in groups.values() if len(group) > 1):
        within = own & chunk.id.between(first, last)
        with store.writing() as connection:
            joined = b"".join(connection.scalars(select(chunk.samples).where(within).order_by(chunk.id)))
            connection.execute(update(gaze_chunks).where(own, chunk.id == last).values(samples=joined))
            connection.execute(delete(gaze_chunks).where(within, chunk.id != last))
