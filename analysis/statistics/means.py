"""t tests with Cohen's d, and Holm's adjustment for a family of tests. Missing values are left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import NotComputable, require
from analysis.statistics.anova import FTest, one_way_anova
from analysis.statistics.numerics import Interval, d_interval, is_rounding_error, present, varies


@dataclass(frozen=True)
class TTest:
    """A difference with its 95% interval, its two-tailed test and its effect size."""

    difference: float
    ci95: Interval
    t: float
    df: float
    p: float
    d: float
    """The difference over the pooled SD or, in a paired test, over the SD of the differences."""
    d_ci95: Interval


@dataclass(frozen=True)
class IndependentT:
    """Student's and Welch's tests of two groups, and Levene's test of equal variances."""

    pooled: TTest
    welch: TTest
    levene: FTest | None
    """Centred on the means, as in SPSS."""


def one_sample_t(values: ArrayLike, against: float = 0.0, what: str = "values") -> TTest:
    """`what` names the values in the reason why there is no result."""
    values = present(values)
    n = len(values)
    require(n > 1, f"there are fewer than two {what}")
    require(varies(values), f"the {what} do not vary")
    difference, sd = values.mean() - against, values.std(ddof=1)
    effect = difference / sd, d_interval(difference / sd * n**0.5, n - 1, n**-0.5)
    return _t_test(difference, sd / n**0.5, n - 1, effect)


def paired_t(first: ArrayLike, second: ArrayLike) -> TTest:
    """First minus second."""
    differences = present(np.subtract(first, second, dtype=float))
    require(len(differences) > 1, "fewer than two subjects have both values")
    require(
        not is_rounding_error(differences - differences[0], present(first)), "the differences do not vary"
    )
    return one_sample_t(differences)


def independent_t(first: ArrayLike, second: ArrayLike) -> IndependentT:
    """First minus second."""
    a, b = present(first), present(second)
    sizes = np.array([len(a), len(b)])
    require(sizes.min() > 1, "a group has fewer than two values")
    require(varies(a) or varies(b), "the values do not vary within groups")
    difference, df = a.mean() - b.mean(), sizes.sum() - 2
    variances = np.array([a.var(ddof=1), b.var(ddof=1)])
    sd, d_per_t = np.sqrt((sizes - 1) @ variances / df), np.sqrt((1 / sizes).sum())
    effect = difference / sd, d_interval(difference / sd / d_per_t, df, d_per_t)
    shares = variances / sizes
    welch_df = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
    try:
        levene = one_way_anova(np.abs(np.r_[a - a.mean(), b - b.mean()]), np.repeat([0, 1], sizes))
    except NotComputable:
        levene = None
    welch = _t_test(difference, np.sqrt(shares.sum()), welch_df, effect)
    return IndependentT(_t_test(difference, sd * d_per_t, df, effect), welch, levene)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p values adjusted for their number, in their own order."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def _t_test(difference: float, se: float, df: float, effect: tuple[float, Interval]) -> TTest:
    difference, t, margin = float(difference), float(difference / se), float(special.stdtrit(df, 0.975) * se)
    p = float(2 * special.stdtr(df, -abs(t)))
    return TTest(
        difference, (difference - margin, difference + margin), t, float(df), p, float(effect[0]), effect[1]
    )
