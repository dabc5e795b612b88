"""Analysis of variance as SPSS's GLM gives it. Written here because statsmodels has no mixed design."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from analysis.statistics import NotComputable, require
from analysis.statistics.numerics import Interval, eta_squared_interval, is_noise

CORRECTIONS = {
    "sphericity_assumed": "Sphericity assumed",
    "greenhouse_geisser": "Greenhouse–Geisser",
    "huynh_feldt": "Huynh–Feldt",
    "lower_bound": "Lower bound",
}


@dataclass(frozen=True)
class FTest:
    ss: float
    df: float
    ms: float
    ss_error: float
    df_error: float
    ms_error: float
    F: float
    p: float
    partial_eta_sq: float
    partial_eta_sq_ci90: Interval


@dataclass(frozen=True)
class Mauchly:
    W: float
    chi_sq: float
    df: int
    p: float
    p_first_order: float


@dataclass(frozen=True)
class Anova:
    n: int
    mauchly: Mauchly | None
    epsilon: dict[str, float]
    within: dict[str, FTest]
    """One test for each of CORRECTIONS, as in `interaction`."""
    interaction: dict[str, FTest] | None
    between: FTest | None
    not_computed: dict[str, str]
    """Why `mauchly`, or `between` in a mixed design, is None."""

    @property
    def correction(self) -> str:
        """The row to quote: corrected when sphericity is rejected, or there is too little data to test it."""
        spherical = self.mauchly.p >= 0.05 if self.mauchly else self.epsilon["lower_bound"] == 1
        return "sphericity_assumed" if spherical else "greenhouse_geisser"


def repeated_measures_anova(table: ArrayLike, groups: ArrayLike | None = None) -> Anova:
    """`table` has a row a subject and a column a level. With `groups`, a mixed design with Type III sums.

    Subjects with a missing cell are left out.
    """
    table = np.asarray(table, dtype=float)
    complete = ~np.isnan(table).any(axis=1)
    labels = np.zeros(len(table)) if groups is None else np.asarray(groups)
    table, (_, group, sizes) = table[complete], np.unique(labels[complete], False, True, True)
    n, levels = table.shape
    require(levels > 1, "there is only one level to compare")
    require(n > 1, "fewer than two subjects have a value at every level")
    require(groups is None or len(sizes) > 1, "the subjects with a value at every level are all in one group")
    require(n > len(sizes), "no group has more than one subject")

    contrasts = (table - table[:, :1]) @ linalg.helmert(levels).T
    means, residuals = _group_means(contrasts, group, sizes)
    require(not is_noise(residuals, table), "the differences between levels do not vary among subjects")
    d, df_subjects = levels - 1, n - len(sizes)
    error = residuals.T @ residuals
    epsilon = _epsilons(error, n, df_subjects)

    def corrected(ss: float, df: int) -> dict[str, FTest]:
        return {
            name: _f_test(ss, df * e, np.trace(error), d * df_subjects * e) for name, e in epsilon.items()
        }

    # Type III: every group weighs the same, whatever its size.
    within = corrected((means.sum(axis=0) ** 2).sum() / (1 / sizes).sum(), d)
    mauchly = interaction = between = None
    not_computed = {}
    try:
        mauchly = _mauchly(error, df_subjects)
    except NotComputable as reason:
        not_computed["mauchly"] = str(reason)
    if groups is not None:
        interaction = corrected(_between_squares(means, sizes), d * (len(sizes) - 1))
        try:
            between = _one_way(table.mean(axis=1) * levels**0.5, group, sizes, table)
        except NotComputable:
            not_computed["between"] = "the subjects of each group all have the same mean"
    return Anova(n, mauchly, epsilon, within, interaction, between, not_computed)


def one_way_anova(values: ArrayLike, groups: ArrayLike) -> FTest:
    values = np.asarray(values, dtype=float)
    known = ~np.isnan(values)
    _, group, sizes = np.unique(np.asarray(groups)[known], False, True, True)
    require(len(sizes) > 1, "there is only one group")
    require(known.sum() > len(sizes), "no group has more than one member")
    return _one_way(values[known], group, sizes, values[known])


def _one_way(values: np.ndarray, group: np.ndarray, sizes: np.ndarray, scale: np.ndarray) -> FTest:
    means, residuals = _group_means(values[:, None] - values[0], group, sizes)
    require(not is_noise(residuals, scale), "the values do not vary within groups")
    return _f_test(
        _between_squares(means, sizes), len(sizes) - 1, (residuals**2).sum(), len(values) - len(sizes)
    )


def _group_means(values: np.ndarray, group: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums = np.zeros((len(sizes), values.shape[1]))
    np.add.at(sums, group, values)
    means = sums / sizes[:, None]
    return means, values - means[group]


def _between_squares(means: np.ndarray, sizes: np.ndarray) -> float:
    return (sizes @ (means - sizes @ means / sizes.sum()) ** 2).sum()


def _f_test(ss: float, df: float, ss_error: float, df_error: float) -> FTest:
    ss, ss_error = float(ss), float(ss_error)
    ms, ms_error = ss / df, ss_error / df_error
    f = ms / ms_error
    p = float(special.fdtrc(df, df_error, f))
    interval = eta_squared_interval(f, df, df_error)
    return FTest(ss, df, ms, ss_error, df_error, ms_error, f, p, ss / (ss + ss_error), interval)


def _epsilons(error: np.ndarray, n: int, df_subjects: int) -> dict[str, float]:
    d = len(error)
    shape = error / np.trace(error)
    greenhouse_geisser = float(np.clip(1 / (d * (shape**2).sum()), 1 / d, 1))
    # Huynh and Feldt's own formula, with n where R (after Lecoutre) has the error df plus one.
    above, below = n * d * greenhouse_geisser - 2, d * (df_subjects - d * greenhouse_geisser)
    huynh_feldt = greenhouse_geisser if n == 2 else 1.0 if above >= below else above / below
    return dict(zip(CORRECTIONS, (1.0, greenhouse_geisser, huynh_feldt, 1 / d), strict=True))


def _mauchly(error: np.ndarray, df_subjects: int) -> Mauchly:
    d = len(error)
    require(d > 1, "sphericity always holds with two levels")
    require(df_subjects >= d, "there are too few subjects for this many levels")
    variances = linalg.eigvalsh(error / np.trace(error) * d)
    require(variances[0] > 1e-12, "some levels are exact combinations of the others")
    log_w = min(float(np.log(variances).sum()), 0.0)
    scale = df_subjects - (2 * d**2 + d + 2) / (6 * d)
    chi_sq, df = abs(scale * log_w), d * (d + 1) // 2 - 1
    first, further = special.chdtrc([df, df + 4], chi_sq)
    # Box's second-order term, with the coefficients of R's mauchly.test.
    weight = (d + 2) * (d - 1) * (d - 2) * (2 * d**3 + 6 * d**2 + 3 * (d + 1) + 2) / (288 * (d * scale) ** 2)
    p = min(float(first + weight * (further - first)), 1.0)
    return Mauchly(float(np.exp(log_w)), chi_sq, df, p, float(first))
