"""Mixed models of single trials: which random effects they get, and how they are written up.

The export's script results.R builds the same models, so a change here needs one there.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.statistics import apa, apa_models, require
from analysis.statistics.mixed_models import INTERCEPT, Coefficient, MixedModel, fit_mixed_model

# Random slopes count as singular if some combination of them varies less than this. Programs disagree
# about an exact zero, so it is a little wider than lme4's limit.
SMALLEST_SD = 0.01


class Outcome(NamedTuple):
    """What a model predicts."""

    response: str  # as in a formula
    family: str
    name: str  # to begin a sentence


def trial_model(
    section: Section,
    cohort: Cohort,
    trials: pd.DataFrame,
    outcome: Outcome,
    predictors: Mapping[str, str],
    minor: bool = False,
) -> None:
    """Fits the outcome on the predictors and the protocol's factors, and adds the result to the section.

    `predictors` gives each column the words that follow “higher”. One is used if it varies within a
    participant. The numeric ones get random slopes, which are dropped from the last until the fit is not
    singular.
    """
    with section.attempt(f"The mixed model of {outcome.name.lower()}"):
        require(trials.participant.nunique() > 1, "there are fewer than two participants")
        labels = {name: predictors[name] for name in varying(trials, list(predictors))}
        rows = trials.dropna(subset=list(labels))
        require(len(rows), "no trial has every predictor")
        groups = rows.participant.map(cohort.groups).nunique()
        factors = _factors(cohort, rows)
        # Conditions are assigned by group, so the groups are all that there is to test them on.
        group_df = groups - 1 - sum(len(levels.categories) - 1 for _, levels in factors.values())
        untested = list(factors) if groups and group_df < 1 else []
        factors = {} if untested else factors
        rows = rows.assign(**dict(factors.values()))
        slopes = [name for name in labels if pd.api.types.is_numeric_dtype(rows[name])]
        terms = [*labels, *(column for column, _ in factors.values())]
        formulas = _formulas(outcome.response, terms, slopes, groups > 1)
        model = fit_mixed_model(rows, formulas, outcome.family, _slopes_are_singular)
        names = _term_names(rows, labels, factors)
        if groups:
            between = [term for term in model.fixed if term in _term_names(rows, {}, factors)]
            tests = {term: _with_df(model.fixed[term], group_df) for term in between}
            model = replace(model, fixed=model.fixed | tests)
        _write_up(section, model, outcome, names, minor, groups)
        _cautions(section, model, slopes, untested, groups)


def varying(trials: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """Those that take two values within some participant."""
    counts = trials.groupby("participant")[list(columns)].nunique().max()
    return [column for column in columns if counts[column] > 1]


def _factors(cohort: Cohort, rows: pd.DataFrame) -> dict[str, tuple[str, pd.Categorical]]:
    """By factor: its column's name and values. The protocol's first level is the reference."""
    found = {}
    for factor, levels in cohort.factors.items():
        column = f"factor_{factor}" if f"factor_{factor}" in rows else factor
        values = pd.Categorical(rows[column], levels).remove_unused_categories()
        if len(values.categories) > 1:
            found[factor] = column, values
    return found


def _formulas(response: str, terms: list[str], slopes: list[str], in_groups: bool) -> list[str]:
    return [
        f"{response} ~ {' + '.join(terms) or '1'} + ({' + '.join(['1', *slopes[:count]])} | participant)"
        + " + (1 | group)" * in_groups
        for count in range(len(slopes), -1, -1)
    ]


def _slopes_are_singular(model: MixedModel) -> bool:
    """Groups that do not differ are no reason to give up the participants' slopes."""
    effects = model.random["participant"]
    sd = np.array(list(effects.sd.values())) / (model.residual_sd or 1)
    correlations = np.eye(len(sd))
    for row, earlier in enumerate(effects.correlations.values(), 1):
        correlations[row, :row] = [value or 0 for value in earlier.values()]
    return len(sd) > 1 and np.linalg.eigvalsh(correlations * np.outer(sd, sd)).min() < SMALLEST_SD**2


