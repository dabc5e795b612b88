"""What is written to a trigger box's serial port, for each kind of box."""

import struct
import time

import serial

from app.trackers.ports import open_port
from app.trackers.spec import parse_options
from experiment_protocols.errors import PlaylabError

BAUD = 115_200
PULSE_MS = 10
ANSWER_S = 0.3


class PlainBox:
    """Brain Products, NEUROSPEC and most others: a byte sets the lines, and 0 clears them."""

    def __init__(self, line: serial.SerialBase) -> None:
        self.line = line

    def prepare(self) -> None:
        self.end_pulse()

    def start_pulse(self, code: int) -> None:
        self.line.write(bytes([code]))

    def end_pulse(self) -> None:
        self.start_pulse(0)


class CedrusBox(PlainBox):
    """StimTracker, c-pod and the other XID devices, which take commands and time the pulse themselves."""

    _byte_pause_s = 0.001  # the first generation loses bytes that come faster

    def prepare(self) -> None:
        self.line.reset_input_buffer()
        self._send(b"_c1")
        if not self.line.read_until(b"_xid", 256).endswith(b"_xid"):
            raise PlaylabError(
                f"No Cedrus device answers on {self.line.port} at {self.line.baudrate:,} baud. "
                "Check the port, and give the speed that the device is set to, as in &baud=19200."
            )
        if self.line.read(1) != b"0":
            self._send(b"c10")  # from another protocol to XID
        self._send(b"_d4")
        if self.line.read(1) == b"2":
            self._byte_pause_s = 0
        self._send(b"mp" + struct.pack("<I", PULSE_MS))
        self.start_pulse(0)

    def start_pulse(self, code: int) -> None:
        self._send(b"mh" + struct.pack("<H", code))

    def end_pulse(self) -> None:
        """The box ends it."""

    def _send(self, command: bytes) -> None:
        if self._byte_pause_s:
            for byte in command[:-1]:
                self.line.write(bytes([byte]))
                time.sleep(self._byte_pause_s)
            command = command[-1:]
        self.line.write(command)


PROTOCOLS = {"byte": PlainBox, "cedrus": CedrusBox}


def open_box(text: str) -> PlainBox:
    """The box that text such as `COM3?baud=9600&protocol=cedrus` names, ready for pulses."""
    port, _, query = text.partition("?")
    options = parse_options(query, ("baud", "protocol"), "a trigger box")
    baud, protocol = options.get("baud", str(BAUD)), options.get("protocol", "byte").lower()
    if not (baud.isdecimal() and 0 < len(baud.lstrip("0")) < 9):
        raise PlaylabError(f"In the trigger box {text}, baud must be a whole number, such as 9600.")
    if protocol not in PROTOCOLS:
        raise PlaylabError(f"In the trigger box {text}, protocol must be {' or '.join(PROTOCOLS)}.")
    box = PROTOCOLS[protocol](open_port(port.strip(), int(baud), ANSWER_S))
    try:
        box.prepare()
    except BaseException as error:
        box.line.close()
        if isinstance(error, OSError):
            raise PlaylabError(f"The trigger box on {port} takes no data. Check its cable.") from error
        raise
    return box
