"""Tests on ranks and counts. A table has a row a subject and a column a level. Only full rows count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads each slow submodule only when it is used
from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import require
from analysis.statistics.numerics import Interval, chi_square_share_interval, complete_rows, present


@dataclass(frozen=True)
class ChiSquare:
    """A test whose statistic follows the chi-square distribution, on `n` observations."""

    chi_sq: float
    df: int
    p: float
    n: int


@dataclass(frozen=True)
class Friedman(ChiSquare):
    """Friedman's test, with Kendall's W as its effect size."""

    mean_ranks: list[float]
    kendall_W: float
    kendall_W_ci90: Interval


@dataclass(frozen=True)
class KruskalWallis(ChiSquare):
    """The Kruskal–Wallis test, whose H is `chi_sq`, with epsilon squared as its effect size."""

    epsilon_sq: float
    epsilon_sq_ci90: Interval


@dataclass(frozen=True)
class Pearson(ChiSquare):
    """Pearson's test, with the smallest expected count and Cramér's V."""

    min_expected: float
    cramer_V: float
    cramer_V_ci90: Interval


def friedman(table: ArrayLike) -> Friedman:
    """Corrected for ties. Unlike scipy's it takes two levels and gives the mean ranks."""
    table = complete_rows(table)
    n, levels = table.shape
    require(levels > 1, "there is only one level to compare")
    require(n > 1, "fewer than two subjects have a value at every level")
    ranks = scipy.stats.rankdata(table, axis=1)
    centred = ranks - (levels + 1) / 2
    require(centred.any(), "every subject has the same value at all levels")
    df = levels - 1
    chi_sq = float(df * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    p, interval = float(special.chdtrc(df, chi_sq)), chi_square_share_interval(chi_sq, df, n * df)
    return Friedman(chi_sq, df, p, n, ranks.mean(axis=0).tolist(), chi_sq / (n * df), interval)


def cochran_q(table: ArrayLike) -> Friedman:
    """On outcomes of 0 and 1, Cochran's Q is Friedman's statistic corrected for ties."""
    require(np.isin(present(table), (0, 1)).all(), "the outcomes are not all 0 or 1")
    return friedman(table)


def kruskal_wallis(groups: Sequence[ArrayLike]) -> KruskalWallis:
    """Corrected for ties. Missing values and empty groups are left out."""
    samples = [sample for sample in map(present, groups) if len(sample)]
    n, df = sum(map(len, samples)), len(samples) - 1
    require(df > 0, "there is only one group")
    require(n > len(samples), "no group has more than one member")
    require(np.ptp(np.concatenate(samples)), "all values are the same")
    h, p = map(float, scipy.stats.kruskal(*samples))
    h = max(h, 0.0)
    return KruskalWallis(h, df, p, n, h / (n - 1), chi_square_share_interval(h, df, n - 1))


def pearson_chi_square(counts: ArrayLike) -> Pearson:
    """Independence in a table of counts, with no continuity correction."""
    counts = np.asarray(counts, dtype=float)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    require(min(counts.shape) > 1, "there is only one outcome or only one group")
    require(counts.sum() > max(counts.shape), "no group has more than one member")
    result = scipy.stats.chi2_contingency(counts, correction=False)
    chi_sq, df, n = float(result.statistic), int(result.dof), int(counts.sum())
    greatest = n * (min(counts.shape) - 1)
    low, high = chi_square_share_interval(chi_sq, df, greatest)
    least_expected = float(result.expected_freq.min())
    return Pearson(
        chi_sq, df, float(result.pvalue), n, least_expected, (chi_sq / greatest) ** 0.5, (low**0.5, high**0.5)
    )
