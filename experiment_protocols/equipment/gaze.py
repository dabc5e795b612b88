"""The one form in which gaze is recorded, stored and analysed."""

from collections.abc import Iterable
from itertools import groupby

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
        *((f"{eye}_{name}", "<f4") for eye in ("left", "right") for name in ("x_px", "y_px", "pupil")),
    ]
)
Samples = NDArray[np.void]


def blank_samples(count: int) -> Samples:
    """Samples with every field missing, to be filled in."""
    return np.full(count, np.nan, SAMPLE)


def fields_of(samples: Samples) -> str:
    """Stored beside the samples' bytes, so that they stay readable whatever `SAMPLE` becomes."""
    return ",".join(f"{name}:{kind}" for name, kind, *_ in samples.dtype.descr)


def unpack_samples(chunks: Iterable[tuple[str, bytes]]) -> Samples:
    """Joins stored chunks, given as their fields and bytes. A field that a chunk lacks is missing."""
    parts = []
    for fields, run in groupby(chunks, key=lambda chunk: chunk[0]):
        kind = np.dtype([(name, code) for name, code in (field.split(":") for field in fields.split(","))])
        samples = np.frombuffer(b"".join(packed for _, packed in run), kind)
        if kind != SAMPLE:
            stored, samples = samples, blank_samples(len(samples))
            for name in set(kind.names or ()).intersection(SAMPLE.names or ()):
                samples[name] = stored[name]
        parts.append(samples)
    return parts[0] if len(parts) == 1 else np.concatenate([blank_samples(0), *parts])
