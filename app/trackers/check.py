"""Tries a tracker outside a session."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from app.clock import Clock
from app.trackers.device import Surroundings
from app.trackers.spec import TrackerSpec
from app.trackers.tracker import Tracker
from experiment_protocols.errors import PlaylabError
from experiment_protocols.gaze import Samples
from experiment_protocols.geometry import Geometry


class Recording:
    """Keeps in memory what a tracker hands over."""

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

    def named(self, name: str) -> list[dict[str, Any]]:
        return [data for event, data in self.events if event == name]

    def summary(self) -> str:
        samples = self.samples
        steps = np.diff(samples["time_ms"])
        rate = f" at {1000 / np.median(steps):,.0f} Hz" if len(steps) else ""
        dropped = sum(event["count"] for event in self.named("tracker_dropped"))
        valid = np.isfinite(samples["x_px"]).mean()
        return f"{len(samples):,} samples{rate}, {valid:.0%} with an eye, {dropped:,} dropped"


@contextmanager
def running(spec: TrackerSpec, surroundings: Surroundings, recording: Recording) -> Iterator[Tracker]:
    """A tracker that has begun to send. Raises PlaylabError with the cause if it does not."""
    tracker = Tracker(spec, surroundings, recording)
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
    with running(spec, Surroundings(geometry, Clock()), recording):
        return recording.summary()
