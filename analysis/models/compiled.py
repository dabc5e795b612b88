"""The equations and the opponent under numba."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.models import chance, deliberation, equations
from analysis.models.parameters import Parameters
from experiment_protocols.compiling import kernel_over
from experiment_protocols.tasks.dilemma import opponents

kernel = kernel_over(equations, deliberation, chance, opponents, error_model="numpy")

_RECORD = np.dtype([(name, np.float64) for name in Parameters.model_fields])


def as_records(fixed: Parameters, count: int = 1, **varied: ArrayLike) -> NDArray[np.void]:
    """Parameter sets as kernels read them."""
    records = np.empty(count, _RECORD)
    values: Mapping[str, ArrayLike] = vars(fixed) | varied
    for name, value in values.items():
        records[name] = value
    return records
