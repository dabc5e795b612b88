"""The room that a store hosts. The host and the console are separate programs, and both work through this."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, select, update

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.groups import Membership
from experiment_protocols.protocol.resolved import Protocol
from participants_db.preferences import read_preference, recall, write_preference
from participants_db.schema.bookkeeping import erasures
from participants_db.schema.recordings import sessions
from participants_db.sessions import Dismissal
from participants_db.store import Store

_ROOM, _DESIGN = "room", "room_design"


class Room(BaseModel):
    """Lasts from its opening until it is closed, through any restart of the host. A store has one at most."""

    protocol: str  # its name
    kind: Literal["participant", "pilot"]
    listen: str  # the host's address
    opened_at: float  # by the system's clock; the group's clock counts from here
    options: dict[str, Any] = {}  # for each session
    automatic: bool = False  # it starts once `size` stations have joined, and closes when all have finished
    size: int | None = None  # how many people the experimenter goes ahead with
    group: Membership | None = None
    matching_seed: int = 0  # no station gets this, since it tells who meets whom
    seated: dict[str, str] = {}  # by station: the uid of its latest session
    starts: dict[str, int] = {}  # by uid, for all its sessions: how often each was started or resumed
    players: list[str | None] | None = None  # the line-up, once play between people has begun
    closing: bool = False


class Standing(NamedTuple):
    """What can change about a session while the host runs."""

    status: str
    dismissal: Dismissal | None
    request: str | None


class Snapshot(NamedTuple):
    room: Room | None
    standings: dict[str, Standing]  # by uid, of the room's sessions that are not erased
    erased: dict[str, str]  # the day, by uid

    @property
    def counted(self) -> list[str]:
        return [uid for uid, standing in self.standings.items() if not standing.dismissal]


def read_room(store: Store) -> Room | None:
    stored = recall(store, _ROOM)
    return stored and Room(**stored)


def room_design(store: Store) -> Design:
    """As it was when the room was opened."""
    if not (conditions := recall(store, _DESIGN)):
        raise PlaylabError("The room has been closed.")
    return Design(tuple(map(Protocol.model_validate_json, conditions)))


def snapshot_in(connection: Connection) -> Snapshot:
    stored = read_preference(connection, _ROOM)
    room = stored and Room(**stored)
    query = select(sessions.c.uid, *sessions.c[Standing._fields]).order_by(sessions.c.id)
    rows = connection.execute(query.where(sessions.c.uid.in_(list(room.starts) if room else [])))
    standings = {uid: Standing(*rest) for uid, *rest in rows}
    return Snapshot(room, standings, {row.uid: row.erased_at for row in connection.execute(select(erasures))})


def read_snapshot(store: Store) -> Snapshot:
    with store.reading() as connection:
        return snapshot_in(connection)


def write_room(connection: Connection, room: Room | None, design: Design | None = None) -> None:
    """None closes it, and so forgets who sat where."""
    write_preference(connection, _ROOM, room and room.model_dump())
    if design or not room:
        write_preference(
            connection, _DESIGN, design and [each.model_dump_json() for each in design.conditions]
        )


class RoomEdit(NamedTuple):
    room: Room
    before: Snapshot
    connection: Connection

    def change_sessions(self, uids: Collection[str], **values: object) -> None:
        self.connection.execute(update(sessions).where(sessions.c.uid.in_(uids)).values(values))


@contextmanager
def editing_room(store: Store) -> Iterator[RoomEdit]:
    """Changes to `room` are stored at the end, in one transaction with any others."""
    with store.writing() as connection:
        if not (room := (before := snapshot_in(connection)).room):
            raise PlaylabError("The room has been closed.")
        yield RoomEdit(room, before, connection)
        write_room(connection, room)
