"""Gazepoint trackers, through the Open Gaze API of the Gazepoint Control program."""

import math
import re
import socket
from dataclasses import replace
from urllib.parse import urlsplit
from xml.sax.saxutils import quoteattr

import numpy as np

from app.trackers.device import READ_WAIT_S, Description, Device, TrackerContext, put_gaze
from app.trackers.spec import TrackerSpec
from app.trackers.timing.reading import Floats, Reading
from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.errors import PlaylabError

PORT = 4242
NEEDED = ("COUNTER", "TIME", "POG_BEST", "DATA")
WANTED = ("POG_LEFT", "POG_RIGHT", "PUPIL_LEFT", "PUPIL_RIGHT", "USER_DATA")
ASKED = ("PRODUCT_ID", "SERIAL_ID", "SCREEN_SIZE", "API_ID")
EYE_LETTERS = {None: "B", "left": "L", "right": "R"}  # B is the program's own choice of the best point
COLUMNS = (
    *("TIME", "CNT", "LPD", "LPV", "RPD", "RPV"),
    *(f"{letter}POG{part}" for letter in EYE_LETTERS.values() for part in "XYV"),
)
Element = tuple[bytes, dict[bytes, bytes]]  # a tag and its attributes
# Not an XML parser's job: servers leave out the space between attributes.
ELEMENT = re.compile(rb"\s*<(\w+)(.*)/>\s*")
ATTRIBUTE = re.compile(rb'(\w{1,40})="([^"]*)"')
LONGEST_LINE = 8192


class Decoder:
    """Turns the stream into (tag, attributes), wherever its reads end."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[Element]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[: LONGEST_LINE + 1]
        elements = (ELEMENT.fullmatch(line) for line in lines if len(line) <= LONGEST_LINE)
        return [(element[1], dict(ATTRIBUTE.findall(element[2]))) for element in elements if element]


def record_columns(records: list[dict[bytes, bytes]]) -> dict[str, Floats]:
    """COLUMNS of the records that carry a time or gaze, with NaN for whatever is not a sensible number."""
    names = [name.encode() for name in COLUMNS]
    table = np.array([[_number(record.get(name, b"")) for name in names] for record in records])
    table = table.reshape(-1, len(COLUMNS))
    kept = np.isfinite(table[:, [COLUMNS.index("TIME"), COLUMNS.index("BPOGV")]]).any(axis=1)
    return dict(zip(COLUMNS, table[kept].T, strict=True))


def _number(text: bytes) -> float:
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if abs(value) < 1e12 else math.nan


class Gazepoint(Device):
    """A client of Gazepoint Control."""

    description = Description(pupil_unit="px")  # a diameter in the camera's picture
    silence_advice = "Check the port, and that Gazepoint Control shows the camera's picture."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        try:
            address = urlsplit(f"//{spec.address}")
            self._address = (address.hostname or "127.0.0.1", address.port or PORT)
        except ValueError as error:
            raise PlaylabError(
                f"{spec} is not a valid address. Write it as gazepoint://127.0.0.1:{PORT}."
            ) from error
        self._connection: socket.socket | None = None

    def open(self) -> None:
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
        self._send("".join(f'<GET ID="{name}" />\r\n' for name in ASKED))
        self._send("".join(f'<SET ID="ENABLE_SEND_{name}" STATE="1" />\r\n' for name in WANTED + NEEDED))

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

    def reading_of(self, elements: list[Element], arrived_ms: float) -> Reading | None:
        """The samples among these elements. The other elements are answers to our requests."""
        for tag, attributes in elements:
            if tag != b"REC":
                self._take_answer(
                    tag, {k.decode(): v.decode(errors="replace") for k, v in attributes.items()}
                )
        columns = record_columns([attributes for tag, attributes in elements if tag == b"REC"])
        if not len(ticks := columns["TIME"] * 1000):
            return None
        samples = blank_samples(len(ticks))
        samples["tracker_ms"] = ticks
        for eye, letter in EYE_LETTERS.items():
            x, y, flag = (columns[f"{letter}POG{part}"] for part in "XYV")
            x = np.where((flag == 1) & ((x != 0) | (y != 0)), x, np.nan)
            pupil = np.where(columns[f"{letter}PV"] == 1, columns[f"{letter}PD"], np.nan) if eye else np.nan
            put_gaze(samples, eye, x * self.geometry.width_px, y * self.geometry.height_px, pupil)
        if self.description.eyes != "both" and np.isfinite(columns["LPOGV"]).any():
            self.description = replace(self.description, eyes="both")
        return Reading(samples, ticks, arrived_ms, columns["CNT"])

    def mark(self, text: str) -> None:
        self._send(f'<SET ID="USER_DATA" VALUE={quoteattr(text)} />\r\n')

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _take_answer(self, tag: bytes, attributes: dict[str, str]) -> None:
        name = attributes.pop("ID", "")
        if tag == b"NACK" and name.removeprefix("ENABLE_SEND_") in NEEDED:
            raise PlaylabError(f"The tracker {self.spec} refused {name}. Restart Gazepoint Control.")
        if tag == b"ACK" and name in ASKED:
            settings = self.description.settings | {name: attributes}
            rate_hz = _number(settings.get("PRODUCT_ID", {}).get("RATE", "").encode())
            self.description = replace(
                self.description, rate_hz=rate_hz if rate_hz > 0 else None, settings=settings
            )

    def _send(self, lines: str) -> None:
        assert self._connection
        self._connection.sendall(lines.encode())
