"""Finishing times in which a timeout is censored: it only shows that the person had not finished yet."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from analysis.statistics import NotComputable, require
from analysis.statistics.nonparametric import ChiSquare
from analysis.statistics.numerics import Interval

Z_95 = float(special.ndtri(0.975))
# A fit that passes this has run off toward infinity.
LARGEST_LOG_RATIO = 12


@dataclass(frozen=True)
class KaplanMeier:
    """The share who have not finished yet, over time. `events` counts those who finished."""

    n: int
    events: int
    times: np.ndarray
    """0, then each time at which someone finished. `survival` and `se` (Greenwood's) hold from then on."""
    survival: np.ndarray
    se: np.ndarray

    def at(self, times: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The curve and its standard error at these times."""
        steps = np.searchsorted(self.times, times, side="right") - 1
        return self.survival[steps], self.se[steps]

    @property
    def median(self) -> float | None:
        """As in SPSS, the first time at which half or more have finished."""
        reached = self.times[self.survival <= 0.5 + 1e-12]
        return float(reached[0]) if len(reached) else None

    def restricted_mean(self, limit: float) -> float:
        """The mean time, counting anyone slower as `limit`."""
        return float(self.survival @ np.diff(np.minimum(self.times, limit), append=limit))


@dataclass(frozen=True)
class CoxTerm:
    """One covariate. A hazard ratio above 1 means finishing sooner."""

    coef: float
    se: float
    p: float
    hazard_ratio: float
    hazard_ratio_ci95: Interval


@dataclass(frozen=True)
class Cox:
    """A proportional hazards model, with its partial log-likelihood."""

    n: int
    events: int
    loglik: float
    terms: dict[str, CoxTerm]


def kaplan_meier(times: ArrayLike, finished: ArrayLike) -> KaplanMeier:
    """A time whose `finished` is false is censored."""
    times, finished = np.asarray(times, dtype=float), np.asarray(finished, dtype=bool)
    require(len(times), "there are no times")
    curve = SurvfuncRight(times, finished)
    survival, se = np.r_[1, curve.surv_prob], np.r_[0, np.nan_to_num(curve.surv_prob_se)]
    return KaplanMeier(len(times), int(finished.sum()), np.r_[0, curve.surv_times], survival, se)


def log_rank(
    times: ArrayLike, finished: ArrayLike, groups: ArrayLike, strata: ArrayLike | None = None
) -> ChiSquare:
    """With subjects as `strata`, each is compared with themselves."""
    times, finished = np.asarray(times, dtype=float), np.asarray(finished, dtype=bool)
    df = len(np.unique(groups)) - 1
    require(df > 0, "there is only one group")
    require(len(times) > df + 1, "no group has more than one member")
    require(finished.any(), "nobody finished")
    try:
        chi_sq = float(survdiff(times, finished, _codes(groups), strata=_codes(strata))[0])
    except np.linalg.LinAlgError:
        raise NotComputable("too few finishing times differ for every group to be compared") from None
    return ChiSquare(chi_sq, df, float(special.chdtrc(df, chi_sq)), len(times))


def _codes(labels: ArrayLike | None) -> np.ndarray | None:
    return None if labels is None else np.unique(labels, return_inverse=True)[1]


def cox(
    times: ArrayLike,
    finished: ArrayLike,
    covariates: Mapping[str, ArrayLike],
    strata: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Cox:
    """Efron's method for ties. `clusters` gives robust errors, and each of `strata` has its own baseline."""
    times, finished = np.asarray(times, dtype=float), np.asarray(finished, dtype=bool)
    require(covariates, "there is nothing to compare")
    design = np.column_stack([np.asarray(values, dtype=float) for values in covariates.values()])
    design -= design.mean(axis=0)
    require(finished.sum() > design.shape[1], "too few games were finished")
    require(np.linalg.matrix_rank(design) == design.shape[1], "the covariates cannot be told apart")
    require(
        clusters is None or len(np.unique(clusters)) > design.shape[1],
        "there are too few subjects for robust standard errors",
    )
    model = PHReg(times, design, finished, strata=_codes(strata), ties="efron")
    infinite = "an estimate is infinite: one condition always finishes before another, or never does"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            fit = model.fit(groups=_codes(clusters))
            errors = fit.bse
        except np.linalg.LinAlgError:
            raise NotComputable(infinite) from None
    require(np.all(np.abs(fit.params) * np.ptp(design, axis=0) < LARGEST_LOG_RATIO), infinite)
    require(np.all((errors > 0) & (errors < LARGEST_LOG_RATIO)), infinite)
    terms = map(_cox_term, fit.params.tolist(), errors.tolist())
    return Cox(len(times), int(finished.sum()), float(fit.llf), dict(zip(covariates, terms, strict=True)))


def _cox_term(coef: float, se: float) -> CoxTerm:
    ratio, low, high = np.exp([coef, coef - Z_95 * se, coef + Z_95 * se]).tolist()
    return CoxTerm(coef, se, float(2 * special.ndtr(-abs(coef / se))), ratio, (low, high))
