"""Everything that `playlab stats` says about a factorial design, as data and as text."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np

from analysis.statistics import NotComputable, apa
from analysis.statistics.anova import Effect, FactorialAnova, factorial_anova, single_within
from analysis.statistics.cell_means import CellMeans
from analysis.statistics.descriptives import Descriptives, describe
from analysis.statistics.nonparametric import Friedman, KruskalWallis, friedman, kruskal_wallis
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
    """A test that is None either does not apply to the design, or has its reason in `not_computed`."""

    table: CellMeans
    everyone: Sample
    groups: dict[str, Sample]
    anova: FactorialAnova | None
    kruskal_wallis: KruskalWallis | None
    not_computed: dict[str, str]


def summarise(table: CellMeans) -> Summary:
    """Descriptives, the ANOVA and, where one applies, a test on ranks."""
    not_computed = {}

    def attempt(name: str, test: Callable[..., Result], *data: object) -> Result | None:
        try:
            return test(*data)
        except NotComputable as reason:
            not_computed[name] = str(reason)
            return None

    def sample(values: np.ndarray, test_name: str) -> Sample:
        described = [None if np.isnan(column).all() else describe(column) for column in values.T]
        ranks = attempt(test_name, friedman, values) if len(table.levels) == 1 else None
        return Sample(dict(zip(table.cells, described, strict=True)), ranks)

    within = {name: len(levels) for name, levels in table.levels.items()}
    anova = attempt("anova", factorial_anova, table.values, within, table.groups)
    if anova:
        not_computed.update(anova.not_computed)
    everyone = sample(table.values, "friedman")
    group_of = np.array([":".join(labels) for labels in zip(*table.groups.values(), strict=True)])
    parts = {name: table.values[group_of == name] for name in dict.fromkeys(group_of.tolist())}
    groups = {name: sample(values, f"friedman in {name}") for name, values in parts.items()}
    one_way = not within and len(table.groups) == 1
    ranks = attempt("kruskal_wallis", kruskal_wallis, list(parts.values())) if one_way else None
    return Summary(table, everyone, groups, anova, ranks, not_computed)


def as_data(summary: Summary) -> dict[str, Any]:
    """Unrounded and ready for JSON. What could not be computed is None, with its reason in `not_computed`."""
    table, not_computed = summary.table, dict(summary.not_computed)

    def sample_data(sample: Sample) -> dict[str, Any]:
        data = asdict(sample)
        if sample.friedman:
            data["friedman"]["mean_ranks"] = dict(zip(table.cells, sample.friedman.mean_ranks, strict=True))
        return data

    anova: dict[str, Any] | None = None
    if summary.anova:
        anova = {
            "n": summary.anova.n,
            "effects": {name: _effect_data(each) for name, each in summary.anova.effects.items()},
        }
        if len(table.levels) == 1 and len(table.groups) <= 1:
            try:
                single = single_within(summary.anova, *table.levels, *table.groups)
                anova |= asdict(single) | {"correction": single.correction}
                not_computed |= anova.pop("not_computed")
            except NotComputable as reason:
                anova |= dict.fromkeys(
                    ["mauchly", "epsilon", "within", "interaction", "between", "correction"]
                )
                not_computed["within"] = str(reason)
    return {
        **asdict(table.design),
        "levels": table.cells if table.levels else [],
        "n_subjects": len(table.subjects),
        "n_complete": len(complete_rows(table.values)),
        **sample_data(summary.everyone),
        "kruskal_wallis": summary.kruskal_wallis and asdict(summary.kruskal_wallis),
        "anova": anova,
        "groups": {name: sample_data(sample) for name, sample in summary.groups.items()},
        "notes": table.notes,
        "not_computed": not_computed,
    }


def _effect_data(effect: Effect) -> dict[str, Any]:
    tests = {name: asdict(test) for name, test in effect.tests.items()}
    return {
        **tests.pop("sphericity_assumed"),
        **tests,
        "epsilon": effect.epsilon,
        "mauchly": effect.mauchly and asdict(effect.mauchly),
        "correction": effect.correction,
    }


def as_text(summary: Summary) -> str:
    """For a terminal, with the tests in APA style."""
    table = summary.table
    size = apa.count(len(table.subjects), "subject")
    if table.levels:
        size += f", {' × '.join(str(len(levels)) for levels in table.levels.values())} levels"
    factors = apa.listing([*table.levels, *table.groups])
    parts = [
        [f"{table.design.value} by {factors}: {size}", *map(wrap, table.notes)],
        _descriptives(summary),
        _anova(summary),
        _friedman(summary) if len(table.levels) == 1 else _kruskal_wallis(summary),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _samples(summary: Summary) -> dict[str, Sample]:
    between = ":".join(summary.table.groups)
    return {"All": summary.everyone} | {f"{between} {name}": each for name, each in summary.groups.items()}


def _descriptives(summary: Summary) -> list[str]:
    table = summary.table
    digits = apa.decimals_for(float(np.nanmax(np.abs(table.values))))
    rows = [["", ":".join(table.levels), *apa.DESCRIPTIVES_HEADER]]
    for name, sample in _samples(summary).items():
        for place, (cell, described) in enumerate(sample.descriptives.items()):
            rows.append(["" if place else name, cell, *apa.descriptives_row(described, digits)])
    labels = [place for place, factors in enumerate((table.groups, table.levels)) if factors]
    lines = grid([[*(row[place] for place in labels), *row[2:]] for row in rows], len(labels))
    return ["Descriptives", *lines, "W and p are Shapiro–Wilk's test of normality. Quartiles are as in SPSS."]


def _anova(summary: Summary) -> list[str]:
    anova, table = summary.anova, summary.table
    title = "Repeated-measures ANOVA"
    if table.groups:
        title = f"{'Mixed' if table.levels else 'Between-subjects'} ANOVA (Type III)"
    if not anova:
        return [title, wrap(f"Not computed, because {summary.not_computed['anova']}.")]
    effects = anova.effects.values()
    rows = [list(apa.ANOVA_HEADER), *apa.factorial_anova_rows(anova)]
    tested = [effect for effect in effects if not effect.between and not effect.always_spherical]
    return [
        f"{title}, N = {anova.n}",
        *(grid(rows, 2) if tested else grid([[row[0], *row[2:]] for row in rows], 1)),
        *(wrap(f"{apa.effect_name(each)}: {apa.sphericity(each)}") for each in tested),
        "",
        *(f"{apa.effect_name(each)}: {apa.corrected_f(each, each.tests)}." for each in effects),
        *(
            f"{name.replace(':', ' × ')}: not computed, because {why}."
            for name, why in anova.not_computed.items()
        ),
    ]


def _friedman(summary: Summary) -> list[str]:
    lines = ["Friedman test"]
    keys = ["friedman", *(f"friedman in {name}" for name in summary.groups)]
    for key, (name, sample) in zip(keys, _samples(summary).items(), strict=True):
        label = f"{name}: " if summary.groups else ""
        if sample.friedman:
            ranks = zip(summary.table.cells, sample.friedman.mean_ranks, strict=True)
            lines.append(f"{label}{apa.chi_square(sample.friedman)}.")
            lines.append(
                wrap("  Mean ranks: " + "; ".join(f"{level} = {apa.number(rank)}" for level, rank in ranks))
            )
        else:
            lines.append(wrap(f"{label}Not computed, because {summary.not_computed[key]}."))
    return lines


def _kruskal_wallis(summary: Summary) -> list[str]:
    if summary.kruskal_wallis:
        return ["Kruskal–Wallis test", f"{apa.chi_square(summary.kruskal_wallis, 'H')}."]
    reason = summary.not_computed.get("kruskal_wallis")
    return ["Kruskal–Wallis test", f"Not computed, because {reason}."] if reason else []
