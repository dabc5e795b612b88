"""The one form in which gaze is recorded, stored and analysed."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

EYES = ("left", "right")
SAMPLE = np.dtype(
    [
        ("time_ms", "<f8"),  # on the session's clock, strictly rising
        ("tracker_ms", "<f8"),  # the tracker's own clock; NaN where it has none
        ("x_px", "<f4"),  # from the screen's top left; NaN during track loss
        ("y_px", "<f4"),
        ("raw_x", "<f4"),  # pixels before Playlab's calibration
        ("raw_y", "<f4"),
        ("pupil", "<f4"),  # in the tracker's unit; NaN where unknown
        *((f"{eye}_{name}", "<f4") for eye in EYES for name in ("x_px", "y_px", "pupil")),
    ]
)
Samples = NDArray[np.void]

# The difference between the eyes is a median over this long, and over this many samples at least.
EYE_OFFSET_MS = 200
EYE_OFFSET_SAMPLES = 15


def blank_samples(count: int) -> Samples:
    """Samples with every field missing, to be filled in."""
    return np.full(count, np.nan, SAMPLE)


def combine_eyes(samples: Samples, earlier: Samples | None = None) -> Samples:
    """Fills `x_px`, `y_px` and `pupil`, in place, with the mean of the `left_` and `right_` fields.

    A lost eye must be NaN, and `time_ms` must rise. While one eye is lost, it is taken to keep its last
    offset from the other, so the mean does not jump. Samples with neither eye are left as they are.

    For a stream that comes in chunks, pass what the previous call returned as `earlier`.
    """
    history = samples if earlier is None else np.concatenate([earlier, samples])
    needed_later = np.zeros(len(history), bool)
    for name in ("x_px", "y_px", "pupil"):
        left, right = (history[f"{eye}_{name}"].astype(float) for eye in EYES)
        mean, has_left, has_right = (left + right) / 2, np.isfinite(left), np.isfinite(right)
        both, one = np.flatnonzero(has_left & has_right), np.flatnonzero(has_left != has_right)
        half_offset = np.zeros(len(one))
        if len(both):
            times = history["time_ms"][both]
            # Samples from before both eyes were seen take the first offset.
            last = np.maximum(np.searchsorted(both, one), min(EYE_OFFSET_SAMPLES, len(both))) - 1
            last, dropout = np.unique(last, return_inverse=True)
            spread = last - np.linspace(0, last - _offset_start(times, last), EYE_OFFSET_SAMPLES, dtype=int)
            half_offset = np.median(right[both[spread]] - left[both[spread]], axis=0)[dropout] / 2
            needed_later[both[_offset_start(times, np.array([len(both) - 1]))[0] :]] = True
        mean[one] = np.where(has_left[one], left[one] + half_offset, right[one] - half_offset)
        mean = mean[len(history) - len(samples) :]
        np.copyto(samples[name], mean, where=mean > 0 if name == "pupil" else np.isfinite(mean))
    return history[needed_later]


def _offset_start(times_ms: NDArray[np.float64], last: NDArray[np.intp]) -> NDArray[np.intp]:
    start = np.searchsorted(times_ms, times_ms[last] - EYE_OFFSET_MS)
    return np.maximum(np.minimum(start, last + 1 - EYE_OFFSET_SAMPLES), 0)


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
