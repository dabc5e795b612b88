"""The mouse pointer as a tracker."""

import time

import numpy as np

from app.trackers.device import Device, TrackerContext, raw_samples
from app.trackers.spec import TrackerSpec
from app.trackers.timing.reading import Reading
from app.trackers.timing.timeline import Timeline

PERIOD_MS = 10.0


class Mouse(Device):
    """The pointer in place of an eye, 100 times a second."""

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        super().__init__(spec, context)
        self._pointer = context.pointer

    def open(self) -> None:
        """There is nothing to connect to."""

    def new_timeline(self) -> Timeline:
        return Timeline(warm_up_ms=0)

    def read(self) -> Reading:
        time.sleep((PERIOD_MS - self.clock.now() % PERIOD_MS) / 1000)
        x, y = self._pointer() or (np.nan, np.nan)
        now = self.clock.now()
        # A pointer that is read late has dropped nothing.
        return Reading(raw_samples([x], [y], True), np.array([now]), now, numbers=np.zeros(1))
