"""2,000 Hz through the real tracker thread and recorder: a simulated hour, then a stretch in real time."""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from analysis.simulation.headless import headless_session
from app.clock import Clock
from app.trackers.device import Device, TrackerContext, raw_samples
from app.trackers.spec import parse_spec
from app.trackers.timing.reading import Reading
from app.trackers.tracker import BATCH_MS, Tracker
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import Enrolment
from participants_db.records import read_gaze, read_record
from participants_db.store import open_store

PERIOD_MS, HOUR_MS, FAST = 0.5, 3_600_000, 1 + 100e-6
REAL_TIME_S = 10


class SimulatedHour(Device):
    """A tracker whose clock is 100 ppm fast, and the session's clock too, so that no read waits."""

    def __init__(self, recorder):
        self.now_ms, self.sent, self.memory_mb, self.over = 0.0, 0, [], threading.Event()
        self.events = []
        self._recorder, self._rng = recorder, np.random.default_rng(0)

    def now(self):
        return self.now_ms

    def open(self):
        pass

    def read(self):
        if self.sent * PERIOD_MS >= HOUR_MS:
            self.over.set()
            return None
        if self.sent % 20_000 == 0:  # time runs no faster than the disk
            self._recorder.saved().wait()
            self.memory_mb.append(psutil.Process().memory_info().rss / 1e6)
        numbers = self.sent + np.arange(BATCH_MS / PERIOD_MS)
        self.sent += len(numbers)
        self.now_ms = max(self.now_ms, numbers[-1] * PERIOD_MS + 0.2 + self._rng.exponential(3))
        samples = raw_samples(numbers % 1000, numbers % 700, True)
        samples["tracker_ms"] = ticks = 1e6 + numbers * PERIOD_MS * FAST
        return Reading(samples, ticks, self.now_ms, numbers)


def pilot(store):
    return headless_session(store, Enrolment(load_protocol("dilemma"), "pilot"))


def simulated_hour(store):
    with pilot(store) as recorder:
        session = recorder.record.session
        device, started = SimulatedHour(recorder), time.perf_counter()
        with mock.patch.multiple("app.trackers.tracker", make_device=lambda *_: device, READ_PAUSE_S=0):
            tracker = Tracker(parse_spec("gazepoint"), TrackerContext(session.geometry, device), recorder)
            tracker.start()
            device.over.wait()
            tracker.stop()
    speed = HOUR_MS / 1000 / (time.perf_counter() - started)
    times = read_gaze(store, session).samples["time_ms"]
    error_ms = np.abs(times - np.arange(len(times)) * PERIOD_MS).max()
    early, late = np.median(device.memory_mb[30:60]), np.median(device.memory_mb[-30:])
    return [
        (
            "A simulated hour of 2,000 Hz gaze, stored",
            f"{device.sent - len(times)} of {device.sent:,} lost, {speed:.0f} times real time",
            "none lost",
        ),
        (
            "Memory over that hour",
            f"{late:.0f} MB at the end, {late / early:.2f} times that of minutes 5 to 10",
            "flat",
        ),
        (
            "Worst clock error over that hour, tracker 100 ppm fast",
            f"{error_ms:.2f} ms ({(FAST - 1) * HOUR_MS:.0f} ms uncorrected)",
            "under 2 ms",
        ),
    ]


def real_time(store):
    words = ["tracker", "emulate", "gazepoint", "--port=0", "--eye=wander", "--rate=2000"]
    emulator = subprocess.Popen([sys.executable, "-m", "app", *words], stdout=subprocess.PIPE, text=True)
    with emulator, pilot(store) as recorder:
        session = recorder.record.session
        spec = parse_spec(emulator.stdout.readline().split()[-1])
        tracker, started = (
            Tracker(spec, TrackerContext(session.geometry, Clock()), recorder),
            time.process_time(),
        )
        tracker.start()
        time.sleep(REAL_TIME_S)
        tracker.stop()
        share = (time.process_time() - started) / REAL_TIME_S
        emulator.terminate()
    ticks = read_gaze(store, session).samples["tracker_ms"]
    lost = round((ticks[-1] - ticks[0]) / PERIOD_MS) + 1 - len(ticks)
    assert lost == sum(event.data["count"] for event in read_record(store, session).named("tracker_dropped"))
    what = f"{REAL_TIME_S} s of 2,000 Hz from the Gazepoint emulator, in real time"
    return [(what, f"{lost} of {len(ticks) + lost:,} lost, {share:.0%} of one core", "none lost")]


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "gaze.db"), create=True) as store:
        return simulated_hour(store) + real_time(store)
