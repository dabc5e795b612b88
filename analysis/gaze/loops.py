"""Loops over samples that run as plain Python until there is enough work to repay loading numba."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Plain Python gets through about this many in the time that numba takes to load.
PLAIN_ROWS = 300_000


class Loop:
    """Decorates a function that calls none of ours, and whose first argument has a row for each turn."""

    rows_seen = 0  # shared, because once numba is loaded every loop gains from it

    def __init__(self, function: Callable[..., NDArray]) -> None:
        self.plain = function

    @functools.cached_property
    def compiled(self) -> Callable[..., NDArray]:
        import numba

        return numba.njit(cache=True, error_model="numpy")(self.plain)

    def __call__(self, rows: NDArray[np.generic], *others: Any) -> NDArray:
        Loop.rows_seen += len(rows)
        return (self.plain if Loop.rows_seen <= PLAIN_ROWS else self.compiled)(rows, *others)
