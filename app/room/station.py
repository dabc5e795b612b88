"""A station: it waits for the host's orders, and runs each session in its own store."""

import secrets
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from app.room.connection import Connection
from app.room.link import Link, stored_identity
from app.room.messages import VERSION, Hello
from app.session.status import status_file
from experiment_protocols.errors import PlaylabError
from participants_db.erasure import erase_from_backups
from participants_db.erasure.people import apply_erasures
from participants_db.preferences import confirmed_station, recall, remember
from participants_db.sessions import Session, sessions_by_uid
from participants_db.store import Store

NEW_HOST_WAIT_S = 8  # for a link that has never worked here
_LINK, _TOKEN = "room_link", "room_token"


def remembered_link(store: Store) -> Link | None:
    stored = recall(store, _LINK)
    return stored and Link.parse(stored)


def station_token(store: Store) -> str | None:
    return recall(store, _TOKEN)


@contextmanager
def joined(store: Store, link: Link, bot: bool) -> Iterator[Connection]:
    """Raises if the host refuses, or if none answers at a link that is new. A known one is waited for."""
    if (own := stored_identity(store)) and own.fingerprint == link.fingerprint:
        raise PlaylabError(f"{store} is the host's own store. Give the station another, with --db.")
    try:
        held = store.lock("station").acquire(timeout=1)
    except Timeout:
        raise PlaylabError(
            f"A station is running on {store} already. Give each its own store, with --db."
        ) from None
    with held:
        if not (token := station_token(store)):
            remember(store, _TOKEN, token := secrets.token_hex(16))
        station, known = confirmed_station(store), remembered_link(store) == link
        number = station.number if station and station.stations > 1 else None
        hello = Hello(
            secret=link.secret, version=VERSION, token=token, bot=bot, confirmed=bool(station), number=number
        )

        def keep_link() -> None:
            if remembered_link(store) != link:
                remember(store, _LINK, str(link))

        with Connection(store, link, hello, keep_link) as connection:
            until_s = time.monotonic() + (1 if known else NEW_HOST_WAIT_S)
            while not (connection.heard_s or connection.refusal) and time.monotonic() < until_s:
                time.sleep(0.02)
            if connection.refusal:
                raise PlaylabError(connection.refusal)
            if not (connection.heard_s or known):
                raise PlaylabError(
                    f"No host answers at {link.place}. Check that it is running, that it is open to the "
                    "network, and that no firewall blocks that port."
                )
            yield connection


class StationLoop(ABC):
    """What a station with a window and a scripted one share."""

    def __init__(self, store: Store, connection: Connection) -> None:
        self.store, self.connection = store, connection
        self.problem: str | None = None
        self.session: Session | None = None  # the last that the host gave it, as it stands here
        self._obeyed: tuple[str | None, int] = None, 0
        self._erased: set[str] = set()

    @abstractmethod
    def idle(self) -> bool:
        """Passes a moment without a session. False ends the station."""

    @abstractmethod
    def take_part(self, session: Session) -> None: ...

    def run(self) -> None:
        connection, seat = self.connection, None
        while self.idle():
            if connection.refusal and not connection.heard_s:
                raise PlaylabError(connection.refusal)
            if not (orders := connection.orders):
                continue
            if orders.seat != seat:
                print(f"This is seat {(seat := orders.seat)}.", flush=True)
            self._erase(orders.erased)
            wanted = (
                orders.starts and orders.request != "stop" and self._obeyed != (orders.uid, orders.starts)
            )
            if orders.uid and wanted:
                self._start(orders.uid)
                latest = connection.orders or orders  # a start while it was running asked for nothing
                self._obeyed = orders.uid, (latest if latest.uid == orders.uid else orders).starts

    def _start(self, uid: str) -> None:
        self.problem = None
        try:
            if not (session := self._find(uid)):
                raise PlaylabError(
                    "This station's store does not have the session. Join with the store it had."
                )
            if not all(block.installed for block in session.protocol.blocks.values()):
                raise PlaylabError("A task of this protocol is not installed here as it is at the host.")
            if session.resumable:
                status_file(self.store, uid).unlink(missing_ok=True)
                self.connection.running(session)
                print(f"Session {session.code} is being recorded in {self.store}", flush=True)
                self.take_part(session)
        except PlaylabError as error:
            self.problem = str(error)
            print(f"playlab: {error}", file=sys.stderr, flush=True)
        self.connection.running(None, self.problem)
        self.session = self._find(uid)

    def _find(self, uid: str) -> Session | None:
        return next(iter(sessions_by_uid(self.store, [uid])), None)

    def _erase(self, erased: dict[str, str]) -> None:
        """Whoever is erased at the host goes from here too."""
        if new := erased.keys() - self._erased:
            self._erased |= new
            if held := [each.uid for each in sessions_by_uid(self.store, new) if "room" in each.options]:
                apply_erasures(self.store, {uid: erased[uid] for uid in held})
                erase_from_backups(self.store)
