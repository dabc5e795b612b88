"""ASL 501 and its relatives, streaming over a serial line."""

import numpy as np
import serial

from app.trackers.device import READ_WAIT_S, Description, Device, TrackerContext, raw_samples
from app.trackers.devices.asl.records import Decoder, RecordFormat
from app.trackers.ports import open_port
from app.trackers.spec import TrackerSpec
from app.trackers.timing.checked import CheckedTimeline
from app.trackers.timing.counted import CountedTimeline, UncountedTimeline
from app.trackers.timing.reading import Floats, Reading
from experiment_protocols.equipment.gaze import EYES

BAUD = 57_600
PERIOD_MS = 1000 / 60
SCALE, WIDTH, HEIGHT = 10, 260, 240
COUNTER_WRAP = 2**16
LARGEST_READ = 65_536


class Asl(Device):
    """A record does not say which eye it is of, so the spec may."""

    silence_advice = "Check the port, and that the control unit's serial output is set to streaming."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        self._baud = round(spec.number("baud", BAUD))
        self._format = RecordFormat(spec.options.get("layout", "basic"))
        scale = spec.number("scale", SCALE)
        width, height = spec.number("width", WIDTH), spec.number("height", HEIGHT)
        self._x_px = self.geometry.width_px / width / scale
        self._y_px = self.geometry.height_px / height / scale
        self._eye = spec.choice("eye", EYES)
        layout = spec.options.get("layout", "basic")
        self.description = Description(
            self._eye or "unknown",
            "arbitrary diameter" if "pupil" in self._format.names else None,
            settings={"baud": self._baud, "layout": layout, "scale": scale, "width": width, "height": height},
        )
        self._line = serial.Serial()

    def open(self) -> None:
        self._line = open_port(self.spec.address, self._baud, READ_WAIT_S)
        self._decoder = Decoder(self._format)
        self._count: float | None = None

    def new_timeline(self) -> CheckedTimeline | UncountedTimeline:
        if "counter" in self._format.names:
            return CheckedTimeline(CountedTimeline(PERIOD_MS))
        return UncountedTimeline(PERIOD_MS)

    def read(self) -> Reading | None:
        data = self._line.read(1)
        while len(data) < LARGEST_READ and (waiting := self._line.in_waiting):
            data += self._line.read(waiting)
        arrived_ms = self.clock.now()
        records = self._decoder.feed(data)
        if not len(records):
            return None
        names, x, y = self._format.names, records["x"], records["y"]
        valid = (x != 0) | (y != 0)
        if "status" in names:
            valid &= records["status"] == 0
        if "pupil" in names:
            valid &= records["pupil"] != 0
        pupil = records["pupil"] if "pupil" in names else np.nan
        ticks = self._unwrapped(records["counter"].astype(float)) if "counter" in names else np.zeros(len(x))
        samples = raw_samples(x * self._x_px, y * self._y_px, valid, pupil, self._eye)
        if "counter" in names:
            samples["tracker_ms"] = ticks * PERIOD_MS
        return Reading(samples, ticks, arrived_ms)

    def close(self) -> None:
        self._line.close()

    def _unwrapped(self, counter: Floats) -> Floats:
        """Each to the nearest count, so that a corrupt one is undone by the next."""
        last = counter[0] if self._count is None else self._count
        counts = np.unwrap(np.append(last, counter), period=COUNTER_WRAP)[1:]
        self._count = counts[-1]
        return counts
