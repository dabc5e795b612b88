"""Gazepoint trackers, through the Open Gaze API of the Gazepoint Control program."""

import math
import re
import socket
from urllib.parse import urlsplit
from xml.sax.saxutils import quoteattr

import numpy as np

from app.trackers.device import READ_WAIT_S, Device, TrackerContext, mean_of_eyes, raw_samples
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import Floats, Reading, Timeline
from experiment_protocols.errors import PlaylabError

PORT = 4242
NEEDED = ("COUNTER", "TIME", "POG_BEST", "DATA")
WANTED = ("PUPIL_LEFT", "PUPIL_RIGHT", "USER_DATA")
COLUMNS = (b"TIME", b"CNT", b"BPOGX", b"BPOGY", b"BPOGV", b"LPD", b"RPD", b"LPV", b"RPV")
# Not an XML parser's job: servers leave out the space between attributes.
ELEMENT = re.compile(rb"\s*<(\w+)(.*)/>\s*")
ATTRIBUTE = re.compile(rb'(\w{1,40})="([^"]*)"')
LONGEST_LINE = 8192


class Decoder:
    """Turns the stream into (tag, attributes), wherever its reads end."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[tuple[bytes, dict[bytes, bytes]]]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[: LONGEST_LINE + 1]
        elements = (ELEMENT.fullmatch(line) for line in lines if len(line) <= LONGEST_LINE)
        return [(element[1], dict(ATTRIBUTE.findall(element[2]))) for element in elements if element]


def record_table(records: list[dict[bytes, bytes]]) -> Floats:
    """COLUMNS of the records that carry a time, with NaN for whatever is no sensible number."""
    table = np.array([[_number(record.get(name, b"")) for name in COLUMNS] for record in records])
    table = table.reshape(-1, len(COLUMNS))
    return table[np.isfinite(table[:, 0])]


def _number(text: bytes) -> float:
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if abs(value) < 1e12 else math.nan


class Gazepoint(Device):
    silence_advice = "Check the port, and that Gazepoint Control shows the camera's picture."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        try:
            address = urlsplit(f"//{spec.address}")
            self._address = (address.hostname or "127.0.0.1", address.port or PORT)
        except ValueError as error:
            raise PlaylabError(f"{spec} is no address. Write it as gazepoint://127.0.0.1:{PORT}.") from error
        self._connection: socket.socket | None = None

    def open(self) -> Timeline:
        try:
            self._connection = socket.create_connection(self._address, timeout=1.5)
        except OSError as error:
            raise PlaylabError(
                f"No tracker answers at {self.spec} ({error.strerror or error}). "
                "Start Gazepoint Control, and check the address and port."
            ) from error
        self._connection.settimeout(READ_WAIT_S)
        self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._decoder = Decoder()
        self._send("".join(f'<SET ID="ENABLE_SEND_{name}" STATE="1" />\r\n' for name in WANTED + NEEDED))
        return Timeline()

    def read(self) -> Reading | None:
        assert self._connection
        try:
            data = self._connection.recv(1 << 20)
        except TimeoutError:
            return None
        if not data:
            raise PlaylabError(
                f"The tracker {self.spec} closed the connection. Start Gazepoint Control again."
            )
        return self.reading_of(self._decoder.feed(data), self.clock.now())

    def reading_of(self, elements: list[tuple[bytes, dict[bytes, bytes]]], by_ms: float) -> Reading | None:
        for tag, attributes in elements:
            name = attributes.get(b"ID", b"").decode(errors="replace")
            if tag == b"NACK" and name.removeprefix("ENABLE_SEND_") in NEEDED:
                raise PlaylabError(f"The tracker {self.spec} refused {name}. Restart Gazepoint Control.")
        table = record_table([attributes for tag, attributes in elements if tag == b"REC"])
        if not len(table):
            return None
        seconds, numbers, x, y, flag = table[:, :5].T
        valid = (flag == 1) & ((x != 0) | (y != 0))
        pupil = mean_of_eyes(table[:, 5:7], table[:, 7:9] == 1)
        samples = raw_samples(x * self.geometry.width_px, y * self.geometry.height_px, valid, pupil)
        samples["tracker_ms"] = seconds * 1000
        return Reading(samples, seconds * 1000, by_ms, numbers)

    def mark(self, text: str) -> None:
        self._send(f'<SET ID="USER_DATA" VALUE={quoteattr(text)} />\r\n')

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _send(self, lines: str) -> None:
        assert self._connection
        self._connection.sendall(lines.encode())
