"""How well a logistic mixed model predicts trials that it was not fitted to."""

import warnings

import glmm
import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics import require
from analysis.statistics.mixed_models import SEPARATION

FOLDS = 5


def held_out_log_odds(outcomes: pd.Series, predictors: pd.DataFrame, subjects: pd.Series) -> np.ndarray:
    """For each row, from a fit to the other folds, with a random intercept for each subject.

    A subject's rows must be in the order of time. Each fold holds an unbroken stretch of them.
    """
    subject = pd.factorize(subjects)[0]
    require(subject.max(initial=0) > 0, "there are fewer than two participants")
    places = pd.Series(subject).groupby(subject).cumcount().to_numpy()
    fold = FOLDS * places // np.bincount(subject)[subject]
    design = np.column_stack([np.ones(len(subject)), predictors.to_numpy(float)])
    columns = {f"x{place}": column for place, column in enumerate(design.T) if place}
    formula = f"y ~ {' + '.join(['1', *columns])} + (1 | subject)"
    columns |= {"y": outcomes.to_numpy(float), "subject": subject.astype(str)}
    log_odds = np.empty(len(subject))
    for held_out in (fold == number for number in np.unique(fold)):
        require(len(np.unique(columns["y"][~held_out])) > 1, "one of the two outcomes is too rare")
        require((~held_out).sum() > 10 * design.shape[1], "there are under ten rows for each predictor")
        with warnings.catch_warnings(action="ignore", category=glmm.DiagnosticWarning):
            fit = glmm.fit({name: values[~held_out] for name, values in columns.items()}, formula, "binomial")
        require("glm_diverged" not in {each["kind"] for each in fit.warnings}, SEPARATION)
        require(fit.converged, "a fit did not converge")
        [effects], intercepts = fit.ranef_blocks, np.zeros(subject.max() + 1)
        intercepts[np.array(effects["levels"], int)] = effects["values"][:, 0]
        log_odds[held_out] = design[held_out] @ np.nan_to_num(fit.beta) + intercepts[subject[held_out]]
    return log_odds


def log_loss(outcomes: pd.Series, log_odds: np.ndarray) -> np.ndarray:
    """Each row's, in natural units. A coin toss has 0.693."""
    return -special.log_expit(np.where(outcomes == 1, log_odds, -log_odds))
