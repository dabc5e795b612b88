"""The host: it passes the experimenter's orders on, settles rounds, and gathers what the stations record."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from websockets import ConnectionClosed
from websockets.asyncio.server import serve
from websockets.frames import CloseCode

from app.room import managing, messages
from app.room.admission import HELLO_WITHIN_S, Admission, Peer, Refusal
from app.room.coroutines import until_one_ends
from app.room.gathering import Copies, replace_text, status_json
from app.room.link import Identity, Link
from app.room.listening import LimitedConnection, Listener
from app.room.messages import MoveMade, Orders, Probe, Report, Upload
from app.room.referee import Referee, Sides
from app.room.seats import Seat, Seats, seats_file
from app.session.status import status_file
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import line_up
from participants_db.errors import StoreError
from participants_db.preferences import recall, remember
from participants_db.recording.exchanges import add_exchanges, read_exchanges
from participants_db.records import Exchange
from participants_db.room.state import Room, Snapshot, editing_room, read_snapshot, room_design
from participants_db.room.transfer import session_row
from participants_db.sessions import Session
from participants_db.store import Store

Result = TypeVar("Result")

LOOK_EVERY_S = 0.2  # at the store, for what the experimenter has done
LAST_WORDS_S = 10  # how long a room that has ended waits for its stations to catch up
_NUMBERS = "room_seat_numbers"


class Host:
    """One event loop does the talking, and one thread all work on the store."""

    def __init__(self, store: Store, identity: Identity, link: Link, say: Callable[[str], None]) -> None:
        self._store, self._identity, self._link, self._say = store, identity, link, say
        self._now: Snapshot = read_snapshot(store)
        self._waiting_text = room_design(store).conditions[0].text("please_wait")
        self._copies, self._sessions = Copies(store), dict[str, Session]()
        self._numbers: dict[str, int] = recall(store, _NUMBERS) or {}
        self._door = Admission(identity.secret, dict(self._numbers))
        self._referee: Referee | None = None
        self._substitutes: dict[str, dict[str, list[int]]] = {}  # by uid
        self._unsaved: Sides = []
        self._problems: dict[str, str] = {}  # by uid
        self._failure: str | None = None  # the store's
        self._caught_up: set[str] = set()  # stations
        self._files: dict[Path, str | None] = {}  # still to be written
        self._worker = ThreadPoolExecutor(1, "store")
        self._bulk = asyncio.Lock()  # so that a move waits for one other job at most
        self._settled, self._news = asyncio.Event(), asyncio.Event()
        self._run = secrets.token_hex(4)
        self._clock_origin_s = time.perf_counter() - (time.time() - self._room.opened_at)

    @property
    def _room(self) -> Room:
        assert self._now.room, "only the host closes a room while it runs"
        return self._now.room

    async def run(self, listener: Listener) -> None:
        """Returns when the room has ended."""
        logging.getLogger("websockets").disabled = logging.getLogger("websockets.server").disabled = True
        await self._look()
        server = serve(
            self._serve,  # type: ignore[arg-type]
            sock=listener,
            ssl=self._identity.server_context(),
            create_connection=LimitedConnection,
            max_size=messages.MAX_MESSAGE_BYTES,
            open_timeout=HELLO_WITHIN_S,
            server_header=None,
            **messages.KEEPALIVE,
        )
        try:
            async with server:
                await until_one_ends(self._follow(), self._save_rounds(), self._write_files())
        finally:
            self._worker.shutdown()
            self._copies.close()

    # The store

    async def _in_store(self, work: Callable[..., Result], *args: Any) -> Result:
        """Keeps trying while the store fails. The stations wait meanwhile, and lose nothing."""
        while True:
            try:
                result = await asyncio.get_running_loop().run_in_executor(self._worker, work, *args)
            except StoreError as error:
                self._failure = str(error)
                self._say(self._failure)
                self._files[seats_file(self._store)] = self._seats().model_dump_json()
                await asyncio.sleep(0.5)
            else:
                self._failure = None
                return result

    async def _follow(self) -> None:
        ended_s, shown = None, None
        while True:
            await self._look()
            if (seats := self._seats().model_dump_json()) != shown:
                self._files[seats_file(self._store)] = shown = seats
            ended_s = (ended_s or time.monotonic()) if self._has_ended() else None
            if ended_s and (self._all_caught_up() or time.monotonic() > ended_s + LAST_WORDS_S):
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), LOOK_EVERY_S)
            self._news.clear()

    async def _look(self) -> None:
        await self._read()
        peers, room = list(self._door.peers.values()), self._room
        if room.automatic and not room.starts and room.size and len(peers) >= room.size:
            await self._in_store(
                managing.enrol_seats, self._store, [(peer.seat, None) for peer in peers[: room.size]]
            )
            self._say("The seats are full, and the sessions start.")
            await self._read()
        if room.group:
            await self._keep_line_up()
        known = {peer.seat.station: peer.seat.number for peer in peers if not peer.seat.bot}
        if not known.items() <= self._numbers.items():
            await self._in_store(remember, self._store, _NUMBERS, self._numbers | known)
            self._numbers |= known
        for peer in list(self._door.peers.values()):
            await self._instruct(peer)

    async def _read(self) -> None:
        now = await self._in_store(read_snapshot, self._store)
        for uid in now.standings.keys() - self._sessions.keys():
            if session := await self._in_store(self._copies.session, uid):
                self._sessions[uid], place = session, session.options["room"]
                self._door.numbers.setdefault(place["station"], place["seat"])
        for uid in now.erased.keys() - self._now.erased.keys():
            await self._in_store(self._copies.forget, uid)
        for uid, standing in now.standings.items():
            if standing.status == "declined" and not standing.dismissal and self._room.group:
                code = self._sessions[uid].code
                self._say(
                    f"{code} did not consent, and the group waits. Decide in `playlab console`, under Room."
                )
        self._now = now

    def _has_ended(self) -> bool:
        over = ("finished",) if self._room.group else ("finished", "declined")
        done = all(self._now.standings[uid].status in over for uid in self._now.counted)
        return self._room.closing or (self._room.automatic and bool(self._room.starts) and done)

    def _all_caught_up(self) -> bool:
        """A room that is being closed waits for no station that is away."""
        stations = self._door.peers if self._room.closing else self._room.seated
        return self._caught_up.issuperset(stations)

    # Rounds between people

    async def _keep_line_up(self) -> None:
        """The line-up is stored before any station hears of it, so a restart cannot change it."""
        counted, players = self._now.counted, self._room.players
        if players is None:
            arrived = {peer.report.uid for peer in self._door.peers.values() if peer.report.arrived}
            if not counted or len(counted) != self._room.size or not arrived.issuperset(counted):
                return
        if players is None or set(filter(None, players)).difference(counted):
            await self._in_store(self._store_line_up, set(counted))
            await self._read()
        if (players := self._room.players) is None or (self._referee and self._referee.players == players):
            return
        if not self._referee:
            members = [self._sessions[uid] for uid in filter(None, players) if uid in self._sessions]
            settled = {each.uid: await self._in_store(read_exchanges, self._store, each) for each in members}
            blocks = members[0].blocks if members else []
            self._referee = Referee(blocks, players, self._room.matching_seed, settled)
        for uid in set(filter(None, self._referee.players)).difference(players):
            self._settle(self._referee.replace(uid))
        self._substitutes = {uid: self._referee.substitutes(uid) for uid in filter(None, players)}

    def _store_line_up(self, expected: set[str]) -> None:
        with editing_room(self._store) as (room, before, _):
            if room.players is not None:
                room.players = [uid if uid in before.counted else None for uid in room.players]
            elif set(before.counted) == expected:
                members = [self._sessions[uid] for uid in before.counted]
                sides = {each.uid: each.group.side for each in members if each.group}
                room.players = line_up(members[0].blocks, sides, room.matching_seed)

    def _take_move(self, peer: Peer, made: MoveMade) -> None:
        referee = self._referee
        if (
            not referee
            or made.uid != self._room.seated.get(peer.seat.station)
            or made.uid not in referee.players
        ):
            return
        if exchange := referee.repeated(made):
            if (made.uid, exchange) not in self._unsaved:
                self._announce(made.uid, exchange)
            return
        if made.clock and made.clock.host_run != self._run:
            made.clock = None
        try:
            self._settle(referee.take(made))
        except PlaylabError as error:
            self._problems[made.uid] = f"{error} Let a program take this seat."
            self._say(f"Seat {peer.seat.number}: {self._problems[made.uid]}")

    def _settle(self, sides: Sides) -> None:
        if sides:
            self._unsaved += sides
            self._settled.set()

    async def _save_rounds(self) -> None:
        def save(sides: Sides) -> None:
            with self._store.writing() as connection:
                add_exchanges(connection, ((self._sessions[uid], exchange) for uid, exchange in sides))

        while await self._settled.wait():
            self._settled.clear()
            await self._in_store(save, sides := list(self._unsaved))
            del self._unsaved[: len(sides)]
            for side in sides:
                self._announce(*side)

    def _announce(self, uid: str, exchange: Exchange) -> None:
        if peer := self._door.peers.get(self._sessions[uid].options["room"]["station"]):
            told = {name: getattr(exchange, name) for name in ("block", "round", "other_move", "substitute")}
            peer.send(messages.Settled(uid=uid, **told))

    # Stations

    async def _serve(self, connection: LimitedConnection) -> None:
        with suppress(ConnectionClosed):
            try:
                peer = self._door.admit(connection, await self._door.greet(connection), self._room)
                await self._converse(peer)
            except Refusal as refusal:
                await connection.send(messages.Refused(text=str(refusal)).model_dump_json())

    async def _converse(self, peer: Peer) -> None:
        station, uploading = peer.seat.station, None
        self._say(f"Seat {peer.seat.number} has joined.")
        self._news.set()
        try:
            async for text in peer.connection:
                match message := messages.TO_HOST.validate_json(text):
                    case MoveMade():
                        self._take_move(peer, message)
                    case Probe():
                        host_ms = 1000 * (time.perf_counter() - self._clock_origin_s)
                        peer.send(
                            messages.ProbeAnswer(sent_s=message.sent_s, host_ms=host_ms, host_run=self._run)
                        )
                    case Report():
                        self._take_report(peer, message)
                    case Upload():
                        if uploading:  # one at a time, while its moves go on being read
                            await uploading
                        uploading = asyncio.create_task(self._take_upload(peer, message))
        except ValueError:
            self._door.bar(peer)
            raise Refusal(
                "The host cannot read what this station sent. Install the same Playlab on both."
            ) from None
        finally:
            sent = peer.connection.protocol.close_sent
            if peer.connection.flooded or (sent and sent.code == CloseCode.MESSAGE_TOO_BIG):
                self._door.bar(peer)
            if uploading:
                await uploading
            if self._door.peers.get(station) is peer:
                del self._door.peers[station]
                if station not in self._room.seated and station not in self._numbers:
                    del self._door.numbers[station]
                await self._in_store(self._copies.lose, station)

    def _take_report(self, peer: Peer, report: Report) -> None:
        station, before = peer.seat.station, peer.report
        if report.uid != self._room.seated.get(station):
            report.uid = None
        peer.report = report
        (self._caught_up.add if report.all_sent else self._caught_up.discard)(station)
        if before.uid and before.uid != report.uid:
            self._files[status_file(self._store, before.uid)] = None
        if report.uid and report.status and report.uid in self._now.standings:
            self._files[status_file(self._store, report.uid)] = status_json(report.status)
        if report.problem and report.problem != before.problem:
            self._say(f"Seat {peer.seat.number}: {report.problem!r}")
        if report.arrived and not before.arrived:
            self._news.set()

    async def _take_upload(self, peer: Peer, upload: Upload) -> None:
        try:
            async with self._bulk:
                peer.send(await self._in_store(self._copies.take, peer.seat.station, upload))
        except Exception:  # whatever it was, nothing of it is stored, and the others play on
            self._door.bar(peer)
            peer.send(messages.Refused(text="The host cannot store what this station sent as its recording."))
            await peer.connection.close()

    async def _instruct(self, peer: Peer) -> None:
        room, uid = self._room, self._room.seated.get(peer.seat.station, "")
        orders = Orders(seat=peer.seat.number, waiting_text=self._waiting_text, erased=self._now.erased)
        if uid in self._now.counted and (room.players is None or uid in room.players):
            if peer.knows != uid:
                peer.send(messages.Enrolled(row=await self._in_store(session_row, self._store, uid)))
                peer.knows = uid
            orders.uid, orders.starts = uid, room.starts[uid]
            orders.request = "stop" if room.closing else self._now.standings[uid].request
            orders.begun, orders.substitutes = bool(self._referee), self._substitutes.get(uid, {})
        orders.closing, orders.released = room.closing, uid if uid and not orders.uid else None
        if orders != peer.orders:
            peer.send(orders)
            peer.orders = orders

    # For the console

    def _seats(self) -> Seats:
        awaited, seats = self._referee.awaited() if self._referee else set(), []
        for station in {*self._room.seated, *self._door.peers}:
            uid, peer = self._room.seated.get(station, ""), self._door.peers.get(station)
            if number := self._door.numbers.get(station):
                seat = peer.seat.model_copy() if peer else Seat(station=station, number=number)
                seat.arrived, seat.awaited = bool(peer and peer.report.arrived), uid in awaited
                seat.problem = self._problems.get(uid) or (peer.report.problem if peer else None)
                seats.append(seat)
        seats.sort(key=lambda seat: seat.number)
        return Seats(link=str(self._link), seats=seats, problem=self._failure)

    async def _write_files(self) -> None:
        def write(files: dict[Path, str | None]) -> dict[Path, str | None]:
            return {file: text for file, text in files.items() if not replace_text(file, text)}

        while True:
            await asyncio.sleep(LOOK_EVERY_S / 2)
            if files := self._files:
                self._files = {}
                failed = await asyncio.to_thread(write, files)
                self._files = failed | self._files
