"""Stand-ins for the trackers themselves, speaking their wire formats."""

import threading
import time
from collections.abc import Callable

from app.trackers.devices import gazepoint
from app.trackers.devices.asl import device as asl
from app.trackers.devices.asl.records import RecordFormat
from app.trackers.emulators.lines import Line

Position = tuple[float, float] | None  # fractions of the screen from its top left; None with no eye
Eye = Callable[[float], Position]  # from the seconds since the emulator started
EYE_OFFSET = 0.00625  # of the screen's width, to either side of the gaze


class AslUnit:
    """An ASL control unit that streams records of one layout."""

    def __init__(self, layout: str = "basic") -> None:
        self._format = RecordFormat(layout)

    def reset(self) -> None:
        """A control unit streams whether or not anyone listens."""

    def answer(self, data: bytes) -> bytes:
        return b""

    def record(self, number: int, seconds: float, position: Position) -> bytes:
        x, y = position or (0, 0)
        return self._format.pack(
            status=0,
            counter=number % asl.COUNTER_WRAP,
            pupil=200 if position else 0,
            x=round(x * asl.WIDTH * asl.SCALE),
            y=round(y * asl.HEIGHT * asl.SCALE),
        )


class GazepointUnit:
    """Gazepoint Control. Its two eyes are a little apart, as real ones are reported."""

    def __init__(self, rate_hz: int = 60) -> None:
        self._product = {"ID": "PRODUCT_ID", "VALUE": "Playlab emulator", "RATE": str(rate_hz)}
        self.reset()

    def reset(self) -> None:
        self._decoder = gazepoint.Decoder()
        self._settings: dict[str, dict[str, str]] = {"PRODUCT_ID": self._product}

    def answer(self, data: bytes) -> bytes:
        replies = []
        for tag, raw in self._decoder.feed(data):
            attributes = {name.decode(): value.decode(errors="replace") for name, value in raw.items()}
            name = attributes.get("ID", "")
            known = name.startswith("ENABLE_SEND_") or name in ("USER_DATA", "PRODUCT_ID")
            if known and tag == b"SET":
                self._settings[name] = attributes
            replies.append(_element("ACK" if known else "NACK", self._settings.get(name, {"ID": name})))
        return b"".join(replies)

    def record(self, number: int, seconds: float, position: Position) -> bytes:
        if not self._sends("DATA"):
            return b""
        (x, y), seen = position or (0, 0), "1" if position else "0"
        fields = {
            "COUNTER": {"CNT": str(number)},
            "TIME": {"TIME": f"{seconds:.5f}"},
            "POG_BEST": {"BPOGX": f"{x:.5f}", "BPOGY": f"{y:.5f}", "BPOGV": seen},
            "POG_LEFT": {"LPOGX": f"{x - EYE_OFFSET:.5f}", "LPOGY": f"{y:.5f}", "LPOGV": seen},
            "POG_RIGHT": {"RPOGX": f"{x + EYE_OFFSET:.5f}", "RPOGY": f"{y:.5f}", "RPOGV": seen},
            "PUPIL_LEFT": {"LPD": "18.0", "LPV": seen},
            "PUPIL_RIGHT": {"RPD": "19.0", "RPV": seen},
            "USER_DATA": {"USER": self._settings.get("USER_DATA", {}).get("VALUE", "0")},
        }
        sent = [group for name, group in fields.items() if self._sends(name)]
        return _element("REC", {name: value for group in sent for name, value in group.items()})

    def _sends(self, name: str) -> bool:
        return self._settings.get(f"ENABLE_SEND_{name}", {}).get("STATE") == "1"


def _element(tag: str, attributes: dict[str, str]) -> bytes:
    pairs = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    return f"<{tag} {pairs} />\r\n".encode()


def emulate(
    unit: AslUnit | GazepointUnit, line: Line, eye: Eye, rate_hz: float, stop: threading.Event
) -> None:
    """Sends the eye's positions until `stop` is set."""
    started, number = time.perf_counter(), 0
    while not stop.is_set():
        if line.accept():
            unit.reset()
        data = unit.answer(line.receive())
        while number / rate_hz <= time.perf_counter() - started:
            data += unit.record(number, number / rate_hz, eye(number / rate_hz))
            number += 1
        line.send(data)
        time.sleep(max(0, started + number / rate_hz - time.perf_counter()))
