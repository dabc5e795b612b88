"""A station's connection to its host. It works on a thread of its own, and no session ever waits for it."""

import asyncio
import json
import logging
import secrets
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

from pydantic import BaseModel
from websockets import ConnectionClosed, WebSocketException
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import CloseCode

from app.clock import Clock
from app.room import messages
from app.room.coroutines import until_one_ends
from app.room.link import Link, client_context, fingerprint_of
from app.room.messages import ClockReading, Hello, MoveMade, Orders, Report
from app.room.uploading import Uploader
from app.session.host import Reply
from app.session.status import status_file
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import Move
from participants_db.recording.writer import ask_session
from participants_db.sessions import Session
from participants_db.store import Store

RETRY_S, RETRY_AFTER_REFUSAL_S = 0.3, 3
REPORT_EVERY_S, REPORT_AT_LEAST_EVERY_S = 0.25, 2
PROBE_EVERY_S = 1
_MOST_PICTURE_BYTES = 400_000
DRIFT = 100e-6  # the most by which two computers' clocks are taken to differ in rate


class Refused(Exception):
    """The host is there, and will not have this station."""


class _Reading(NamedTuple):
    """The host's clock read `host_ms` at some moment between sending a probe and getting its answer."""

    sent_s: float
    answered_s: float
    host_ms: float
    host_run: str

    def error_ms(self, now_s: float) -> float:
        return 1000 * ((self.answered_s - self.sent_s) / 2 + DRIFT * (now_s - self.sent_s))


