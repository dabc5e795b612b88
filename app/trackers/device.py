"""What a back end must do. Only the tracker's reading thread calls a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from app.clock import Clock
from app.trackers.spec import TrackerSpec
from app.trackers.timing.checked import CheckedTimeline
from app.trackers.timing.reading import Reading
from app.trackers.timing.timeline import Timeline
from experiment_protocols.equipment.gaze import Samples, blank_samples
from experiment_protocols.equipment.geometry import Geometry

Pointer = Callable[[], tuple[float, float] | None]
READ_WAIT_S = 0.02
FARTHEST_PX = 1e6


@dataclass(frozen=True)
class TrackerContext:
    """What a tracker needs to know of the session."""

    geometry: Geometry
    clock: Clock
    pointer: Pointer = lambda: None
    screen: int = 0  # as PsychoPy numbers them
    # How the paths of the device's own files begin, such as an EDF file's. None keeps no such file.
    files: Path | None = None


@dataclass(frozen=True)
class Description:
    """What a device says of the gaze that it sends. It is stored with each `tracker_connected` event."""

    eyes: str = "unknown"  # or left, right or both: whose fields of a sample are filled
    pupil_unit: str | None = None  # None if it sends no pupil size
    rate_hz: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)


class Device(ABC):
    """Creating one checks its spec. `open`, `read` and `mark` raise PlaylabError or OSError on a fault."""

    has_own_set_up = False
    is_setting_up = False
    close_wait_s = 3.0  # the longest that `close` takes
    description = Description()
    silence_advice = "Check that it is switched on and sending."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        self.spec = spec
        self.geometry = context.geometry
        self.clock = context.clock
        self.events: list[tuple[str, dict[str, Any]]] = []  # names and data, which the tracker stores

    @abstractmethod
    def open(self) -> None:
        """Connects, and starts the stream."""

    @abstractmethod
    def read(self) -> Reading | None:
        """Whatever has arrived, after waiting about READ_WAIT_S at most."""

    def new_timeline(self) -> Timeline | CheckedTimeline:
        """The timeline that suits this device's ticks."""
        return CheckedTimeline(Timeline())

    def mark(self, text: str) -> None:  # noqa: B027
        """Puts a marker into the tracker's own recording, where it keeps one."""

    def begin_set_up(self) -> None:
        """Starts the maker's own set-up. `is_setting_up` lasts until `read` adds a `tracker_set_up` event."""
        self.events.append(("tracker_set_up", {"problem": "This tracker has no set-up of its own."}))

    def close(self) -> None:  # noqa: B027
        """Safe to call whether or not `open` succeeded."""


def raw_samples(
    x_px: ArrayLike, y_px: ArrayLike, valid: ArrayLike, pupil: ArrayLike = np.nan, eye: str | None = None
) -> Samples:
    """Uncalibrated samples of one gaze point, which lack their times. Whatever is not valid becomes NaN."""
    samples = blank_samples(np.size(x_px))
    put_gaze(samples, eye, *(np.where(valid, values, np.nan) for values in (x_px, y_px, pupil)))
    return samples


def put_gaze(samples: Samples, eye: str | None, x_px: ArrayLike, y_px: ArrayLike, pupil: ArrayLike) -> None:
    """Fills one eye's fields, or for None those of the combined gaze. Impossible values become NaN."""
    x, y, size = np.asarray(x_px, float), np.asarray(y_px, float), np.asarray(pupil, float)
    seen, prefix = (np.abs(x) < FARTHEST_PX) & (np.abs(y) < FARTHEST_PX), f"{eye}_" if eye else ""
    samples[f"{prefix}x_px"] = np.where(seen, x, np.nan)
    samples[f"{prefix}y_px"] = np.where(seen, y, np.nan)
    samples[f"{prefix}pupil"] = np.where((size > 0) & (size < FARTHEST_PX), size, np.nan)
    if eye is None:
        samples["raw_x"], samples["raw_y"] = samples["x_px"], samples["y_px"]
