"""Between the tracker and the recorder: gaze is stored only while a tracked block runs."""

import math
from typing import Any

import numpy as np

from experiment_protocols.equipment.gaze import Samples
from participants_db.recording.recorder import Recorder


class GazeSink:
    """The tracker runs from the session's start, so that a fault shows early. Its thread calls this."""

    def __init__(self, recorder: Recorder) -> None:
        self.eye_seen_ms = -math.inf
        self.clock_fault: tuple[float, str] | None = None  # the latest, with its cause
        self._recorder = recorder
        self._since_ms = math.inf
        self._connection: tuple[str, dict[str, Any]] | None = None

    @property
    def recording(self) -> bool:
        return self._since_ms < math.inf

    def start(self, time_ms: float) -> None:
        self._since_ms = self.eye_seen_ms = time_ms
        if self._connection:
            self._recorder.event(time_ms, self._connection[0], **self._connection[1])

    def stop(self) -> None:
        self._since_ms = math.inf

    def gaze(self, samples: Samples, source: str) -> None:
        for time_ms in samples["time_ms"][np.isfinite(samples["x_px"])][-1:]:
            self.eye_seen_ms = max(self.eye_seen_ms, float(time_ms))
        self._recorder.gaze(samples[samples["time_ms"] >= self._since_ms], source)

    def event(self, time_ms: float, name: str, /, **data: Any) -> None:
        if name in ("tracker_connected", "tracker_lost"):
            self._connection = name, data
        if name == "tracker_clock_fault":
            self.clock_fault = time_ms, data["cause"]
        if self.recording or name == "tracker_file":
            self._recorder.event(time_ms, name, **data)