def _term_names(
    rows: pd.DataFrame, labels: Mapping[str, str], factors: Mapping[str, tuple[str, pd.Categorical]]
) -> dict[str, str]:
    """By R's name of each term."""
    names: dict[str, str] = {}
    for column, label in (
        dict(labels) | {column: f"with {factor}" for factor, (column, _) in factors.items()}
    ).items():
        if isinstance(rows[column].dtype, pd.CategoricalDtype):
            reference, *others = rows[column].cat.remove_unused_categories().cat.categories
            names |= {f"{column}{level}": f"{label} {level} (vs {reference})" for level in others}
        else:
            names[column] = label
    return names


def _with_df(term: Coefficient, df: int) -> Coefficient:
    margin = float(special.stdtrit(df, 0.975)) * term.se
    p = float(2 * special.stdtr(df, -abs(term.statistic)))
    return replace(term, df=df, p=p, ci95=(term.estimate - margin, term.estimate + margin))


def _write_up(
    section: Section, model: MixedModel, outcome: Outcome, names: dict[str, str], minor: bool, groups: int
) -> None:
    method = re.sub(r" levels of (participant|group)", r" \1s", apa_models.method(model))
    section.paragraph(
        method.replace(model.formula, f"`{model.formula}`"),
        "Each effect holds the others equal." * (len(model.fixed) > 2),
    )
    for term, each in model.fixed.items():
        if term != INTERCEPT:
            way = "higher" if each.estimate > 0 else "lower"
            verdict = f"was {way}" if each.p < apa.ALPHA else "did not differ significantly"
            section.sentences(
                f"{outcome.name} {verdict} {names[term]}, {apa_models.coefficient(model, term)}."
            )
            if groups != 1:
                topic, evidence = f"{outcome.name} {names[term]}", apa_models.estimate(model, term)
                section.finding(topic, evidence, each.p, way.capitalize(), minor)
    captions = {term: name[0].upper() + name[1:] for term, name in names.items()} | {INTERCEPT: "Intercept"}
    header, *rows = apa_models.coefficient_table(model, captions)
    spreads = [
        f"over {grouping}s, {apa.listing([f'`{term}` {apa.number(sd)}' for term, sd in effects.sd.items()])}"
        for grouping, effects in model.random.items()
    ] + [f"residual {apa.number(model.residual_sd)}"] * bool(model.residual_sd)
    note = f"Standard deviations: {'; '.join(spreads)}.".replace(f"`{INTERCEPT}`", "intercept")
    if groups and any(each.df for each in model.fixed.values()):
        note += " Conditions are tested with the degrees of freedom that the groups leave."
    section.table(f"{apa_models.name(model).capitalize()} of {outcome.name.lower()}", header, rows, note)


def _cautions(
    section: Section, model: MixedModel, slopes: list[str], untested: list[str], groups: int
) -> None:
    dropped: dict[str, list[str]] = {}
    for slope, reason in zip(slopes[::-1], model.rejected.values(), strict=False):
        dropped.setdefault(reason, []).append(f"`{slope}`")
    cautions = [
        f"The random slope{'s' * (len(names) > 1)} of {apa.listing(names)} had to go, because {reason}."
        for reason, names in dropped.items()
    ]
    constant = [
        f"{name}s" for name, effects in model.random.items() if max(effects.sd.values()) < SMALLEST_SD
    ]
    if model.singular:
        cause = f": the {apa.listing(constant)} differ no more than chance would make them" * bool(constant)
        cautions.append(f"This fit is singular{cause}. The intercepts stay, since the design calls for them.")
    if cautions := cautions + apa_models.cautions(replace(model, rejected={}, n_missing=0, singular=False)):
        section.paragraph(*cautions)
    if untested:
        section.notice(
            f"There are too few groups to test {apa.listing(untested)}, so the model leaves that out."
        )
    if groups == 1:
        section.notice(
            "With one group, this model describes that group only. Its tests do not hold for others."
        )
