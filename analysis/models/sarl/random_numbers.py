"""Uniform numbers inside kernels: SplitMix64 of a counter, which is the same on every machine."""

import numpy as np

_STRIDE, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def uniform(counter: int) -> float:
    """Strictly between 0 and 1."""
    bits = np.uint64(counter) * _STRIDE
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52
