"""The open room as the experimenter follows it: each seat with its session, and what needs attention."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from app.room.seats import Seat, Seats, host_is_running, read_seats
from participants_db.room.state import Room, Snapshot, Standing, read_snapshot
from participants_db.store import Store

_ENDED_THERE = {
    "interrupted": "The session was stopped at the station. Resume it, or go on without this person.",
    "declined": "They did not consent. Go on without them.",
}


class Place(NamedTuple):
    seat: Seat
    uid: str | None  # of its latest session, unless that was erased
    standing: Standing | None
    started: bool

    @property
    def in_use(self) -> bool:
        """Whether someone is enrolled here who still counts and has not finished."""
        return bool(self.standing and not self.standing.dismissal and self.standing.status != "finished")

    @property
    def alarm(self) -> str | None:
        if not (self.in_use and self.standing):
            return None
        if not self.seat.connected:
            return "The station is not connected. Check its cable, or run playlab join there again."
        unasked = self.started and self.standing.request != "stop"
        return self.seat.problem or (_ENDED_THERE.get(self.standing.status) if unasked else None)


@dataclass(frozen=True)
class RoomView:
    room: Room
    snapshot: Snapshot
    seats: Seats
    hosted: bool  # the host is running
    starting: bool  # this console has just started it

    @classmethod
    def read(cls, store: Store, launched: bool) -> Self | None:
        if not (room := (snapshot := read_snapshot(store)).room):
            return None
        seats, hosted = read_seats(store), host_is_running(store)
        return cls(room, snapshot, seats, hosted, starting=launched and not (hosted and seats.link))

    @property
    def places(self) -> list[Place]:
        places = []
        for seat in self.seats.seats:
            standing = self.snapshot.standings.get(uid := self.room.seated.get(seat.station, ""))
            seat = seat if self.hosted else seat.model_copy(update={"connected": False})
            places.append(Place(seat, uid if standing else None, standing, bool(self.room.starts.get(uid))))
        return places

    @property
    def free(self) -> list[Seat]:
        """Those at which someone can be enrolled."""
        begun = self.room.players is not None
        return [] if begun else [each.seat for each in self.places if each.seat.connected and not each.in_use]

    @property
    def undecided(self) -> bool:
        """Whether a group waits for the experimenter to go ahead with those whom it has."""
        room, count = self.room, len(self.snapshot.counted)
        return bool(room.group and room.players is None and count and room.size != count)

    @property
    def alarms(self) -> list[tuple[str, str]]:
        """For the red bar, each with what it is about."""
        if not self.hosted:
            return [] if self.starting else [("Room", "The host is not running. Start it again, under Room.")]
        if self.seats.problem:
            return [("Room", self.seats.problem)]
        return [(f"Seat {place.seat.number}", place.alarm) for place in self.places if place.alarm]

    @property
    def stamp(self) -> str:
        """Changes with all that decides which buttons are offered."""
        seats = self.seats.model_dump(exclude={"seats": {"__all__": {"awaited", "arrived"}}})
        return repr((self.snapshot, seats, self.hosted, self.starting))
