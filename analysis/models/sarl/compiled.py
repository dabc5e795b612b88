"""The equations and the opponent under numba."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.models.sarl import deliberation, equations, random_numbers
from analysis.models.sarl.parameters import Parameters
from experiment_protocols.compiling import kernel_over
from experiment_protocols.tasks.dilemma import opponents

kernel = kernel_over(equations, deliberation, random_numbers, opponents, error_model="numpy")

_RECORD = np.dtype([(name, np.float64) for name in Parameters.model_fields])


def as_records(fixed: Parameters, count: int = 1, **varied: ArrayLike) -> NDArray[np.void]:
    """`count` parameter sets as the structured array that kernels read. `varied` overrides `fixed`."""
    records = np.empty(count, _RECORD)
    values: Mapping[str, ArrayLike] = vars(fixed) | varied
    for name, value in values.items():
        records[name] = value
    return records
