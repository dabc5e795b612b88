"""A block's main results for each participant, and the section of a task that brings none of its own."""

import pandas as pd

from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.report.comparisons import descriptives_rows
from analysis.report.method import pooling_notice
from analysis.statistics import apa
from analysis.study import Study


def outcomes_of(study: Study, cohort: Cohort) -> pd.DataFrame:
    """A row a participant, and a column for each of the task's outcomes."""
    blocks = [study.data(code).block(cohort.block_name) for code in cohort.codes]
    return pd.DataFrame([block.analysis.outcomes(block) for block in blocks], cohort.codes, dtype=float)


def outcomes_section(study: Study, cohort: Cohort) -> Section:
    section = Section(cohort.title(cohort.block.rules.title), simulated=cohort.simulated)
    outcomes = outcomes_of(study, cohort).dropna(how="all")
    if outcomes.empty:
        section.notice("No result could be computed, because nobody completed enough of this task.")
        return section
    description = cohort.block.rules.description
    section.paragraph(
        f"{description}." if description else "",
        f"The data come from {apa.count(len(outcomes), cohort.noun)}.",
    )
    pooling_notice(section, cohort)
    section.table(
        "Results over participants", ["Measure", *apa.DESCRIPTIVES_HEADER], descriptives_rows(outcomes)
    )
    return section
