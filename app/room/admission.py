"""Which stations a host lets in, and the number of each one's seat."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from pydantic import BaseModel, ValidationError
from websockets import ConnectionClosed
from websockets.asyncio.server import broadcast

from app.room.link import station_id
from app.room.listening import LimitedConnection
from app.room.messages import VERSION, Hello, Orders, Report
from app.room.seats import Seat
from experiment_protocols.protocol.groups import MAX_SEATS
from participants_db.room.state import Room

HELLO_WITHIN_S = 5
BARRED_S = 10  # after a station has sent too much, or nonsense
_MOST_UNREAD_BYTES = 2**23


class Refusal(Exception):
    """Its text is for whoever sits at the station."""


@dataclass(eq=False)
class Peer:
    """A station that is connected."""

    connection: LimitedConnection
    hello: Hello
    seat: Seat
    report: Report = field(default_factory=Report)
    orders: Orders | None = None  # as last sent
    knows: str | None = None  # the uid of the session whose row it has been sent

    def send(self, message: BaseModel) -> None:
        """Never waits, so a station that does not read holds up nobody."""
        if self.connection.transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
            self.connection.transport.abort()
        broadcast([self.connection], message.model_dump_json())


class Admission:
    def __init__(self, secret: str, numbers: dict[str, int]) -> None:
        """`numbers` has the seats of the stations that have been here before."""
        self.peers: dict[str, Peer] = {}  # by station
        self.numbers = numbers
        self._secret = secret
        self._barred_until: dict[str, float] = {}

    async def greet(self, connection: LimitedConnection) -> Hello:
        try:
            hello = Hello.model_validate_json(await asyncio.wait_for(connection.recv(), HELLO_WITHIN_S))
        except (ValidationError, TimeoutError):
            raise Refusal("This is a Playlab host. Join it with `playlab join LINK`.") from None
        if not secrets.compare_digest(hello.secret.encode(), self._secret.encode()):
            raise Refusal("The link is not this host's. Copy it again from the host.")
        if hello.version != VERSION:
            raise Refusal(
                f"The host runs Playlab {VERSION}, and this station {hello.version}. Make them the same."
            )
        if self._barred_until.get(station_id(hello.token), 0) > time.monotonic():
            raise Refusal(
                "This station has just sent too much, or what the host cannot read. Try again soon."
            )
        if (old := self.peers.get(station_id(hello.token))) and old.hello.run != hello.run:
            with suppress(ConnectionClosed, TimeoutError):
                await asyncio.wait_for(await old.connection.ping(), 2)
                raise Refusal(
                    f"Seat {old.seat.number} is using a copy of this station's store. Give each computer a "
                    "store of its own, with --db."
                )
        return hello

    def admit(self, connection: LimitedConnection, hello: Hello, room: Room) -> Peer:
        station = station_id(hello.token)
        if station not in room.seated:
            self._check_newcomer(hello, room, len(self.peers.keys() - {station}))
        if old := self.peers.get(station):
            old.connection.transport.abort()
        if station not in self.numbers:
            wanted = [*filter(None, [hello.number])]
            free = (n for numbers in (wanted, count(1)) for n in numbers if n not in self.numbers.values())
            self.numbers[station] = next(free)
        seat = Seat(station=station, number=self.numbers[station], bot=hello.bot, connected=True)
        connection.admitted, self.peers[station] = True, Peer(connection, hello, seat)
        return self.peers[station]

    def bar(self, peer: Peer) -> None:
        now = time.monotonic()
        self._barred_until = {station: end for station, end in self._barred_until.items() if end > now}
        self._barred_until[peer.seat.station] = now + BARRED_S

    def _check_newcomer(self, hello: Hello, room: Room, others: int) -> None:
        if hello.bot and room.kind != "pilot":
            raise Refusal("A scripted seat is for pilots only, and this room is for real participants.")
        if not hello.confirmed and room.kind != "pilot":
            raise Refusal(
                "Nobody has confirmed this station's settings. Do that under Station in its own console, or "
                "join with --monitor, --distance and --tracker."
            )
        # A real station may stay for the next group, and may have a recording to hand in.
        taken = room.players is not None or (room.automatic and (room.starts or others >= (room.size or 0)))
        if others >= MAX_SEATS or (hello.bot and taken):
            raise Refusal("The room is full. Wait for the next group.")
