"""Analysis of variance with Type III sums of squares, as SPSS's GLM and R's afex give it.

Written here because statsmodels has no mixed design.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads each slow submodule only when it is used
from numpy.typing import ArrayLike
from scipy import special

from analysis.statistics import NotComputable, require
from analysis.statistics.numerics import Interval, eta_squared_interval, is_rounding_error

CORRECTIONS = {
    "sphericity_assumed": "Sphericity assumed",
    "greenhouse_geisser": "Greenhouse–Geisser",
    "huynh_feldt": "Huynh–Feldt",
    "lower_bound": "Lower bound",
}


@dataclass(frozen=True)
class FTest:
    """One row of an ANOVA table, with its error term."""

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
    """Mauchly's test of sphericity. `p` has Box's second-order term, as in R."""

    W: float
    chi_sq: float
    df: int
    p: float
    p_first_order: float


@dataclass(frozen=True)
class Sphericity:
    """How far an error term is from sphericity, with an epsilon for each of CORRECTIONS."""

    mauchly: Mauchly | None
    epsilon: dict[str, float]
    not_computed: dict[str, str]
    """Why a field is None, by its name."""

    @property
    def always_spherical(self) -> bool:
        """True of effects between subjects, and of factors with two levels."""
        return self.epsilon["lower_bound"] == 1

    @property
    def correction(self) -> str:
        """The row to quote: corrected when sphericity is rejected, or there is too little data to test it."""
        spherical = self.mauchly.p >= 0.05 if self.mauchly else self.always_spherical
        return "sphericity_assumed" if spherical else "greenhouse_geisser"


@dataclass(frozen=True)
class Effect(Sphericity):
    """A main effect or an interaction. Effects with the same `within` share an error term."""

    between: tuple[str, ...]
    within: tuple[str, ...]
    tests: dict[str, FTest]
    """One for each of CORRECTIONS."""


@dataclass(frozen=True)
class FactorialAnova:
    """Effects are named as in afex: `group:time`, with the factors between subjects first."""

    n: int
    effects: dict[str, Effect]
    not_computed: dict[str, str]
    """Why each other effect has no test."""


@dataclass(frozen=True)
class Anova(Sphericity):
    """The ANOVA of one factor within subjects and at most one between them."""

    n: int
    within: dict[str, FTest]
    """One test for each of CORRECTIONS, as in `interaction`."""
    interaction: dict[str, FTest] | None
    between: FTest | None


def factorial_anova(
    table: ArrayLike, within: Mapping[str, int], between: Mapping[str, ArrayLike]
) -> FactorialAnova:
    """Every effect of any number of crossed factors. Subjects with a missing cell are left out.

    `table` has a row a subject and a column for each combination of the `within` factors' levels, the last
    factor changing fastest. `within` gives each factor's number of levels, and `between` the groups.
    """
    table = np.asarray(table, dtype=float)
    complete = ~np.isnan(table).any(axis=1)
    table, n = table[complete], int(complete.sum())
    require(all(levels > 1 for levels in within.values()), "there is only one level to compare")
    require(n > 1, f"fewer than two subjects have a value{' at every level' if within else ''}")
    counts, group, sizes = _groups({name: np.asarray(each)[complete] for name, each in between.items()}, n)

    effects = {}
    not_computed: dict[str, str] = {}
    for repeated in _terms(within):
        # Taking away a constant that the contrasts ignore keeps the digits of large values.
        scores = (table - (table[:, :1] if repeated else table[0])) @ _contrasts(within, repeated).T
        means = np.zeros((len(sizes), scores.shape[1]))
        np.add.at(means, group, scores)
        means /= sizes[:, None]
        residuals = scores - means[group]
        terms = {":".join(term + repeated): term for term in _terms(counts) if term or repeated}
        if is_rounding_error(residuals, table):
            not_computed |= dict.fromkeys(terms, _no_variance(repeated, within))
            continue
        error, df_subjects = residuals.T @ residuals, n - len(sizes)
        sphericity = _sphericity(error, n, df_subjects)
        for name, term in terms.items():
            # Type III: every group weighs the same, whatever its size.
            contrasts = _contrasts(counts, term)
            estimates = contrasts @ means
            ss = (estimates * scipy.linalg.solve(contrasts / sizes @ contrasts.T, estimates)).sum()
            by_epsilon = {
                e: _f_test(ss, estimates.size * e, np.trace(error), len(error) * df_subjects * e)
                for e in set(sphericity.epsilon.values())
            }
            tests = {correction: by_epsilon[e] for correction, e in sphericity.epsilon.items()}
            effects[name] = Effect(**vars(sphericity), between=term, within=repeated, tests=tests)
    if not effects:
        raise NotComputable([*not_computed.values()][-1])
    return FactorialAnova(n, effects, not_computed)


def repeated_measures_anova(table: ArrayLike, groups: ArrayLike | None = None) -> Anova:
    """`table` has a row a subject and a column a level. With `groups`, a mixed design."""
    between = {} if groups is None else {"group": groups}
    return single_within(factorial_anova(table, {"level": np.shape(table)[1]}, between), "level", *between)


def single_within(anova: FactorialAnova, within: str, between: str = "") -> Anova:
    """The effects of a design with just these factors."""
    require(within in anova.effects, anova.not_computed.get(within, ""))
    main, groups = anova.effects[within], anova.effects.get(between)
    reasons = {"between": anova.not_computed[between]} if between and not groups else {}
    return Anova(
        main.mauchly,
        main.epsilon,
        main.not_computed | reasons,
        anova.n,
        main.tests,
        anova.effects[f"{between}:{within}"].tests if between else None,
        groups.tests["sphericity_assumed"] if groups else None,
    )


def one_way_anova(values: ArrayLike, groups: ArrayLike) -> FTest:
    """Compares independent groups. Missing values are left out."""
    anova = factorial_anova(np.asarray(values, dtype=float)[:, None], {}, {"group": groups})
    return anova.effects["group"].tests["sphericity_assumed"]


def _groups(between: dict[str, np.ndarray], n: int) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
    """Each factor's number of levels, each subject's combination of them, and each combination's size."""
    levels, group = {}, np.zeros(n, dtype=np.int64)
    for name, labels in between.items():
        levels[name], codes = np.unique(labels, return_inverse=True)
        require(len(levels[name]) > 1, "the subjects without a missing value are all in one group")
        group = group * len(levels[name]) + codes
    counts = {name: len(each) for name, each in levels.items()}
    sizes = np.bincount(group, minlength=math.prod(counts.values()))
    if not sizes.all():
        codes = np.array(np.unravel_index(sizes.argmin(), tuple(counts.values())))
        empty = " and ".join(f"{name} {levels[name][code]}" for name, code in zip(levels, codes, strict=True))
        raise NotComputable(f"no subject without a missing value has {empty}")
    require(n > len(sizes), "no group has more than one subject")
    return counts, group, sizes


