"""Mixed models as APA style writes them, in plain text. Each table's first row is its header."""

import math
from collections.abc import Mapping

from analysis.statistics import apa
from analysis.statistics.mixed_models import Coefficient, MixedModel

LARGEST_LOG_ODDS = 20


def name(model: MixedModel) -> str:
    """Such as `logistic mixed model`."""
    kind = "logistic" if model.family == "binomial" else "linear"
    return f"{kind} mixed model" if model.random else f"{kind} regression"


def method(model: MixedModel) -> str:
    """A sentence on how the model was fitted, and to what."""
    estimation, tests = {
        ("binomial", True): ("maximum likelihood (Laplace approximation)", "Wald tests"),
        ("binomial", False): ("maximum likelihood", "Wald tests"),
        ("gaussian", True): ("restricted maximum likelihood", "Satterthwaite's degrees of freedom"),
        ("gaussian", False): ("least squares", "t tests"),
    }[model.family, bool(model.random)]
    if any(term.df is None for term in model.fixed.values()):
        tests = "Wald tests"
    groups = [f"{each.levels:,} levels of {grouping}" for grouping, each in model.random.items()]
    size = apa.count(model.n, "observation") + (f" in {apa.listing(groups)}" if groups else "")
    return f"The {name(model)} {model.formula} was fitted to {size} by {estimation}, with {tests}."


def cautions(model: MixedModel) -> list[str]:
    """Sentences on the formulas that were rejected, a singular fit, and rows or terms that were left out."""
    lines = [f"The model {formula} was not used, because {why}." for formula, why in model.rejected.items()]
    if model.singular:
        lines.append(
            "The fit is singular: a random effect has no variance, or two are perfectly correlated. "
            "The data do not support so many random effects."
        )
    if model.n_missing:
        lines.append(f"The model leaves out {apa.count(model.n_missing, 'row')} with a missing value.")
    if model.redundant:
        lines.append(f"No estimate is given for {apa.listing(model.redundant)}, which other terms determine.")
    return lines + model.warnings


def coefficient(model: MixedModel, term: str) -> str:
    """Such as `b = 1.94, SE = 0.20, z = 9.87, p < .001, OR = 6.98, 95% CI [4.75, 10.27]`."""
    each = model.fixed[term]
    digits = _digits(each)
    test = "z" if each.df is None else f"t({apa.degrees(each.df)})"
    text = (
        f"b = {apa.number(each.estimate, digits)}, SE = {apa.number(each.se, digits)}, "
        f"{test} = {apa.number(each.statistic)}, {apa.p_value(each.p)}"
    )
    if model.family == "binomial":
        return "{}, OR = {}, 95% CI {}".format(text, *_odds_ratio(each)).replace("= >", ">")
    return f"{text}, 95% CI {apa.interval(each.ci95, digits)}"


def estimate(model: MixedModel, term: str) -> str:
    """The short form, such as `OR = 6.98, 95% CI [4.75, 10.27], p < .001`."""
    each = model.fixed[term]
    size = "b", apa.number(each.estimate, _digits(each)), apa.interval(each.ci95, _digits(each))
    if model.family == "binomial":
        size = "OR", *_odds_ratio(each)
    return "{} = {}, 95% CI {}, {}".format(*size, apa.p_value(each.p)).replace("= >", ">")


def coefficient_table(model: MixedModel, labels: Mapping[str, str] | None = None) -> list[list[str]]:
    """The fixed effects. `labels` replaces the names of terms, and a logistic model has odds ratios."""
    logistic = model.family == "binomial"
    with_df = any(each.df is not None for each in model.fixed.values())
    with_z = any(each.df is None for each in model.fixed.values())
    test = ["df", "z or t" if with_z else "t"] if with_df else ["z"]
    rows = [["Term", "b", "SE", *test, "p", *(["OR", "95% CI of OR"] if logistic else ["95% CI"])]]
    for term, each in model.fixed.items():
        digits = _digits(each)
        rows.append(
            [
                (labels or {}).get(term, term),
                apa.number(each.estimate, digits),
                apa.number(each.se, digits),
                *([apa.ABSENT if each.df is None else apa.degrees(each.df)] if with_df else []),
                apa.number(each.statistic),
                apa.p_cell(each.p),
                *(_odds_ratio(each) if logistic else [apa.interval(each.ci95, digits)]),
            ]
        )
    return rows


def random_effects_table(model: MixedModel, labels: Mapping[str, str] | None = None) -> list[list[str]]:
    """Two columns of labels, each standard deviation, and its term's correlations with the terms above it."""
    rows = [["Grouping", "Term", "SD", "Correlations"]]
    for grouping, each in model.random.items():
        for place, (term, sd) in enumerate(each.sd.items()):
            correlations = ", ".join(map(apa.bounded, each.correlations.get(term, {}).values()))
            rows.append(["" if place else grouping, (labels or {}).get(term, term), _size(sd), correlations])
    if model.residual_sd is not None:
        rows.append(["Residual", "", _size(model.residual_sd), ""])
    return rows if any(each.correlations for each in model.random.values()) else [row[:3] for row in rows]


def _digits(term: Coefficient) -> int:
    """Enough decimals for two digits of the standard error."""
    return max(2, apa.decimals_for(term.se) - 1)


def _size(value: float) -> str:
    return apa.number(value, min(apa.decimals_for(value), 6))


def _odds_ratio(term: Coefficient) -> tuple[str, str]:
    ratio, low, high = (
        apa.number(math.exp(value), max(2, apa.decimals_for(term.se) - 2))
        if value < LARGEST_LOG_ODDS
        else "> 10⁸"
        for value in (term.estimate, *term.ci95)
    )
    return ratio, f"[{low}, {high}]"
