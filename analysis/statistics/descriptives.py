"""Summaries of a sample, and error bars for conditions that each participant repeats."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each slow submodule only when it is used
from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import require
from analysis.statistics.numerics import complete_rows, present, varies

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


def describe(values: ArrayLike) -> Descriptives:
    """Missing values are left out. What the sample is too small or too even for is None."""
    values = present(values)
    n = len(values)
    require(n, "there are no values")
    sd = se = w = p = None
    if n > 1:
        sd = float(values.std(ddof=1)) if varies(values) else 0.0
        se = sd / n**0.5
    if sd and n in SHAPIRO_SIZES:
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

    `table` has a row a participant and a column a condition. As in the ANOVA, only full rows count.
    """
    table = complete_rows(table)
    n, conditions = table.shape
    require(conditions > 1, "there is only one condition")
    require(n > 1, "fewer than two participants have a value in every condition")
    centred = table - table.mean(axis=1, keepdims=True)
    se = np.sqrt(centred.var(axis=0, ddof=1) * conditions / (conditions - 1) / n)
    return ErrorBars(n, table.mean(axis=0), se, special.stdtrit(n - 1, 0.975) * se)
