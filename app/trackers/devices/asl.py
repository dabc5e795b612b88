"""ASL 501 and its relatives, streaming over a serial line."""

import numpy as np
import serial
from numpy.typing import NDArray

from app.trackers.device import READ_WAIT_S, Device, TrackerContext, raw_samples
from app.trackers.devices.asl_wire import Decoder, Layout
from app.trackers.ports import open_port
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import CountedTimeline, Floats, Reading, Timeline, UncountedTimeline

BAUD = 57_600
PERIOD_MS = 1000 / 60
SCALE, WIDTH, HEIGHT = 10, 260, 240
COUNTER_WRAP = 2**16
LARGEST_READ = 65_536


class Asl(Device):
    silence_advice = "Check the port, and that the control unit's serial output is set to streaming."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        self._baud = round(spec.number("baud", BAUD))
        self._layout = Layout(spec.options.get("layout", "basic"))
        scale = spec.number("scale", SCALE)
        self._x_px = self.geometry.width_px / spec.number("width", WIDTH) / scale
        self._y_px = self.geometry.height_px / spec.number("height", HEIGHT) / scale
        self._line = serial.Serial()

    def open(self) -> Timeline:
        self._line = open_port(self.spec.address, self._baud, READ_WAIT_S)
        self._decoder = Decoder(self._layout)
        self._tick: float | None = None
        return (CountedTimeline if "counter" in self._layout.names else UncountedTimeline)(PERIOD_MS)

    def read(self) -> Reading | None:
        data = self._line.read(1)
        while len(data) < LARGEST_READ and (waiting := self._line.in_waiting):
            data += self._line.read(waiting)
        arrived_ms = self.clock.now()
        records = self._decoder.feed(data)
        if not len(records):
            return None
        names, x, y = self._layout.names, records["x"], records["y"]
        valid = (x != 0) | (y != 0)
        if "status" in names:
            valid &= records["status"] == 0
        if "pupil" in names:
            valid &= records["pupil"] != 0
        pupil = records["pupil"] if "pupil" in names else np.nan
        ticks = self._ticks(records)
        samples = raw_samples(x * self._x_px, y * self._y_px, valid, pupil)
        if "counter" in names:
            samples["tracker_ms"] = ticks * PERIOD_MS
        return Reading(samples, ticks, arrived_ms, ticks)

    def close(self) -> None:
        self._line.close()

    def _ticks(self, records: NDArray[np.void]) -> Floats:
        if "counter" in self._layout.names:
            counter = records["counter"].astype(float)
            last = counter[0] if self._tick is None else self._tick
            ticks = last + np.cumsum(np.diff(counter, prepend=last) % COUNTER_WRAP)
        else:
            ticks = (self._tick or 0) + np.arange(1.0, len(records) + 1)
        self._tick = ticks[-1]
        return ticks
