"""Summaries of a sample, and error bars for conditions that each participant repeats."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each slow submodule only when it is used
from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import require
from analysis.statistics.numerics import present, varies

# Shapiro and Wilk's p is only calibrated for these sample sizes.
SHAPIRO_SIZES = range(3, 5001)


@dataclass(frozen=True)
class Descriptives:
    """One sample's summary, with Shapiro and Wilk's test of normality."""

    n: int
    mean: float
    sd: float | None
    se: float | None
    min: float
    q1: float
    median: float
    q3: float
    max: float
    shapiro_W: float | None
    shapiro_p: float | None


def quartiles(values: ArrayLike) -> list[float]:
    """SPSS's weighted average, which is R's type 6."""
    return np.quantile(present(values), [0.25, 0.5, 0.75], method="weibull").tolist()


def describe(values: ArrayLike, normality: bool = True) -> Descriptives:
    """Missing values are left out. What the sample is too small or too even for is None.

    The first test of `normality` takes half a second, for loading its library.
    """
    values = present(values)
    n = len(values)
    require(n, "there are no values")
    sd = se = w = p = None
    if n > 1:
        sd = float(values.std(ddof=1)) if varies(values) else 0.0
        se = sd / n**0.5
    if normality and sd and n in SHAPIRO_SIZES:
        w, p = map(float, scipy.stats.shapiro((values - values.mean()) / sd))
    q1, median, q3 = quartiles(values)
    return Descriptives(
        n, float(values.mean()), sd, se, float(values.min()), q1, median, q3, float(values.max()), w, p
    )


@dataclass(frozen=True)
class ErrorBars:
    """A value for each condition. The 95% interval is `mean` plus and minus `margin`."""

    n: int
    mean: np.ndarray
    se: np.ndarray
    margin: np.ndarray


def within_participant_error_bars(table: ArrayLike) -> ErrorBars:
    """Error bars without the differences between people (Cousineau, 2005, with Morey's 2008 correction).

    `table` has a row a participant and a column a condition, and may have gaps. A participant's own level is
    their mean distance from the conditions' means. A condition with under two values has no bar.
    """
    values = np.ma.masked_invalid(np.asarray(table, dtype=float))
    require(values.shape[1] > 1, "there is only one condition")
    given = values.count(axis=1)[:, None]
    n = int((given > 1).sum())
    require(n > 1, "fewer than two participants have a value in two conditions")
    distances = values - values.mean(axis=0)
    centred = (distances - distances.mean(axis=1, keepdims=True)) * np.ma.sqrt(
        given / np.ma.masked_less(given - 1, 1)
    )
    counts = centred.count(axis=0)
    se = np.ma.sqrt(centred.var(axis=0, ddof=1) / counts).filled(np.nan)
    return ErrorBars(n, values.mean(axis=0).filled(np.nan), se, special.stdtrit(counts - 1, 0.975) * se)
