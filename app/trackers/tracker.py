"""The one tracker interface. A thread reads the device, so no call here waits for it."""

import importlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from app.trackers.device import Device, TrackerContext
from app.trackers.mapping import Mapping
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import Floats, Timeline, strictly_rising
from experiment_protocols.equipment.gaze import Samples, blank_samples
from experiment_protocols.errors import PlaylabError

DEVICES = {"mouse": "Mouse", "asl": "Asl", "gazepoint": "Gazepoint", "lsl": "Lsl", "iohub": "IoHub"}
HAND_OVER_MS = 50
SILENCE_MS = 1200
REOPEN_AFTER_SILENCE_MS = 5000
RETRY_S = 0.25
READ_PAUSE_S = 0.004  # a fast tracker must not wake this thread for every sample
RECENT_HAND_OVERS = 300


class Sink(Protocol):
    def gaze(self, samples: Samples, source: str) -> None: ...

    def event(self, time_ms: float, name: str, /, **data: Any) -> None: ...


def make_device(spec: TrackerSpec, context: TrackerContext) -> Device | None:
    if spec.kind == "none":
        return None
    module = importlib.import_module(f"app.trackers.devices.{spec.kind}")
    return getattr(module, DEVICES[spec.kind])(spec, context)


class Tracker:
    """Hands calibrated samples and the story of the connection to `sink`, and reconnects by itself."""

    def __init__(self, spec: TrackerSpec, context: TrackerContext, sink: Sink) -> None:
        self.spec = spec
        self.mapping = Mapping()
        self.newest_ms = -math.inf  # the time of the last sample handed over
        self._clock = context.clock
        self._sink = sink
        self._device = make_device(spec, context)
        self._requests: deque[Callable[[Device], None]] = deque()
        self._recent: deque[Samples] = deque(maxlen=RECENT_HAND_OVERS)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._heard_ms: float | None = None
        self._fault: str | None = None
        self._in_gap = False
        self._setting_up = False

    def start(self) -> None:
        if self._device:
            self._thread = threading.Thread(
                target=self._run, args=[self._device], name="tracker", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        """Returns once the last samples are handed over, or after five seconds if the device hangs."""
        self._stopping.set()
        if self._thread:
            self._thread.join(5)

    def mark(self, text: str) -> None:
        if self._device and not self.alarm:
            self._requests.append(lambda device: device.mark(text))

    @property
    def has_own_set_up(self) -> bool:
        return bool(self._device and self._device.has_own_set_up)

    def begin_own_set_up(self) -> None:
        """Starts the maker's own set-up. `ready` is false until it is over."""
        self._setting_up = True
        self._requests.append(self._set_up)

    @property
    def alarm(self) -> str | None:
        """What is wrong, with the remedy; None while all is well or the first connection is being made."""
        if self._fault or self._device is None or self._heard_ms is None or self._setting_up:
            return self._fault
        if self._clock.now() - self._heard_ms > SILENCE_MS:
            return f"The tracker {self.spec} is connected but sends no gaze. {self._device.silence_advice}"
        return None

    @property
    def ready(self) -> bool:
        """Whether samples are coming in, or none are expected."""
        flowing = self.newest_ms > -math.inf and not (self._in_gap or self._setting_up or self.alarm)
        return self._device is None or flowing

    def samples(self, start_ms: float, end_ms: float) -> Samples:
        """Samples from the last fifteen seconds."""
        chunks = [chunk for chunk in self._recent.copy() if chunk["time_ms"][-1] >= start_ms]
        samples = np.concatenate(chunks) if chunks else blank_samples(0)
        return samples[(samples["time_ms"] >= start_ms) & (samples["time_ms"] < end_ms)]

    def _run(self, device: Device) -> None:
        while not self._stopping.is_set():
            try:
                self._follow(device, device.open())
            except PlaylabError as error:
                self._lose(str(error))
            except Exception as error:  # whatever a maker's library raises, the session must go on
                cause = getattr(error, "strerror", None) or error
                self._lose(f"The tracker {self.spec} failed: {cause}. Check its cable and its software.")
            with suppress(Exception):
                device.close()
            self._requests.clear()
            self._setting_up = False
            self._stopping.wait(RETRY_S)
        if self._in_gap:
            self._record_gaps(np.array([self._clock.now()]))

    def _follow(self, device: Device, timeline: Timeline) -> None:
        self._heard_ms = handed_ms = self._clock.now()
        try:
            while not self._stopping.is_set():
                while self._requests:
                    self._requests.popleft()(device)
                reading = device.read()
                now = self._clock.now()
                if reading:
                    self._heard_ms, self._fault = now, None
                    timeline.add(reading)
                    time.sleep(READ_PAUSE_S)
                elif alarm := self.alarm:
                    self._lose(alarm)
                if now - handed_ms >= HAND_OVER_MS:
                    self._hand_over(*timeline.take(now))
                    handed_ms = now
                if now - self._heard_ms > REOPEN_AFTER_SILENCE_MS:
                    return
        finally:
            self._hand_over(*timeline.take(math.inf))

    def _set_up(self, device: Device) -> None:
        device.set_up()
        self._heard_ms, self._setting_up = self._clock.now(), False

    def _hand_over(self, samples: Samples, dropped: int) -> None:
        if dropped:
            self._sink.event(self._clock.now(), "tracker_dropped", count=dropped)
        if not len(samples):
            return
        samples["time_ms"] = strictly_rising(samples["time_ms"], self.newest_ms)
        samples["x_px"], samples["y_px"] = self.mapping.apply(samples["raw_x"], samples["raw_y"])
        self._record_gaps(samples["time_ms"])
        if self._in_gap or self.newest_ms == -math.inf:
            self._sink.event(self._clock.now(), "tracker_connected", tracker=str(self.spec))
        self._sink.gaze(samples, self.spec.source)
        self._recent.append(samples)
        self.newest_ms, self._in_gap = float(samples["time_ms"][-1]), False

    def _lose(self, cause: str) -> None:
        self._fault = cause
        if not self._in_gap:
            self._in_gap = True
            self._sink.event(self._clock.now(), "tracker_lost", cause=cause)

    def _record_gaps(self, times_ms: Floats) -> None:
        before_ms = np.append(self.newest_ms, times_ms[:-1])
        gaps = times_ms - before_ms > SILENCE_MS
        gaps[0] = (gaps[0] or self._in_gap) and self.newest_ms > -math.inf
        for start_ms, end_ms in zip(before_ms[gaps].tolist(), times_ms[gaps].tolist(), strict=True):
            self._sink.event(self._clock.now(), "tracker_gap", start_ms=start_ms, end_ms=end_ms)
