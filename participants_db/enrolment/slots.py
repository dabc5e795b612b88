"""Slots: a session's place in its station's walk through the conditions and the counterbalancing."""

from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import Any

from sqlalchemy import Connection, func, select, update

from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.counterbalance import SlotCounter
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.groups import Membership
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive, shuffled
from participants_db.schema.recordings import sessions
from participants_db.sessions import Session
from participants_db.store import Store


def take_slot(connection: Connection, design: Design, kind: str, station: Station) -> dict[str, Any]:
    """The columns of a session that gets the lowest slot that nobody holds."""
    owner = {"kind": kind, "design": design.counter_name, "station_number": station.number}
    slot = sessions.c.slot
    free, highest = connection.execute(select(func.count(slot), func.max(slot)).filter_by(**owner)).one()
    if highest is not None and free != highest + 1:
        free = min(set(range(highest)).difference(connection.scalars(select(slot).filter_by(**owner))))
    counter = SlotCounter(design.counter_name, len(design.conditions), station.number, station.stations)
    protocol = design.conditions[counter.condition(free)]
    return owner | _columns_of(protocol) | {"slot": free, "cell": counter.cell(free, len(protocol.cells))}


def new_group(connection: Connection, design: Design, kind: str, seed: int) -> Membership:
    """It gets the lowest slot that no other group holds. A group holds its own while any member counts."""
    members = connection.execute(select(*sessions.c["membership", "kind", "design", "dismissal"]))
    groups = [(Membership(**row.membership), row) for row in members if row.membership]
    held = {
        group.slot
        for group, row in groups
        if (row.kind, row.design, row.dismissal) == (kind, design.counter_name, None)
    }
    # The ending keeps apart the groups of different hosts.
    name = f"G{len({group.name for group, _ in groups}) + 1:02d}-{derive(seed, 'name') % 16**5:05x}"
    return Membership(name, seed, next(slot for slot in count() if slot not in held))


def place_in_group(
    connection: Connection, design: Design, kind: str, station: Station, group: Membership
) -> dict[str, Any]:
    """The columns of the group's next member, who gets the side and the cell that it has fewest of.

    The condition and the order of blocks are the group's, since its members wait for each other.
    """
    counter = SlotCounter(design.counter_name, len(design.conditions), station.number, station.stations)
    protocol = design.conditions[counter.condition(group.slot)]
    orders = list(dict.fromkeys(cell.order for cell in protocol.cells))
    order = orders[counter.cell(group.slot, len(orders))]
    query = select(*sessions.c["membership", "cell"]).filter_by(design=design.counter_name, dismissal=None)
    members = [row for row in connection.execute(query) if (row.membership or {}).get("name") == group.name]
    side = min((0, 1), key=[row.membership["side"] for row in members].count)
    taken, on_side = (
        Counter(row.cell for row in members),
        [r.cell for r in members if r.membership["side"] == side],
    )
    cells = [number for number, cell in enumerate(protocol.cells) if cell.order == order]
    cell = min(shuffled(cells, group.seed, "cells"), key=lambda each: (taken[each], on_side.count(each)))
    owner = {"kind": kind, "design": design.counter_name, "station_number": station.number}
    return owner | _columns_of(protocol) | {"cell": cell, "membership": group._replace(side=side)._asdict()}


def free_slot(connection: Connection, row: Mapping[str, Any]) -> int:
    """The row's own slot if that is free, or else the first free one of the same condition and cell.

    Later enrolments then fill the slots in between, which keeps the design level.
    """
    owner = {name: row[name] for name in ("kind", "design", "station_number")}
    used = set(connection.scalars(select(sessions.c.slot).filter_by(**owner)))
    if row["slot"] is not None and row["slot"] not in used:
        return row["slot"]
    protocol = Protocol.model_validate_json(row["protocol"])
    counter = SlotCounter(
        row["design"], protocol.condition_count, row["station_number"], row["station"]["stations"]
    )
    wanted, cells = (protocol.condition_number, row["cell"]), len(protocol.cells)
    free = (slot for slot in count() if slot not in used)
    return next(slot for slot in free if (counter.condition(slot), counter.cell(slot, cells)) == wanted)


def reinstate(store: Store, session: Session) -> None:
    """Takes back a no-show, drop-out or exclusion, so that the session counts for its cell again."""
    with store.writing() as connection:
        row = connection.execute(select(sessions).filter_by(id=session.id)).one()._asdict()
        if row["dismissal"] is None:
            raise PlaylabError(f"{session.code} counts already, so there is nothing to take back.")
        change = update(sessions).filter_by(id=session.id).values(dismissal=None, dismissal_reason=None)
        slot = None if row["membership"] else free_slot(connection, row)
        connection.execute(change.values(slot=slot, reinstatements=row["reinstatements"] + 1))


def replace_station(store: Store, session: Session, station: Station) -> None:
    """The session keeps the station's number under which it was counted."""
    counted_as = {"number": session.station.number, "stations": session.station.stations}
    with store.writing() as connection:
        change = update(sessions).filter_by(id=session.id)
        connection.execute(change.values(station=station.model_dump() | counted_as))


def replace_protocol(store: Store, session: Session, design: Design) -> None:
    """For a session that has begun no task. It keeps its slot unless the counterbalancing has changed."""
    with store.writing() as connection:
        if design.counter_name == session.design:
            columns = _columns_of(design.conditions[session.protocol.condition_number])
        else:
            columns = take_slot(connection, design, session.kind, session.station)
        connection.execute(update(sessions).filter_by(id=session.id).values(columns | {"geometry": None}))


def _columns_of(protocol: Protocol) -> dict[str, str]:
    return {"protocol_name": protocol.name, "protocol": protocol.model_dump_json()}
