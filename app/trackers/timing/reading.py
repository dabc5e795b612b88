"""What one read of a device gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiment_protocols.equipment.gaze import Samples

Floats = NDArray[np.float64]


class Reading(NamedTuple):
    """Samples that arrived together, and what is known of when they were taken."""

    samples: Samples
    ticks: Floats  # on the tracker's clock, or its count of records
    arrived_ms: float  # on the session's clock
    numbers: Floats | None = None  # the tracker's running count of samples, where it has one beside a clock
    age_ms: float = 0.0  # of the last sample on arrival, where the maker's library can tell

    @property
    def taken_by_ms(self) -> float:
        """The last sample was taken no later than this."""
        return self.arrived_ms - self.age_ms
