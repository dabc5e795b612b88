"""What `playlab stats --formula` does: fits a model to a user's table, and gives it as data and as text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.statistics import NotComputable, apa_models
from analysis.statistics.formula import Formula, parse_formula
from analysis.statistics.mixed_models import INTERCEPT, MixedModel, fit_mixed_model
from analysis.statistics.observations import Observations, Selection, read_observations
from analysis.statistics.terminal import grid, wrap
from experiment_protocols.errors import PlaylabError


@dataclass(frozen=True)
class ModelSummary:
    """A fitted model, and what was done to the table before the fit."""

    model: MixedModel
    notes: list[str]


def summarise(path: Path, texts: Sequence[str], family: str, selection: Selection) -> ModelSummary:
    """Fits the first of the formulas that converges and is not singular."""
    formulas = [parse_formula(text) for text in texts]
    if len({formula.spelled(formula.response) for formula in formulas}) > 1:
        raise PlaylabError(
            "Several formulas are ever simpler models of one response. Fit others one at a time."
        )
    columns = list(dict.fromkeys(column for formula in formulas for column in formula.columns))
    rows = read_observations(path, columns, selection)
    data = pd.DataFrame({column: _column(rows, column, formulas) for column in columns})
    try:
        model = fit_mixed_model(data, texts, family)
    except NotComputable as reason:
        raise PlaylabError(
            f"The model cannot be fitted, because {reason}. Check the table, or try a simpler formula."
        ) from None
    used = parse_formula(model.formula).columns
    rows.note_pooling(data[used].notna().all(axis=1).to_numpy(), [*used, *dict(selection.where)])
    if family == "gaussian" and data[columns[0]].dropna().isin([0, 1]).all():
        rows.notes.append(f"{columns[0]} is always 0 or 1. For a logistic model, add --family binomial.")
    if len(formulas) > 1 + len(model.rejected):
        rows.notes.append("The formulas after this one were not needed, because it fitted well.")
    return ModelSummary(model, rows.notes)


def _column(rows: Observations, column: str, formulas: Sequence[Formula]) -> np.ndarray | pd.Series:
    uses = [
        (each, symbol)
        for each in formulas
        for symbol in each.variables
        if each.variables[symbol].column == column
    ]
    if any(symbol in formula.response_symbols for formula, symbol in uses):
        return rows.values(column)
    if all(formula.variables[symbol].grouping for formula, symbol in uses) or not rows.is_numeric(column):
        labels = rows.labels(column)
        if "NA" in labels:
            rows.notes.append(f"Took NA in {column} for missing, as R does. If it is a level, rename it.")
        return pd.Series([None if label in ("", "NA") else label for label in labels], dtype=object)
    return rows.values(column)


def as_data(summary: ModelSummary) -> dict[str, Any]:
    """Unrounded and ready for JSON."""
    return asdict(summary.model) | {"notes": summary.notes}


def as_text(summary: ModelSummary) -> str:
    """For a terminal, with the tests in APA style."""
    model = summary.model
    parts = [
        list(map(wrap, [apa_models.method(model), *summary.notes, *apa_models.cautions(model)])),
        ["Fixed effects", *grid(apa_models.coefficient_table(model), 1)],
        ["Random effects", *grid(apa_models.random_effects_table(model), 2)] if model.random else [],
        [f"{term}: {apa_models.coefficient(model, term)}." for term in model.fixed if term != INTERCEPT],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)
