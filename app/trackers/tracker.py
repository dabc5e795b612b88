"""The one tracker interface. A thread reads the device, so no call here waits for it."""

import math
import pkgutil
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Protocol

import numpy as np

from app.trackers.device import Description, Device, TrackerContext
from app.trackers.mapping import RAW_EYES_SAMPLE, Mapping, with_raw_eyes
from app.trackers.spec import TrackerSpec
from app.trackers.timing.reading import Floats
from app.trackers.timing.timeline import Batch, strictly_rising, usual_period
from experiment_protocols.equipment.gaze import Samples, combine_eyes
from experiment_protocols.errors import PlaylabError

# Imported only when used, since some need libraries that may be absent.
DEVICES = {
    "mouse": "mouse:Mouse",
    "asl": "asl.device:Asl",
    "gazepoint": "gazepoint:Gazepoint",
    "tobii": "tobii.device:Tobii",
    "lsl": "lsl.device:Lsl",
    "iohub": "iohub.device:IoHub",
}
BATCH_MS = 50
SILENCE_MS = 1200
REOPEN_AFTER_SILENCE_MS = 5000
RETRY_S = 0.25
READ_PAUSE_S = 0.004  # a fast tracker must not wake this thread for every sample
RECENT_BATCHES = 300
RATE_SAMPLES = 12
SAME_FAULT_MS = 5000


class Sink(Protocol):
    """Where samples and events go: the session's recorder, or a `Recording` in memory."""

    def gaze(self, samples: Samples, source: str) -> None: ...

    def event(self, time_ms: float, name: str, /, **data: Any) -> None: ...


def make_device(spec: TrackerSpec, context: TrackerContext) -> Device | None:
    """The spec's back end, not yet opened; None for no tracker."""
    if spec.kind == "none":
        return None
    return pkgutil.resolve_name(f"app.trackers.devices.{DEVICES[spec.kind]}")(spec, context)


