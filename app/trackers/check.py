"""Tries a tracker outside a session."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from analysis.compute.progress import progress
from app.clock import Clock
from app.trackers.device import TrackerContext
from app.trackers.spec import TrackerSpec
from app.trackers.timing.timeline import WARM_UP_MS, usual_period
from app.trackers.tracker import Tracker
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError

LONGEST_RECORDING_S = 14_400


class Recording:
    """Keeps in memory what a tracker gives."""

    def __init__(self) -> None:
        self.chunks: list[Samples] = []
        self.events: list[tuple[str, dict[str, Any]]] = []

    def gaze(self, samples: Samples, source: str) -> None:
        self.chunks.append(samples)

    def event(self, time_ms: float, name: str, /, **data: Any) -> None:
        self.events.append((name, data))

    @property
    def samples(self) -> Samples:
        return np.concatenate(self.chunks)

    @property
    def alarm(self) -> str | None:
        """Why the tracker was lost, if it had not come back by the end."""
        changes = [data for name, data in self.events if name in ("tracker_lost", "tracker_connected")]
        return changes[-1].get("cause") if changes else None

    def named(self, name: str) -> list[dict[str, Any]]:
        """The data of each event with this name."""
        return [data for event, data in self.events if event == name]

    def summary(self) -> str:
        """One line on the rate and the quality, for the experimenter."""
        samples = self.samples
        period_ms = usual_period(samples["time_ms"])
        rate = f" at {1000 / period_ms:,.0f} Hz" if period_ms else ""
        dropped = sum(event["count"] for event in self.named("tracker_dropped"))
        valid = np.isfinite(samples["x_px"]).mean()
        gaps = [gap["end_ms"] - gap["start_ms"] for gap in self.named("tracker_gap")]
        lost = f", no signal for {sum(gaps) / 1000:.1f} s" if gaps else ""
        clock = ", a faulty clock" if self.named("tracker_clock_fault") else ""
        return f"{len(samples):,} samples{rate}, {valid:.0%} with an eye, {dropped:,} dropped{lost}{clock}"


@contextmanager
def running(spec: TrackerSpec, context: TrackerContext, recording: Recording) -> Iterator[Tracker]:
    """A tracker that has begun to send. Raises PlaylabError with the cause if it does not."""
    tracker = Tracker(spec, context, recording)
    tracker.start()
    try:
        while not (tracker.ready or recording.chunks):
            if alarm := tracker.alarm:
                raise PlaylabError(alarm)
            time.sleep(0.01)
        yield tracker
    finally:
        tracker.stop()


def check_tracker(spec: TrackerSpec, geometry: Geometry) -> str:
    """Says in a line what the tracker sends, or raises PlaylabError with the cause."""
    if spec.kind in ("none", "mouse"):
        return "no tracker" if spec.kind == "none" else "the pointer stands in for gaze"
    recording = Recording()
    with running(spec, TrackerContext(geometry, Clock()), recording):
        return recording.summary()


def record_gaze(spec: TrackerSpec, screen_px: tuple[float, float], seconds: float) -> Recording:
    """Records from the first sample on, for that long or until Ctrl+C."""
    if spec.kind in ("none", "mouse"):
        raise PlaylabError(f"{spec} has no gaze to record. Name a tracker, or try `playlab tracker emulate`.")
    if seconds > LONGEST_RECORDING_S:
        raise PlaylabError(f"A trial recording lasts {LONGEST_RECORDING_S:,} s at most. Lower --seconds.")
    # Devices use only the pixels.
    geometry = Geometry(round(screen_px[0]), round(screen_px[1]), math.nan, math.nan, math.nan)
    recording, clock = Recording(), Clock()
    with running(spec, TrackerContext(geometry, clock), recording), suppress(KeyboardInterrupt):
        start_ms = max(recording.chunks[0]["time_ms"][0], clock.now() - 2 * WARM_UP_MS)
        for second in progress(range(1, math.ceil(seconds) + 1), "Recording"):
            time.sleep(max(0, min(second, seconds) - (clock.now() - start_ms) / 1000))
    return recording
