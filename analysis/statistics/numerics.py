"""What the tests share: telling variance from rounding error, and intervals for effect sizes."""

from collections.abc import Callable

import numpy as np
import scipy  # loads each slow submodule only when it is used
from numpy.typing import ArrayLike
from scipy import special

Interval = tuple[float, float]
# Beyond this the noncentral distributions are slow or fail, and the normal curve is as good.
LARGEST_NONCENTRALITY = 1e6


def present(values: ArrayLike) -> np.ndarray:
    """The values that are not missing, as a flat array."""
    values = np.asarray(values, dtype=float)
    return values[~np.isnan(values)]


def complete_rows(table: ArrayLike) -> np.ndarray:
    """The rows without a missing value."""
    table = np.asarray(table, dtype=float)
    return table[~np.isnan(table).any(axis=1)]


def is_rounding_error(residuals: np.ndarray, values: np.ndarray) -> bool:
    """Whether the residuals are no more than rounding error in values of this size."""
    return bool(np.abs(residuals).max() <= 1e-13 * np.abs(values).max())


def varies(values: np.ndarray) -> bool:
    """Whether the values differ by more than rounding error."""
    return not is_rounding_error(values - values[0], values)


def _noncentrality(cdf: Callable[[float], float], estimate: float) -> Interval:
    """The 90% interval, whose lower end is above zero exactly when the one-tailed test has p < .05."""

    def solve(share: float) -> float:
        if cdf(0) <= share:
            return 0.0
        high = max(estimate, 1.0)
        while cdf(high) > share:
            high *= 2
        return scipy.optimize.brentq(lambda value: np.nan_to_num(cdf(value)) - share, 0, high)

    return solve(0.95), solve(0.05)


def eta_squared_interval(f: float, df: float, df_error: float) -> Interval:
    """The 90% interval of partial eta squared, from the noncentral F distribution."""
    estimate = f * df
    if estimate > LARGEST_NONCENTRALITY:
        low, high = estimate * special.chdtri(df_error, [0.95, 0.05]) / df_error
    else:
        low, high = _noncentrality(lambda value: special.ncfdtr(df, df_error, value, f), estimate)
    total = df + df_error + 1
    return float(low / (low + total)), float(high / (high + total))


def chi_square_share_interval(chi_sq: float, df: int, greatest: float) -> Interval:
    """For effect sizes that are chi-square as a share of its greatest possible value."""
    low, high = _noncentrality(lambda value: special.chndtr(chi_sq, df, value), chi_sq)
    return min(low / greatest, 1.0), min(high / greatest, 1.0)


def d_interval(t: float, df: float, d_per_t: float) -> Interval:
    """The 95% interval of Cohen's d, from the noncentral t distribution."""
    spread = np.sqrt(1 + t**2 / (2 * df))

    def solve(share: float) -> float:
        if t**2 > LARGEST_NONCENTRALITY:
            return abs(t) * np.sqrt(special.chdtri(df, share) / df)

        def excess(value: float) -> float:
            return np.nan_to_num(special.nctdtr(df, value, abs(t)), nan=float(value < abs(t))) - share

        return scipy.optimize.brentq(excess, abs(t) - 4 * spread, abs(t) + 4 * spread)

    low, high = sorted(float(np.copysign(1, t) * solve(share) * d_per_t) for share in (0.975, 0.025))
    return low, high
