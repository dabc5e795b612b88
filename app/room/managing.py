"""What an experimenter does to a room. Each is one transaction, which the host then carries out."""

import secrets
import time
from collections.abc import Collection, Mapping
from typing import Any, Literal

from app.room.gathering import replace_text
from app.room.link import new_identity, stored_identity
from app.room.listening import listen, split_address
from app.room.seats import Seat, host_is_running, seats_file
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.enrolment.enrol import Enrolment, enrol_in, enrolled
from participants_db.enrolment.slots import new_group
from participants_db.preferences import confirmed_station
from participants_db.room.state import (
    Room,
    RoomEdit,
    editing_room,
    read_room,
    room_design,
    snapshot_in,
    write_room,
)
from participants_db.sessions import Dismissal, Session
from participants_db.store import Store


def open_room(
    store: Store,
    design: Design,
    kind: Literal["participant", "pilot"],
    address: str,
    seats: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> None:
    """With `seats` it runs by itself. A room in which nobody was enrolled is replaced."""
    if host_is_running(store):
        raise PlaylabError(f"A host is running on {store} already. Use that one, or close its room first.")
    if seats:
        design.check_seats(seats)
    check_address(store, address)
    with store.writing() as connection:
        if (old := snapshot_in(connection).room) and old.starts:
            raise PlaylabError(f"A room for {old.protocol} is open. Close it first.")
        room = Room(
            protocol=design.name,
            kind=kind,
            listen=address,
            opened_at=time.time(),
            options=dict(options or {}),
            automatic=bool(seats),
            size=seats,
            group=new_group(connection, design, kind, secrets.randbits(53)) if design.in_groups else None,
            matching_seed=secrets.randbits(128),
        )
        write_room(connection, room, design)
    replace_text(seats_file(store), None)


def renew_link(store: Store) -> None:
    """The certificate stays, so that stations still know their host and hand in what it lacks."""
    if host_is_running(store) or ((room := read_room(store)) and room.starts):
        raise PlaylabError("The link cannot change while a room is open. Close the room first.")
    if old := stored_identity(store):
        old._replace(secret=new_identity().secret).save(store)


def check_address(store: Store, typed: str) -> None:
    (address, port), identity = split_address(typed), stored_identity(store)
    listen(address, port or (identity.port if identity else None)).close()


def enrol_seats(store: Store, seats: list[tuple[Seat, str | None]]) -> list[Session]:
    """Each with a code, or None for the next free one. All are enrolled, or none."""
    design, counted_as = room_design(store), confirmed_station(store) or Station()
    # The station adds its own screen and tracker. The counter is the host's, for the whole room.
    station = Station(number=counted_as.number, stations=counted_as.stations)
    uids = []
    with editing_room(store) as edit:
        room = edit.room
        if room.players is not None:
            raise PlaylabError(
                "The group has begun to play, so nobody can join it. Open a new room for them."
            )
        # Sides are dealt in turn, so a fixed order would let neighbours tell which of them can meet.
        order = secrets.SystemRandom().sample(seats, len(seats)) if room.group else seats
        for seat, code in sorted(
            order, key=lambda each: each[1] is None
        ):  # or a typed code might be given away
            if not is_free(edit, seat.station):
                raise PlaylabError(f"Seat {seat.number} is taken. Mark that person as not taking part first.")
            options = room.options | {"room": {"station": seat.station, "seat": seat.number, "bot": seat.bot}}
            enrolment = Enrolment(design, room.kind, station, code, options=options, group=room.group)
            uids.append(uid := enrol_in(store, edit.connection, enrolment))
            room.seated[seat.station], room.starts[uid] = (
                uid,
                int(room.automatic and not edit.before.standings),
            )
    return enrolled(store, uids)


def is_free(edit: RoomEdit, station: str) -> bool:
    standing = edit.before.standings.get(edit.room.seated.get(station, ""))
    return not standing or bool(standing.dismissal) or standing.status == "finished"


def start(store: Store, uids: Collection[str] | None = None) -> None:
    """Starts or resumes these sessions. None starts all, and a group then goes ahead with those it has."""
    with editing_room(store) as edit:
        counted = edit.before.counted
        if uids is None:
            edit.room.size = len(counted)
            uids = [uid for uid in counted if edit.before.standings[uid].status != "declined"]
        for uid in (chosen := [uid for uid in uids if uid in counted]):
            edit.room.starts[uid] += 1
        edit.change_sessions(
            [uid for uid in chosen if edit.before.standings[uid].request == "stop"], request=None
        )


def ask_all(store: Store, request: str | None) -> None:
    """Pauses everyone, or with None lets them go on. Whoever was stopped stays stopped."""
    with editing_room(store) as edit:
        standings = edit.before.standings
        edit.change_sessions([uid for uid in standings if standings[uid].request != "stop"], request=request)


def release(store: Store, uid: str, dismissal: Dismissal, reason: str) -> None:
    """Goes on without this person, even while their station runs. In a group, a program takes the seat."""
    fewest = room_design(store).fewest_seats
    with editing_room(store) as edit:
        counted = edit.before.counted
        if uid not in counted:
            return
        edit.change_sessions([uid], slot=None, dismissal=dismissal, dismissal_reason=reason, request="stop")
        if edit.room.size and len(counted) % 2 and len(counted) > fewest:  # else the experimenter must decide
            edit.room.size = len(counted) - 1


def close_room(store: Store) -> None:
    """A host that is running stops its stations and gathers their last rows first."""
    with editing_room(store) as edit:
        edit.room.closing = True
    if not host_is_running(store):
        forget_room(store)


def forget_room(store: Store) -> None:
    with store.writing() as connection:
        write_room(connection, None)
    replace_text(seats_file(store), None)
