"""The internal consistency of a scale."""

from dataclasses import dataclass

from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import require
from analysis.statistics.numerics import Interval, complete_rows, is_rounding_error


@dataclass(frozen=True)
class Reliability:
    """Cronbach's alpha of `items` items that `n` people answered, with Feldt's 95% interval."""

    n: int
    items: int
    alpha: float
    alpha_ci95: Interval


def cronbach_alpha(answers: ArrayLike) -> Reliability:
    """`answers` has a row a person and a column an item. Reverse-score it first. Only full rows count."""
    answers = complete_rows(answers)
    n, items = answers.shape
    require(items > 1, "the scale has fewer than two items")
    require(n > 1, "fewer than two people answered every item")
    totals = answers.sum(axis=1)
    require(not is_rounding_error(totals - totals[0], answers), "everyone has the same total")
    alpha = float(items / (items - 1) * (1 - answers.var(axis=0).sum() / totals.var()))
    low, high = 1 - (1 - alpha) * special.fdtri(n - 1, (n - 1) * (items - 1), [0.975, 0.025])
    return Reliability(n, items, alpha, (float(low), float(high)))
