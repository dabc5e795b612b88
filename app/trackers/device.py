"""What a back end must do. Only the tracker's reading thread calls a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from app.clock import Clock
from app.trackers.spec import TrackerSpec
from app.trackers.timeline import Floats, Reading, Timeline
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


class Device(ABC):
    """Creating one checks its spec. `open`, `read` and `mark` raise PlaylabError or OSError on a fault."""

    has_own_set_up = False
    silence_advice = "Check that it is switched on and sending."

    def __init__(self, spec: TrackerSpec, context: TrackerContext) -> None:
        self.spec = spec
        self.geometry = context.geometry
        self.clock = context.clock

    @abstractmethod
    def open(self) -> Timeline:
        """Connects, and gives the timeline that suits this device's ticks."""

    @abstractmethod
    def read(self) -> Reading | None:
        """Whatever has arrived, after waiting about READ_WAIT_S at most."""

    def mark(self, text: str) -> None:  # noqa: B027
        """Puts a marker into the tracker's own recording, where it keeps one."""

    def set_up(self) -> None:  # noqa: B027
        """Runs the maker's own set-up, where `has_own_set_up`."""

    def close(self) -> None:  # noqa: B027
        """Safe to call whether or not `open` succeeded."""


def raw_samples(x_px: ArrayLike, y_px: ArrayLike, valid: ArrayLike, pupil: ArrayLike = np.nan) -> Samples:
    """Samples that lack only their times. Whatever is not a valid position becomes NaN."""
    x, y, size = np.asarray(x_px, float), np.asarray(y_px, float), np.asarray(pupil, float)
    seen = np.asarray(valid, bool) & (np.abs(x) < FARTHEST_PX) & (np.abs(y) < FARTHEST_PX)
    samples = blank_samples(len(x))
    samples["raw_x"] = np.where(seen, x, np.nan)
    samples["raw_y"] = np.where(seen, y, np.nan)
    samples["pupil"] = np.where(seen & (size > 0) & (size < FARTHEST_PX), size, np.nan)
    return samples


def mean_of_eyes(values: Floats, seen: ArrayLike) -> Floats:
    """For each row, the mean of the columns that were seen; NaN where none was."""
    seen = np.asarray(seen, bool) & np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(seen, values, 0).sum(axis=1) / seen.sum(axis=1)
