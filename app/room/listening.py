"""The host's socket, and the limits that keep one computer from disturbing the others."""

import ipaddress
import random
import socket
import sys
import time
import weakref
from collections import defaultdict
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import psutil
from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode

from experiment_protocols.errors import PlaylabError

LOOPBACK = "127.0.0.1"
MAX_OPEN, MAX_OPEN_EACH = 400, 150  # connections: in all, which Windows limits to 512, and from one address
CONNECTIONS_A_SECOND = 30  # from one address
MESSAGES_A_SECOND = 300  # from one station, where each `MESSAGE_UNIT_BYTES` count as one more
MESSAGE_UNIT_BYTES = 2**14
HELLO_BYTES = 2**13  # what a connection may send before it has shown the link's secret
_BURST_S = 4
_PORTS = range(20_000, 32_000)  # below those that systems hand to outgoing connections


class TokenBucket:
    def __init__(self, rate: float) -> None:
        self._rate, self._tokens, self._filled_s = rate, rate * _BURST_S, time.monotonic()

    def take(self, tokens: float = 1) -> bool:
        elapsed_s, self._filled_s = time.monotonic() - self._filled_s, time.monotonic()
        self._tokens = min(self._rate * _BURST_S, self._tokens + self._rate * elapsed_s)
        enough = self._tokens >= tokens
        self._tokens -= tokens * enough
        return enough


class Listener(socket.socket):
    """Drops a connection that is one too many before any work is spent on its TLS handshake."""

    def __init__(self, family: int) -> None:
        super().__init__(family, proto=socket.IPPROTO_TCP)  # or asyncio would leave Nagle's delay on
        self._buckets: dict[str, TokenBucket] = defaultdict(lambda: TokenBucket(CONNECTIONS_A_SECOND))
        self._accepted: weakref.WeakKeyDictionary[socket.socket, str] = weakref.WeakKeyDictionary()

    def accept(self) -> tuple[socket.socket, Any]:
        connection, peer = super().accept()
        open_from = [address for each, address in self._accepted.items() if each.fileno() >= 0]
        crowded = len(open_from) >= MAX_OPEN or open_from.count(peer[0]) >= MAX_OPEN_EACH
        if crowded or not self._buckets[peer[0]].take():
            connection.close()
            raise BlockingIOError
        self._accepted[connection] = peer[0]
        return connection, peer


class LimitedConnection(ServerConnection):
    """Ends as soon as it is flooded, with whatever kind of frame, and parses nothing further."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.admitted = self.flooded = False
        self._received, self._bucket = 0, TokenBucket(MESSAGES_A_SECOND)

    def data_received(self, data: bytes) -> None:
        for start in range(0, len(data), HELLO_BYTES):
            piece = data[start : start + HELLO_BYTES]
            self._received += len(piece)
            if self._received > HELLO_BYTES and not self.admitted:
                self._refuse(CloseCode.MESSAGE_TOO_BIG, "the first message is too large")
            self._charge(len(piece) / MESSAGE_UNIT_BYTES)
            if not self.flooded:
                super().data_received(piece)

    def process_event(self, event: Any) -> None:
        self._charge(1)
        if not self.flooded:
            super().process_event(event)

    def _charge(self, tokens: float) -> None:
        if not self._bucket.take(tokens):
            self._refuse(CloseCode.POLICY_VIOLATION, "too many messages")

    def _refuse(self, code: CloseCode, reason: str) -> None:
        if not self.flooded:
            self.flooded = True
            self.protocol.fail(code, reason)
            self.send_data()
            self.transport.pause_reading()
            self.loop.call_later(1, self.transport.abort)  # time for the reason to arrive


def split_address(typed: str) -> tuple[str, int | None]:
    """ADDRESS or ADDRESS:PORT."""
    typed = typed.strip()
    with suppress(ValueError):
        return str(ipaddress.ip_address(typed)), None
    with suppress(ValueError):
        parts = urlsplit(f"//{typed}")
        if parts.hostname and parts.netloc == typed and "@" not in typed:
            return parts.hostname, parts.port or None
    raise PlaylabError(f"{typed[:60]!r} is not a valid address. {_choices()}")


def own_addresses() -> list[str]:
    """This computer's, on the networks that it is plugged into."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = (each for name, listed in psutil.net_if_addrs().items() if name in up for each in listed)
    return [each.address for each in found if each.family == socket.AF_INET and not is_loopback(each.address)]


def is_loopback(address: str) -> bool:
    return address in ("localhost", "::1") or address.startswith("127.")


def address_for_link(address: str) -> str:
    """A host that listens on every network is reached through the first."""
    return {"0.0.0.0": next(iter(own_addresses()), LOOPBACK), "::": socket.gethostname()}.get(
        address, address
    )


def listen(address: str, port: int | None) -> Listener:
    """On the given port, or else on a free one."""
    for candidate in [port] if port else random.sample(_PORTS, 20):
        listener = Listener(socket.AF_INET6 if ":" in address else socket.AF_INET)
        if sys.platform != "win32":  # a host that was killed gets its port back at once, as on Windows
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((address, candidate))
            listener.listen(MAX_OPEN_EACH)
            return listener
        except (OSError, UnicodeError):
            listener.close()
    if not _is_own(address):
        raise PlaylabError(f"{address} is not an address of this computer. {_choices()}")
    raise PlaylabError(
        f"Port {candidate} is taken, or not allowed. Close the program that has it, or give another with "
        f"--listen {address}:PORT. The stations then need the new link."
    )


def _is_own(address: str) -> bool:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, 0), family=family).close()
    except (OSError, UnicodeError):
        return False
    return True


def _choices() -> str:
    return f"Give one of {', '.join([*own_addresses(), LOOPBACK])}."
