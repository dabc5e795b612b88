"""A block's main results for each participant, and the section of a task that brings none of its own."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from analysis.report.comparisons import descriptives_rows, mean_sd
from analysis.report.method import apparatus_sentences, exclusion_sentences, pooling_notice, unit_notice
from analysis.statistics import apa
from analysis.statistics.means import one_sample_t
from analysis.study import Study

MOST_PANELS = 6


def outcomes_of(tables: Tables, cohort: Cohort) -> pd.DataFrame:
    """A row a participant, and a column for each of the task's outcomes."""
    rows = cohort.rows(tables["outcomes"])
    return rows.pivot(index="participant", columns="measure", values="value")[rows.measure.unique()]


def outcomes_section(study: Study, tables: Tables, cohort: Cohort) -> Section:
    section = Section(cohort.title(cohort.block.rules.title), simulated=cohort.simulated, unit=cohort.unit)
    people = outcomes_of(tables, cohort)
    if people.empty:
        section.notice("No result could be computed, because nobody completed enough of this task.")
        return section
    description = cohort.block.rules.description
    section.paragraph(
        f"{description}." if description else "",
        f"The data come from {apa.count(len(people), cohort.noun)}.",
        apparatus_sentences(study, cohort),
        exclusion_sentences(study, cohort),
    )
    unit_notice(section, cohort)
    pooling_notice(section, cohort)
    outcomes, tested = cohort.units(people), study.data(cohort.codes[0]).block(cohort.block_name).analysis
    rows = []
    for caption, values in outcomes.items():
        digits = apa.decimals_for(values.abs().max())
        rows += descriptives_rows(values.to_frame(), digits)
        if caption in tested.differences:
            _against_zero(section, str(caption), values, digits)
        else:
            size = apa.count(values.count(), section.unit)
            section.finding(str(caption), f"{mean_sd(values, digits)}, n = {size}")
    note = "W and p are Shapiro–Wilk's test of normality."
    section.table(f"Results over {section.unit}s", ["Measure", *apa.DESCRIPTIVES_HEADER], rows, note)
    figure, panels = outcome_panels(list(outcomes.columns))
    for caption, axes in panels.items():
        _plot_each(axes, outcomes[caption].dropna(), section.unit)
        if caption in tested.differences:
            axes.axhline(0, color=style.GREY, linewidth=0.7)
    section.figure("outcomes", figure, f"Each {section.unit}'s results", "The dashed line is the mean.")
    return section


def outcome_panels(captions: list[str]) -> tuple[Figure, dict[str, Axes]]:
    """A labelled panel for each of the first few outcomes, two to a row."""
    captions = captions[:MOST_PANELS]
    rows, columns = (len(captions) + 1) // 2, min(len(captions), 2)
    figure, panels = style.new_figure(
        rows, columns, 2.8 * rows, min(style.COLUMN_WIDTH_IN * columns, style.PAGE_WIDTH_IN)
    )
    for spare in panels[len(captions) :]:
        spare.remove()
    for letter, caption, axes in zip("ABCDEF", captions, panels, strict=False):
        axes.set(title=letter * (len(captions) > 1), ylabel=caption)
    return figure, dict(zip(captions, panels, strict=False))


def _against_zero(section: Section, caption: str, values: pd.Series, digits: int) -> None:
    with section.attempt(f"The test of “{caption}” against zero"):
        test = one_sample_t(values, what="subjects' values")
        way = "above" if test.difference > 0 else "below"
        verdict = f"was {way}" if test.p < apa.ALPHA else "did not differ significantly from"
        section.paragraph(f"{caption} {verdict} zero, {mean_sd(values, digits)}, {apa.t_test(test)}.")
        section.finding(caption, apa.difference(test, digits), test.p, f"{way.capitalize()} zero")


def _plot_each(axes: Axes, values: pd.Series, unit: str) -> None:
    axes.plot(np.arange(len(values)) + 1, values.sort_values(), "o", markersize=3.5)
    axes.axhline(values.mean(), color=style.INK, linewidth=0.9, linestyle=style.DASHES[1])
    axes.set(xlabel=f"{unit.capitalize()}s, in rising order", xticks=[])