class Connection:
    """Keeps connecting until it is closed. The attributes may be read from any thread."""

    def __init__(self, store: Store, link: Link, hello: Hello, on_joining: Callable[[], None]) -> None:
        self.orders: Orders | None = None  # the latest, even while the host is away
        self.refusal: str | None = None
        self.heard_s: float | None = None  # when the host was last there
        self.connected = False
        self.news = threading.Event()  # set when orders or a reply come in
        self.uploader = Uploader(store, link.fingerprint)
        self._store, self._link, self._on_joining = store, link, on_joining
        self._hello = hello.model_copy(update={"run": secrets.token_hex(8)})
        self._session: Session | None = None
        self._problem: str | None = None
        self._arrived = False
        self._move: MoveMade | None = None
        self._reply: tuple[MoveMade, Reply] | None = None
        self._readings: deque[_Reading] = deque(maxlen=10)
        self._loop = asyncio.SelectorEventLoop()
        self._outbox: asyncio.Queue[BaseModel] = asyncio.Queue()
        self._closing, self._changed = asyncio.Event(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="room", daemon=True)

    def __enter__(self) -> Self:
        logging.getLogger("websockets.client").disabled = True
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    def running(self, session: Session | None, problem: str | None = None) -> None:
        """Call it before a session starts, and with None once it has ended."""
        self._session, self._problem, self._arrived, self._move = session, problem, False, None
        self.uploader.follow(session)
        self._loop.call_soon_threadsafe(self._changed.set)
        self._loop.call_soon_threadsafe(self.uploader.wake.set)

    # For the session: see HostConnection

    def group_has_begun(self) -> bool:
        if not self._arrived:
            self._arrived = True
            self._loop.call_soon_threadsafe(self._changed.set)
        return bool(self.orders and self.orders.begun)

    def meets_substitute(self, block: str, round: int) -> bool:
        return bool(self.orders and round in self.orders.substitutes.get(block, ()))

    def send_move(self, block: str, round: int, move: Move, clock: Clock) -> None:
        assert self._session
        made = MoveMade(
            uid=self._session.uid, block=block, round=round, move=move, clock=self._reading(clock)
        )
        self._move = made
        self._loop.call_soon_threadsafe(self._send, made)

    def reply(self) -> Reply | None:
        return answered[1] if (answered := self._reply) and answered[0] is self._move else None

    def _reading(self, clock: Clock) -> ClockReading | None:
        now_s = time.perf_counter()
        best = min(list(self._readings), key=lambda each: each.error_ms(now_s), default=None)
        if not best or self._hello.bot:  # whose clock runs fast
            return None
        offset_ms = best.host_ms - clock.from_perf_counter((best.sent_s + best.answered_s) / 2)
        return ClockReading(host_run=best.host_run, offset_ms=offset_ms, error_ms=best.error_ms(now_s))

    # On its own thread

    def _run(self) -> None:
        self._loop.run_until_complete(until_one_ends(self._keep_connected(), self._closing.wait()))
        self._loop.run_until_complete(self._loop.shutdown_default_executor())

    async def _keep_connected(self) -> None:
        link = self._link
        while not self._closing.is_set():
            try:
                async with connect(
                    f"wss://{link.place}/",
                    host=link.address,  # so that no redirection is followed
                    port=link.port,
                    ssl=client_context(),
                    proxy=None,
                    open_timeout=4,
                    max_size=2**25,
                    user_agent_header=None,
                    **messages.KEEPALIVE,
                ) as socket:
                    await self._converse(socket)
            except (Refused, PlaylabError) as refusal:
                self.refusal = str(refusal)
            except ConnectionClosed as closed:
                if closed.rcvd and closed.rcvd.code in (
                    CloseCode.POLICY_VIOLATION,
                    CloseCode.MESSAGE_TOO_BIG,
                ):
                    self.refusal = f"The host refused this station: {closed.rcvd.reason}."
            except (OSError, WebSocketException, ValueError):
                pass
            except Exception:  # a session must outlive any fault here
                traceback.print_exc()
                self.refusal = "The connection to the host failed unexpectedly."
            self.connected = False
            self.news.set()
            await asyncio.sleep(RETRY_AFTER_REFUSAL_S if self.refusal else RETRY_S)

    async def _converse(self, socket: ClientConnection) -> None:
        certificate = socket.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        if fingerprint_of(certificate) != self._link.fingerprint:
            raise Refused(
                f"The link is not that of the host at {self._link.place}. Copy it again from the host."
            )
        await socket.send(self._hello.model_dump_json())
        await self._take(await socket.recv())
        await asyncio.to_thread(self._on_joining)
        self._outbox, self.refusal, self.connected = asyncio.Queue(), None, True
        self._readings.clear()
        if self._move and not self.reply():
            self._send(self._move)
        try:
            await until_one_ends(
                self._receive(socket),
                self._write(socket),
                self._report(),
                self._probe(),
                self.uploader.run(self._send),
            )
        finally:
            if self._closing.is_set():
                with suppress(ConnectionClosed):
                    await socket.send(Report(all_sent=self.uploader.all_sent).model_dump_json())

    def _send(self, message: BaseModel) -> None:
        if self.connected:
            self._outbox.put_nowait(message)

    async def _write(self, socket: ClientConnection) -> None:
        while True:
            await socket.send((await self._outbox.get()).model_dump_json())

    async def _receive(self, socket: ClientConnection) -> None:
        while True:
            await self._take(await socket.recv())

    async def _take(self, text: str | bytes) -> None:
        now_s = time.perf_counter()
        match message := messages.TO_STATION.validate_json(text):
            case messages.Refused():
                raise Refused(message.text)
            case messages.Settled():
                made = self._move
                if made and (made.uid, made.block, made.round) == (message.uid, message.block, message.round):
                    self._reply = made, Reply(message.other_move, message.substitute)
                    self.news.set()
            case messages.ProbeAnswer():
                self._readings.append(_Reading(message.sent_s, now_s, message.host_ms, message.host_run))
            case messages.Held():
                self.uploader.answers.put_nowait(message)
            case messages.Enrolled():
                await asyncio.to_thread(self.uploader.adopt, message.row)
            case Orders():
                self.orders = message
                self._changed.set()
                self.news.set()
        self.heard_s = time.monotonic()

    async def _probe(self) -> None:
        while True:
            self._send(messages.Probe(sent_s=time.perf_counter()))
            await asyncio.sleep(PROBE_EVERY_S if len(self._readings) > 3 else PROBE_EVERY_S / 10)

    async def _report(self) -> None:
        """Also hands the host's requests to the session, once its status shows that it is running."""
        sent, sent_s, asked = None, 0.0, None
        while True:
            self._changed.clear()
            runs, session, status = self.uploader.runs, self._session, None
            with suppress(OSError, ValueError):
                if session:
                    status = json.loads(status_file(self._store, session.uid).read_bytes())
            if session and status and asked != (wanted := (runs, self._request(session))):
                with suppress(PlaylabError):  # the session itself reports a store that fails
                    await asyncio.to_thread(ask_session, self._store, session, wanted[-1])
                    asked = wanted
            facts = {"uid": session and session.uid, "arrived": self._arrived, "problem": self._problem}
            facts["all_sent"] = self.uploader.all_sent
            state = facts, status and status | {"written_at": 0, "idle_s": 0}
            if state != sent or time.monotonic() > sent_s + REPORT_AT_LEAST_EVERY_S:
                if status:
                    status["idle_s"] += time.time() - status["written_at"]
                self._send(_report_of(facts, status))
                sent, sent_s = state, time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(REPORT_EVERY_S):
                    await self._changed.wait()

    def _request(self, session: Session) -> str | None:
        """Someone who plays alone may finish, even if their room has been closed meanwhile."""
        if not (orders := self.orders):
            return None
        if orders.uid == session.uid:
            return orders.request
        return "stop" if session.group or orders.released == session.uid else None


def _report_of(facts: dict, status: dict | None) -> Report:
    """A screen that is beyond the limits goes without its mirror."""
    with suppress(ValueError):
        if not status or sum(len(shape.get("png", "")) for shape in status["shapes"]) < _MOST_PICTURE_BYTES:
            return Report(**facts, status=status)
    return Report(**facts, status=status and status | {"shapes": []})
