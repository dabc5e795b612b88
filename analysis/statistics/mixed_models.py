"""Linear and logistic mixed models as lme4 fits them, by the package `glmm`.

    model = fit_mixed_model(trials, ["y ~ x + (1 + x | person)", "y ~ x + (1 | person)"], "binomial")
    model.formula, model.fixed["x"].estimate, model.rejected

`analysis.statistics.apa_models` puts a result into words and tables.
"""

import dataclasses
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import glmm
import numpy as np
import pandas as pd
from scipy import special

from analysis.statistics import NotComputable, require
from analysis.statistics.formula import SYMBOL, TRANSFORMS, Formula, parse_formula
from analysis.statistics.numerics import Interval, varies
from experiment_protocols.errors import PlaylabError

FAMILIES = ("gaussian", "binomial")
INTERCEPT = "(Intercept)"
MAX_COEFFICIENTS = 500
MAX_RANDOM_EFFECTS = 20
MAX_DESIGN_CELLS = 100_000_000
# A logistic estimate whose standard error passes this, over its predictor's range, is heading for infinity.
LARGEST_LOGIT_SE = 50
SEPARATION = "a predictor separates the two outcomes completely, so an estimate is infinite"


@dataclass(frozen=True)
class Coefficient:
    """A fixed effect, with Satterthwaite's t test in a linear model and Wald's z test in a logistic one."""

    estimate: float
    se: float
    statistic: float
    df: float | None
    """None for a z test."""
    p: float
    ci95: Interval


@dataclass(frozen=True)
class RandomEffects:
    """How much the intercept and the slopes vary among the `levels` members of one grouping."""

    levels: int
    sd: dict[str, float]
    correlations: dict[str, dict[str, float | None]]
    """Of each term with those before it. None where one of them does not vary."""


@dataclass(frozen=True)
class MixedModel:
    """A converged fit to `n` rows. Terms are named as in R, and a factor's first level is the reference."""

    formula: str
    family: str
    n: int
    n_missing: int
    """The rows left out for a missing value."""
    log_likelihood: float
    """Restricted (REML) in a linear mixed model."""
    fixed: dict[str, Coefficient]
    random: dict[str, RandomEffects]
    residual_sd: float | None
    singular: bool
    """A variance is zero or a correlation is 1 or -1, as by lme4's `isSingular`."""
    redundant: list[str]
    """The terms without an estimate, because other terms determine them."""
    warnings: list[str]
    rejected: dict[str, str]
    """The formulas that were tried first, each with a clause that can follow "because"."""


def fit_mixed_model(
    data: pd.DataFrame,
    formulas: str | Sequence[str],
    family: str = "gaussian",
    is_singular: Callable[[MixedModel], bool] = lambda model: model.singular,
) -> MixedModel:
    """Fits a formula or, given ever simpler ones, the first whose fit converges and is not singular.

    If there is none, the last singular fit is returned, and failing that NotComputable is raised.
    Columns of text, booleans or categories are factors. A `pd.Categorical` sets the order of the levels.
    """
    if family not in FAMILIES:
        raise PlaylabError(f"{family!r} is not a family of models. Choose {' or '.join(FAMILIES)}.")
    rejected: dict[str, str] = {}
    chosen = None
    for text in [formulas] if isinstance(formulas, str) else formulas:
        try:
            chosen = _fit(data, parse_formula(text), family)
        except NotComputable as reason:
            rejected[text] = str(reason)
            continue
        if not is_singular(chosen):
            break
        rejected[text] = "the fit was singular"
    if chosen is None:
        raise NotComputable([*rejected.values()][-1])
    rejected.pop(chosen.formula, None)
    return dataclasses.replace(chosen, rejected=rejected)


