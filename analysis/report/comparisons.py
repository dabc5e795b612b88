"""Comparisons that several sections make, each written up in the same way."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.statistics import apa
from analysis.statistics.anova import repeated_measures_anova
from analysis.statistics.descriptives import describe
from analysis.statistics.means import one_sample_t, paired_t

MOST_INDICES = 10
INDEX_BAND = 0.2


def needs_bands(indices: ArrayLike) -> bool:
    return len(np.unique(np.round(np.asarray(indices), 2))) > MOST_INDICES


def index_levels(indices: np.ndarray, banded: bool) -> np.ndarray:
    """Each cooperation index to two decimals, or the middle of its band."""
    return ((np.floor(indices / INDEX_BAND + 1e-9) + 0.5) * INDEX_BAND if banded else indices).round(2)


def by_participant(rows: pd.DataFrame, level: str, value: str, summary: str = "mean") -> pd.DataFrame:
    """A row a participant and a column a level."""
    return rows.groupby(["participant", level])[value].agg(summary).unstack().astype(float)


def mean_sd(values: ArrayLike, digits: int = 2) -> str:
    return apa.mean_sd(describe(values, normality=False), digits)


def descriptives_table(section: Section, title: str, level: str, wide: pd.DataFrame, digits: int = 2) -> None:
    """A row for each column of `wide`, without the test of normality."""
    rows = (row[:-2] for row in descriptives_rows(wide, digits, normality=False))
    note = "Each group counts once, with the mean of its members." * (section.unit == "group")
    section.table(title, [level, *apa.DESCRIPTIVES_HEADER[:-2]], rows, note)


def descriptives_rows(wide: pd.DataFrame, digits: int = 2, normality: bool = True) -> list[list[str]]:
    """For each level, its name and the cells under apa.DESCRIPTIVES_HEADER."""
    return [
        [
            str(level),
            *apa.descriptives_row(describe(values, normality) if values.notna().any() else None, digits),
        ]
        for level, values in wide.items()
    ]


def left_out_sentence(wide: pd.DataFrame, unit: str = "participant") -> str:
    incomplete = int(wide.isna().any(axis=1).sum())
    return f"The test leaves out {apa.count(incomplete, unit)} with a missing value." if incomplete else ""


def within_anova(
    section: Section, wide: pd.DataFrame, measure: str, factor: str, table: bool = False, topic: str = ""
) -> None:
    """With a `topic`, it is one of the main results."""
    with section.attempt(f"The ANOVA on {measure}"):
        anova = repeated_measures_anova(wide)
        verdict = apa.differed(anova.within[anova.correction].p)
        section.sentences(
            f"In a repeated-measures ANOVA, {measure} {verdict} by {factor}, "
            f"{apa.corrected_f(anova, anova.within)}.",
            left_out_sentence(wide, section.unit),
        )
        if topic:
            test = anova.within[anova.correction]
            section.finding(topic, apa.brief(test), test.p, "Differs")
        if table:
            rows = apa.anova_rows(anova, factor.capitalize())
            section.table(
                f"ANOVA on {measure}", apa.ANOVA_HEADER, rows, apa.sphericity(anova), label_columns=2
            )


def paired(
    section: Section, wide: pd.DataFrame, claim: str, digits: int = 2, topic: str = "", minor: bool = False
) -> None:
    """Compares two columns, whose names complete a sentence that begins with `claim`.

    With a `topic`, it is one of the main results.
    """
    first, second = wide.columns
    with section.attempt(f"The comparison of {claim[0].lower()}{claim[1:]} {first} and {second}"):
        test = paired_t(wide[first], wide[second])
        one, other = (mean_sd(values, digits) for _, values in wide.dropna().items())
        way = "higher" if test.difference > 0 else "lower"
        verdict = f"was {way} {first} ({one}) than {second} ({other})"
        if test.p >= apa.ALPHA:
            verdict = f"{first} ({one}) and {second} ({other}) did not differ significantly"
        section.sentences(
            f"{claim} {verdict}, {apa.t_test(test)}.",
            left_out_sentence(wide, section.unit),
        )
        if topic:
            section.finding(topic, apa.difference(test, digits), test.p, way.capitalize(), minor)


def trend(
    section: Section,
    cohort: Cohort,
    rows: pd.DataFrame,
    measure: str,
    over: str,
    step: str,
    digits: int,
    noun: str = "game",
) -> None:
    """Tests each participant's slope of the column y on the column x against zero."""
    rows = rows.dropna(subset=["x", "y"])
    # The slope over a handful of games is so wild that one such participant would hide any trend.
    games = rows.groupby("participant").y.transform("size")
    enough = games >= games.max() / 2
    rows, brief = rows[enough], rows.participant[~enough].nunique()
    x, y = (rows[name] - rows.groupby("participant")[name].transform("mean") for name in "xy")
    spread = (x * x).groupby(rows.participant).sum()
    slopes = (x * y).groupby(rows.participant).sum() / spread.where(~np.isclose(spread, 0))
    with section.attempt(f"The trend in {measure} over {over}"):
        test = one_sample_t(cohort.units(slopes), what=f"{section.unit}s' slopes")
        direction = "rose" if test.difference > 0 else "fell"
        section.sentences(
            f"Over {over}, {measure} {direction if test.p < apa.ALPHA else 'had no significant trend'}:",
            f"the mean of the {section.unit}s' slopes was {apa.number(test.difference, digits)} {step},",
            f"95% CI {apa.interval(test.ci95, digits)}, {apa.t_test(test)}.",
            f"The test leaves out {apa.count(brief, 'participant')} with too few {noun}s." if brief else "",
        )
