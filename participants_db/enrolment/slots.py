"""Changes to an enrolled session that must keep its order of games."""

from collections.abc import Mapping
from itertools import count
from typing import Any

from sqlalchemy import Connection, select, update

from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.counterbalance import cell_for_slot
from experiment_protocols.protocol.resolved import Protocol
from participants_db.schema.recordings import sessions
from participants_db.sessions import Session
from participants_db.store import Store


def free_slot(connection: Connection, row: Mapping[str, Any]) -> int:
    """The row's own slot if that is free, or else the first free one of the same cell.

    Later enrolments then fill the slots in between, which keeps the design level.
    """
    counter = {name: row[name] for name in ("kind", "design", "station_number")}
    used = set(connection.scalars(select(sessions.c.slot).filter_by(**counter)))
    if row["slot"] is not None and row["slot"] not in used:
        return row["slot"]
    cells = len(Protocol.model_validate_json(row["protocol"]).cells())
    first_cell = cell_for_slot(0, cells, row["station_number"], row["station"]["stations"])
    return next(slot for slot in count((row["cell"] - first_cell) % cells, cells) if slot not in used)


def reinstate(store: Store, session: Session) -> None:
    """Takes back a no-show, drop-out or exclusion, so that the session counts for its order again."""
    with store.writing() as connection:
        row = connection.execute(select(sessions).filter_by(id=session.id)).one()._asdict()
        if row["dismissal"] is None:
            raise PlaylabError(f"{session.code} counts already, so there is nothing to take back.")
        change = update(sessions).filter_by(id=session.id).values(dismissal=None, dismissal_reason=None)
        connection.execute(
            change.values(slot=free_slot(connection, row), reinstatements=row["reinstatements"] + 1)
        )


def take_current_equipment(store: Store, session: Session, station: Station) -> None:
    """A session that has not begun runs with today's monitor and tracker, not those of its enrolment."""
    counted_as = {"number": session.station.number, "stations": session.station.stations}
    change = update(sessions).filter_by(id=session.id, status="enrolled")
    with store.writing() as connection:
        connection.execute(change.values(station=station.model_dump() | counted_as))