def _terms(factors: Mapping[str, int]) -> list[tuple[str, ...]]:
    """No factor, each factor, each pair, and so on."""
    return [term for size in range(len(factors) + 1) for term in itertools.combinations(factors, size)]


def _contrasts(factors: Mapping[str, int], term: Sequence[str]) -> np.ndarray:
    """Orthonormal rows that compare the levels of the term's factors and average over the others."""
    parts = (
        scipy.linalg.helmert(levels) if name in term else np.full((1, levels), levels**-0.5)
        for name, levels in factors.items()
    )
    return functools.reduce(np.kron, parts, np.ones((1, 1)))


def _no_variance(repeated: Sequence[str], within: Mapping[str, int]) -> str:
    if repeated:
        return "the differences between levels do not vary among subjects"
    return (
        "the subjects of each group all have the same mean"
        if within
        else "the values do not vary within groups"
    )


def _sphericity(error: np.ndarray, n: int, df_subjects: int) -> Sphericity:
    epsilon = _epsilons(error, n, df_subjects)
    try:
        return Sphericity(_mauchly(error, df_subjects), epsilon, {})
    except NotComputable as reason:
        return Sphericity(None, epsilon, {"mauchly": str(reason)})


def _f_test(ss: float, df: float, ss_error: float, df_error: float) -> FTest:
    ss, ss_error = float(ss), float(ss_error)
    ms, ms_error = ss / df, ss_error / df_error
    f = ms / ms_error
    p = float(special.fdtrc(df, df_error, f))
    interval = eta_squared_interval(f, df, df_error)
    return FTest(ss, df, ms, ss_error, df_error, ms_error, f, p, ss / (ss + ss_error), interval)


def _epsilons(error: np.ndarray, n: int, df_subjects: int) -> dict[str, float]:
    d = len(error)
    if d == 1:
        return dict.fromkeys(CORRECTIONS, 1.0)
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
    variances = scipy.linalg.eigvalsh(error / np.trace(error) * d)
    require(variances[0] > 1e-12, "some levels are exact combinations of the others")
    log_w = min(float(np.log(variances).sum()), 0.0)
    scale = df_subjects - (2 * d**2 + d + 2) / (6 * d)
    chi_sq, df = abs(scale * log_w), d * (d + 1) // 2 - 1
    first, further = special.chdtrc([df, df + 4], chi_sq)
    # Box's second-order term, with the coefficients of R's mauchly.test.
    weight = (d + 2) * (d - 1) * (d - 2) * (2 * d**3 + 6 * d**2 + 3 * (d + 1) + 2) / (288 * (d * scale) ** 2)
    p = min(float(first + weight * (further - first)), 1.0)
    return Mauchly(float(np.exp(log_w)), chi_sq, df, p, float(first))