class Tracker:
    """Gives calibrated samples and the connection's events to `sink`, and reconnects by itself."""

    def __init__(self, spec: TrackerSpec, context: TrackerContext, sink: Sink) -> None:
        self.spec = spec
        self.mapping = Mapping()
        self.newest_ms = -math.inf  # the time of the last sample given to the sink
        self.set_up_problem: str | None = None  # why the maker's own set-up last failed
        self._clock = context.clock
        self._sink = sink
        self._device = make_device(spec, context)
        self._requests: deque[Callable[[Device], None]] = deque()
        self._recent: deque[Samples] = deque(maxlen=RECENT_BATCHES)
        self._earlier_eyes: Samples | None = None
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._heard_ms: float | None = None
        self._fault: str | None = None
        self._clock_faults_ms: dict[str, float] = {}
        self._described: Description | None = None
        self._in_gap = False
        self._setting_up = False

    def start(self) -> None:
        if self._device:
            self._thread = threading.Thread(
                target=self._run, args=[self._device], name="tracker", daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        """Returns once the last samples and the device's own file are in, or the device has hung."""
        self._stopping.set()
        if self._thread and self._device:
            self._thread.join(self._device.close_wait_s + 2)

    def mark(self, text: str) -> None:
        """Puts a marker into the tracker's own recording, where it keeps one."""
        if self._device and not self.alarm:
            self._requests.append(lambda device: device.mark(text))

    @property
    def has_own_set_up(self) -> bool:
        return bool(self._device and self._device.has_own_set_up)

    def begin_own_set_up(self) -> None:
        """Starts the maker's own set-up. `ready` is false until it is over; then see `set_up_problem`."""
        self._setting_up, self.set_up_problem = True, "The tracker was lost during its own set-up."
        self._requests.append(lambda device: device.begin_set_up())

    @property
    def alarm(self) -> str | None:
        """Why no gaze comes in, with the remedy; None while it does or the first connection is being made.

        A faulty clock stops no gaze, so it is only stored, as a `tracker_clock_fault` event.
        """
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
        """Samples from the last fifteen seconds, with each eye's raw position too."""
        chunks = [chunk for chunk in self._recent.copy() if chunk["time_ms"][-1] >= start_ms]
        samples = np.concatenate(chunks) if chunks else np.zeros(0, RAW_EYES_SAMPLE)
        return samples[(samples["time_ms"] >= start_ms) & (samples["time_ms"] < end_ms)]

    def _run(self, device: Device) -> None:
        while not self._stopping.is_set():
            try:
                device.open()
                while self._read_stream(device):
                    pass
            except PlaylabError as error:
                self._report_loss(str(error))
            except Exception as error:  # whatever a maker's library raises, the session must go on
                cause = getattr(error, "strerror", None) or error
                self._report_loss(f"The tracker {self.spec} failed: {cause}. Check its cable and software.")
            with suppress(Exception):
                device.close()
            self._store_events(device)
            self._requests.clear()
            self._setting_up = False
            self._stopping.wait(RETRY_S)
        if self._in_gap:
            self._record_gaps(np.array([self._clock.now()]))

    def _read_stream(self, device: Device) -> bool:
        """Reads until the stream breaks off. True if it begins again, as it does after a set-up."""
        timeline = device.new_timeline()
        self._heard_ms = batch_ms = self._clock.now()
        try:
            while not self._stopping.is_set():
                while self._requests:
                    self._requests.popleft()(device)
                was_setting_up, reading = device.is_setting_up, device.read()
                now = self._clock.now()
                if reading:
                    self._heard_ms, self._fault = now, None
                    timeline.add(reading)
                    time.sleep(READ_PAUSE_S)
                elif was_setting_up:
                    self._heard_ms = now
                elif alarm := self.alarm:
                    self._report_loss(alarm)
                if now - batch_ms >= BATCH_MS:
                    self._store_batch(timeline.take(now), device.description)
                    batch_ms = now
                self._store_events(device)
                if was_setting_up and not device.is_setting_up:
                    return True
                if now - self._heard_ms > REOPEN_AFTER_SILENCE_MS:
                    break
        finally:
            self._store_batch(timeline.take(math.inf), device.description)
        return False

    def _store_events(self, device: Device) -> None:
        while device.events:
            name, data = device.events.pop(0)
            self._sink.event(self._clock.now(), name, **data)
            if name == "tracker_set_up":
                self.set_up_problem, self._setting_up = data["problem"], False

    def _store_batch(self, batch: Batch, description: Description) -> None:
        samples = batch.samples
        if batch.clock_fault:
            self._report_clock_fault(batch.clock_fault)
        if batch.dropped:
            self._sink.event(self._clock.now(), "tracker_dropped", count=batch.dropped)
        if not len(samples):
            return
        samples["time_ms"] = strictly_rising(samples["time_ms"], self.newest_ms)
        self._earlier_eyes = combine_eyes(samples, self._earlier_eyes)
        uncalibrated = samples.copy()
        self.mapping.calibrate(samples)
        self._record_gaps(samples["time_ms"])
        if self._in_gap or description != self._described:
            self._described = description
            data = asdict(description) | {"rate_hz": self._confirmed_rate(description.rate_hz, samples)}
            self._sink.event(self._clock.now(), "tracker_connected", tracker=str(self.spec), **data)
        self._sink.gaze(samples, self.spec.source)
        self._recent.append(with_raw_eyes(samples, uncalibrated))
        self.newest_ms, self._in_gap = float(samples["time_ms"][-1]), False

    def _confirmed_rate(self, stated_hz: float | None, samples: Samples) -> float | None:
        """None if the samples contradict it: some programs state one rate whatever the tracker is set to."""
        times_ms = samples["time_ms"]
        if len(times_ms) < RATE_SAMPLES:
            times_ms = np.append(self.samples(-math.inf, math.inf)["time_ms"], times_ms)[-RATE_SAMPLES:]
        return stated_hz if stated_hz and abs(usual_period(times_ms) * stated_hz / 1000 - 1) < 0.1 else None

    def _report_clock_fault(self, fault: str) -> None:
        """A fault that goes on is stored again only every few seconds."""
        kind, now = re.sub(r"\d", "", fault), self._clock.now()
        if now - self._clock_faults_ms.get(kind, -math.inf) > SAME_FAULT_MS:
            self._clock_faults_ms[kind] = now
            cause = (
                f"The clock of the tracker {self.spec} {fault}. No gaze is lost: Playlab times it by its "
                "arrival. Check the tracker's cable, and restart its program after this session."
            )
            self._sink.event(now, "tracker_clock_fault", cause=cause)

    def _report_loss(self, cause: str) -> None:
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