def _fit(data: pd.DataFrame, formula: Formula, family: str) -> MixedModel:
    frame, levels = _model_frame(data, formula)
    _check_response(frame, formula, family)
    _check_size(frame, formula, levels)

    def design(terms: str) -> dict[str, np.ndarray]:
        """The columns of the terms' design matrix, under R's names."""
        try:
            matrix, names = glmm.model_matrix(frame, f"~{terms}")
        except ValueError as error:
            raise PlaylabError(
                f"Check the formula {formula.text!r}: {formula.spelled(str(error))}."
            ) from None

        def spelled(found: re.Match[str]) -> str:
            return formula.variables[found[1]].name + (levels[found[1]][int(found[2])] if found[2] else "")

        return {
            re.sub(rf"({SYMBOL})(\d*)", spelled, name): each
            for name, each in zip(names, matrix.T, strict=True)
        }

    # glmm takes only numeric columns as random slopes, so factors and interactions go in as their columns.
    fixed = design(formula.fixed)
    symbols = {name: f"x{place}" for place, name in enumerate(fixed) if name != INTERCEPT}
    terms = ["1" if INTERCEPT in fixed else "0", *symbols.values()]
    for slopes, groups in formula.random:
        names = [name for name in design(slopes) if name != INTERCEPT]
        if absent := [name for name in names if name not in symbols]:
            raise PlaylabError(f"{absent[0]} has a random slope but no fixed effect. Add it to the formula.")
        require(len(names) < MAX_RANDOM_EFFECTS, f"a grouping has over {MAX_RANDOM_EFFECTS} random effects")
        _check_grouping(frame, formula, groups, len(names) + 1, family)
        terms.append(f"({'+'.join(['1', *map(symbols.__getitem__, names)])}|{groups})")
    columns = {**frame, **{symbol: fixed[name] for name, symbol in symbols.items()}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", glmm.DiagnosticWarning)  # they are read from the result
        try:
            fit = glmm.fit(columns, f"{formula.response}~{'+'.join(terms)}", family)
        except ValueError as error:
            raise NotComputable(f"the model could not be fitted ({formula.spelled(str(error))})") from None

    names_of = {symbol: name for name, symbol in symbols.items()}

    def named(text: str) -> str:
        return re.sub(
            rf"{SYMBOL}|\bx\d+\b", lambda found: names_of.get(found[0]) or formula.spelled(found[0]), text
        )

    redundant = [name for name, aliased in zip(fit.names, fit.aliased, strict=True) if aliased]
    for name in redundant:
        random = any(name in varying for _, varying in fit.re_groups)
        require(not random, f"{named(name)} has a random slope, but other terms determine it")
    _check_fit(fit, [np.ptp(fixed[named(name)]) or 1 for name in fit.names])
    return MixedModel(
        formula.text,
        family,
        fit.nobs,
        len(data) - fit.nobs,
        float(fit.loglik),
        {named(name): term for name, term in _coefficients(fit).items()},
        {
            named(groups): _random_effects(fit, place, [named(term) for term in varying])
            for place, (groups, varying) in enumerate(fit.re_groups)
        },
        float(fit.dispersion**0.5) if family == "gaussian" else None,
        bool(fit.singular),
        list(map(named, redundant)),
        [named(each["message"]) for each in fit.warnings if each["kind"] != "singular"],
        {},
    )


def _model_frame(data: pd.DataFrame, formula: Formula) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The complete rows of each variable, under its symbol. Factors hold codes for the levels returned."""
    if absent := [column for column in formula.columns if column not in data]:
        raise PlaylabError(f"The data have no column {absent[0]!r}. Check the formula.")
    frame = pd.DataFrame({symbol: _values(data, formula, symbol) for symbol in formula.variables}).dropna()
    require(len(frame), "no row has a value in every column of the formula")
    levels = {}
    for symbol in frame.select_dtypes("category").columns:
        factor = frame[symbol].cat.remove_unused_categories()
        levels[symbol] = [_level_name(level) for level in factor.cat.categories]
        require(len(levels[symbol]) > 1, f"{formula.variables[symbol].name} has only one level")
        frame[symbol] = factor.cat.rename_categories(list(map(str, range(len(levels[symbol])))))
    return frame, levels


def _values(data: pd.DataFrame, formula: Formula, symbol: str) -> np.ndarray | pd.Categorical:
    variable = formula.variables[symbol]
    column = data[variable.column].infer_objects()
    transforms = [TRANSFORMS[name] for name in variable.functions if name in TRANSFORMS]
    needs_numbers = transforms or symbol in formula.response_symbols
    numeric = pd.api.types.is_numeric_dtype(column) or column.isna().all()
    if needs_numbers and not numeric:
        raise PlaylabError(f"{variable.name} needs numbers, but the column {variable.column} holds text.")
    if not needs_numbers and (not numeric or pd.api.types.is_bool_dtype(column)):
        if isinstance(column.dtype, pd.CategoricalDtype):
            return pd.Categorical(column)
        return pd.Categorical(column, sorted(column.dropna().unique(), key=_alphabetical))
    values = column.to_numpy(dtype=float, na_value=np.nan)
    known = ~np.isnan(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for transform in transforms:
            values = transform(values)
    infinite = int((known & ~np.isfinite(values)).sum())
    require(not infinite, f"{variable.name} is not a finite number in {infinite:,} of the rows")
    return pd.Categorical(values) if variable.is_factor else values


def _alphabetical(label: object) -> tuple[str, str]:
    """The key by which R orders a factor's levels in an English locale: a, A, b, B."""
    return str(label).casefold(), str(label).swapcase()


def _level_name(level: object) -> str:
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _check_response(frame: pd.DataFrame, formula: Formula, family: str) -> None:
    name, symbols = formula.spelled(formula.response), formula.response_symbols
    if any(formula.variables[each].is_factor for each in symbols) or set(symbols) & set(
        re.findall(SYMBOL, formula.fixed)
    ):
        raise PlaylabError(f"The response {name} cannot also be a factor or a predictor. Check the formula.")
    values = frame[symbols].to_numpy()
    if len(symbols) == 2:
        if family != "binomial" or (values < 0).any() or (values % 1).any() or not values.any(axis=1).all():
            raise PlaylabError(f"{name} needs the binomial family, and counts of one trial or more a row.")
        values = values[:, :1] / values.sum(axis=1, keepdims=True)
    elif family == "binomial" and not np.isin(values, (0, 1)).all():
        raise PlaylabError(
            f"A logistic model needs outcomes of 0 and 1, but {name} has other values. "
            "For counts, write cbind(successes, failures)."
        )
    require(varies(values[:, 0]), f"{name} has the same value in every row")


def _check_size(frame: pd.DataFrame, formula: Formula, levels: dict[str, list[str]]) -> None:
    """Refuses before a factor with a level for each row, such as a mistyped number, fills the memory."""
    for terms in (formula.fixed, *(slopes for slopes, _ in formula.random)):
        size = sum(
            np.prod([len(levels.get(symbol, "..")) - 1.0 for symbol in re.findall(SYMBOL, term)])
            for term in glmm.term_labels(f"~{terms}")[0]
        )
        if size > MAX_COEFFICIENTS or size * len(frame) > MAX_DESIGN_CELLS:
            raise PlaylabError(
                f"The model would have {size:,.0f} coefficients. The limit is {MAX_COEFFICIENTS}, and "
                f"{MAX_DESIGN_CELLS:,} for rows times coefficients. Check for a factor with very many levels."
            )


def _check_grouping(frame: pd.DataFrame, formula: Formula, groups: str, effects: int, family: str) -> None:
    """As lme4 does, refuses random effects that cannot be told from the residuals."""
    count = frame.groupby(re.findall(SYMBOL, groups), observed=True).ngroups * effects
    require(
        count < len(frame) or (family == "binomial" and count == len(frame)),
        f"{formula.spelled(groups)} has {count:,} random effects for only {len(frame):,} rows",
    )


def _check_fit(fit: glmm.Fit, ranges: list[float]) -> None:
    kinds = {each["kind"] for each in fit.warnings}
    require("too_few_rows" not in kinds, "there are no more rows than coefficients")
    require("glm_diverged" not in kinds, SEPARATION)
    require(fit.converged, "the fit did not converge")
    errors = (fit.se * ranges)[~fit.aliased]
    require(len(errors), "the model has no fixed effect")
    require((np.isfinite(errors) & (errors > 0)).all(), "the standard errors could not be computed")
    slopes = errors[int(fit.names[0] == INTERCEPT) :]
    require(fit.family != "binomial" or (slopes < LARGEST_LOGIT_SE).all(), SEPARATION)


def _coefficients(fit: glmm.Fit) -> dict[str, Coefficient]:
    statistics = fit.beta / fit.se
    p_values = np.where(np.isnan(fit.coef_df), 2 * special.ndtr(-np.abs(statistics)), fit.coef_p)
    rows = np.column_stack([fit.beta, fit.se, statistics, fit.coef_df, p_values, fit.confint()]).tolist()
    return {
        name: Coefficient(estimate, se, statistic, None if np.isnan(df) else df, p, (low, high))
        for name, (estimate, se, statistic, df, p, low, high) in zip(fit.names, rows, strict=True)
        if not np.isnan(estimate)
    }


def _random_effects(fit: glmm.Fit, place: int, terms: list[str]) -> RandomEffects:
    with np.errstate(invalid="ignore", divide="ignore"):
        sd, matrix = fit.stddev_corr(place)
    correlations = {
        term: {
            other: float(r) if np.isfinite(r) else None
            for other, r in zip(terms[:row], matrix[row], strict=False)
        }
        for row, term in enumerate(terms)
        if row
    }
    return RandomEffects(
        len(fit.ranef_blocks[place]["levels"]), dict(zip(terms, sd.tolist(), strict=True)), correlations
    )
