"""Everything that `playlab stats` says about a table, as data and as text."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from analysis.statistics import NotComputable, apa
from analysis.statistics.anova import Anova, repeated_measures_anova
from analysis.statistics.descriptives import Descriptives, describe
from analysis.statistics.long_table import WideTable
from analysis.statistics.nonparametric import Friedman, friedman
from analysis.statistics.numerics import complete_rows
from analysis.statistics.terminal import grid, wrap

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sample:
    """All subjects, or one group of them."""

    descriptives: dict[str, Descriptives | None]
    friedman: Friedman | None


@dataclass(frozen=True)
class Summary:
    table: WideTable
    everyone: Sample
    groups: dict[str, Sample]
    anova: Anova | None
    not_computed: dict[str, str]


def summarise(table: WideTable) -> Summary:
    not_computed = {}

    def attempt(name: str, test: Callable[..., Result], *data: object) -> Result | None:
        try:
            return test(*data)
        except NotComputable as reason:
            not_computed[name] = str(reason)
            return None

    def sample(values: np.ndarray, test_name: str) -> Sample:
        described = [None if np.isnan(column).all() else describe(column) for column in values.T]
        return Sample(dict(zip(table.levels, described, strict=True)), attempt(test_name, friedman, values))

    anova = attempt("anova", repeated_measures_anova, table.values, table.groups)
    if anova:
        not_computed.update(anova.not_computed)
    everyone = sample(table.values, "friedman")
    names = [] if table.groups is None else dict.fromkeys(table.groups.tolist())
    groups = {name: sample(table.values[table.groups == name], f"friedman in {name}") for name in names}
    return Summary(table, everyone, groups, anova, not_computed)


def as_data(summary: Summary) -> dict[str, Any]:
    """Unrounded and ready for JSON. What could not be computed is None, with its reason in `not_computed`."""
    table = summary.table

    def sample_data(sample: Sample) -> dict[str, Any]:
        data = dataclasses.asdict(sample)
        if sample.friedman:
            data["friedman"]["mean_ranks"] = dict(zip(table.levels, sample.friedman.mean_ranks, strict=True))
        return data

    anova = None
    if summary.anova:
        anova = dataclasses.asdict(summary.anova) | {"correction": summary.anova.correction}
        del anova["not_computed"]
    return {
        **dataclasses.asdict(table.design),
        "levels": table.levels,
        "n_subjects": len(table.subjects),
        "n_complete": len(complete_rows(table.values)),
        **sample_data(summary.everyone),
        "anova": anova,
        "groups": {name: sample_data(sample) for name, sample in summary.groups.items()},
        "notes": table.notes,
        "not_computed": summary.not_computed,
    }


def as_text(summary: Summary) -> str:
    table, design = summary.table, summary.table.design
    factors = f"{design.within} and {design.between}" if design.between else design.within
    size = f"{apa.count(len(table.subjects), 'subject')}, {apa.count(len(table.levels), 'level')}"
    parts = [
        [f"{design.value} by {factors}: {size}", *map(wrap, table.notes)],
        _descriptives(summary),
        _anova(summary),
        _friedman(summary),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts)


def _samples(summary: Summary) -> dict[str, Sample]:
    between = summary.table.design.between
    return {"All": summary.everyone} | {f"{between} {name}": each for name, each in summary.groups.items()}


def _descriptives(summary: Summary) -> list[str]:
    digits = apa.decimals_for(float(np.nanmax(np.abs(summary.table.values))))
    rows = [
        [name if level == summary.table.levels[0] else "", level, *apa.descriptives_row(described, digits)]
        for name, sample in _samples(summary).items()
        for level, described in sample.descriptives.items()
    ]
    rows.insert(0, ["", summary.table.design.within, *apa.DESCRIPTIVES_HEADER])
    lines = grid(rows, 2) if summary.groups else grid([row[1:] for row in rows], 1)
    return ["Descriptives", *lines, "W and p are Shapiro–Wilk's test of normality. Quartiles are as in SPSS."]


def _anova(summary: Summary) -> list[str]:
    anova, design = summary.anova, summary.table.design
    title = "Mixed ANOVA (Type III)" if design.between else "Repeated-measures ANOVA"
    if not anova:
        return [title, wrap(f"Not computed, because {summary.not_computed['anova']}.")]
    effects = {design.within: apa.corrected_f(anova, anova.within)}
    if anova.interaction:
        effects[f"{design.within} × {design.between}"] = apa.corrected_f(anova, anova.interaction)
        effects[str(design.between)] = (
            apa.f_test(anova.between)
            if anova.between
            else f"not computed, because {anova.not_computed['between']}"
        )
    return [
        f"{title}, N = {anova.n}",
        *grid([apa.ANOVA_HEADER, *apa.anova_rows(anova, design.within, design.between or "")], 2),
        apa.sphericity(anova).replace(". G", ".\nG"),
        "",
        *(f"{name}: {result}." for name, result in effects.items()),
    ]


def _friedman(summary: Summary) -> list[str]:
    lines = ["Friedman test"]
    keys = ["friedman", *(f"friedman in {name}" for name in summary.groups)]
    for key, (name, sample) in zip(keys, _samples(summary).items(), strict=True):
        label = f"{name}: " if summary.groups else ""
        if sample.friedman:
            ranks = zip(summary.table.levels, sample.friedman.mean_ranks, strict=True)
            lines.append(f"{label}{apa.chi_square(sample.friedman)}.")
            lines.append(
                wrap("  Mean ranks: " + "; ".join(f"{level} = {apa.number(rank)}" for level, rank in ranks))
            )
        else:
            lines.append(wrap(f"{label}Not computed, because {summary.not_computed[key]}."))
    return lines
