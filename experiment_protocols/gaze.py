"""The one form in which gaze is recorded, stored and analysed."""

import numpy as np
from numpy.typing import NDArray

SAMPLE = np.dtype(
    [
        ("time_ms", "<f8"),  # on the session's clock, strictly rising
        ("tracker_ms", "<f8"),  # the tracker's own clock; NaN where it has none
        ("x_px", "<f4"),  # from the screen's top left; NaN during track loss
        ("y_px", "<f4"),
        ("raw_x", "<f4"),  # pixels before Playlab's calibration
        ("raw_y", "<f4"),
        ("pupil", "<f4"),  # in the tracker's unit; NaN where unknown
    ]
)
Samples = NDArray[np.void]


def blank_samples(count: int) -> Samples:
    """Samples with every field missing, to be filled in."""
    return np.full(count, np.nan, SAMPLE)
