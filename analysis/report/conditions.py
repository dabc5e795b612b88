"""How a study's conditions differ, and each block's main results compared between them."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, block_settings, cohorts, differing
from analysis.report.comparisons import descriptives_rows
from analysis.report.outcomes import outcomes_of
from analysis.report.overview import shown_value
from analysis.statistics import apa
from analysis.statistics.anova import factorial_anova
from analysis.study import Study
from analysis.task import analyses_for
from experiment_protocols.protocol.fingerprints import all_wording
from experiment_protocols.protocol.layers import leaves


def condition_sections(study: Study, pool: bool) -> list[Section]:
    found = (
        cohort
        for task in analyses_for(study.scope.protocols)
        for cohort in cohorts(study.sessions, task, pool, whole=True)
    )
    measured = ((cohort, outcomes_of(study, cohort)) for cohort in found if cohort.factors)
    return [_section(cohort, outcomes) for cohort, outcomes in measured if not outcomes.empty]


def _section(cohort: Cohort, outcomes: pd.DataFrame) -> Section:
    section = Section(cohort.title(f"Conditions in the {cohort.block.task}"), simulated=cohort.simulated)
    factors = cohort.factors
    levels = pd.DataFrame([session.protocol.condition for session in cohort.sessions], cohort.codes)[
        list(factors)
    ]
    crossed = " × ".join(f"{factor} ({', '.join(found)})" for factor, found in factors.items())
    section.paragraph(f"Participants were assigned in shuffled blocks to {crossed}.")
    _differences(section, cohort)
    for caption, values in outcomes.items():
        _compare(section, str(caption), values.dropna(), levels, factors)
    return section


def _differences(section: Section, cohort: Cohort) -> None:
    blocks = {block.protocol.condition_name: block for block in cohort.blocks}
    values = [
        block_settings(block)
        | dict(leaves(block.protocol.model_dump(mode="json", include={"payment", "language"})))
        | all_wording(block.protocol)
        for block in blocks.values()
    ]
    keys, sizes = differing(values), Counter(session.protocol.condition_name for session in cohort.sessions)
    rows = (
        [name, "; ".join(f"{key}: {shown_value(own.get(key))}" for key in keys) or "The same", sizes[name]]
        for name, own in zip(blocks, values, strict=True)
    )
    section.table("The conditions", ["Condition", "Where their settings differ", "n"], rows, label_columns=2)


def _compare(
    section: Section, caption: str, values: pd.Series, levels: pd.DataFrame, factors: dict[str, list[str]]
) -> None:
    levels = levels.loc[values.index]
    section.heading(caption)
    with section.attempt(f"The comparison of {caption.lower()}"):
        anova = factorial_anova(
            values.to_numpy()[:, None], {}, {factor: levels[factor].to_numpy(str) for factor in factors}
        )
        section.sentences(f"A between-participants ANOVA had {apa.count(anova.n, 'participant')}.")
        for name, effect in anova.effects.items():
            test = effect.tests["sphericity_assumed"]
            subject = (
                f"The {name.replace(':', ' × ')} interaction was"
                if ":" in name
                else f"The effect of {name} was"
            )
            section.sentences(
                f"{subject} {'' if test.p < apa.ALPHA else 'not '}significant, {apa.f_test(test)}."
            )
    cells = {
        ", ".join(cell): values[(levels == cell).all(axis=1)]
        for cell in map(list, product(*factors.values()))
    }
    wide = pd.DataFrame({name: found for name, found in cells.items() if len(found)})
    figure, [axes] = style.new_figure(width=style.COLUMN_WIDTH_IN if len(cells) <= 4 else style.PAGE_WIDTH_IN)
    style.plot_bars(axes, np.arange(len(wide.columns)), wide)
    style.name_ticks(axes, list(wide.columns))
    axes.set(xlabel=", ".join(factors), ylabel=caption)
    section.figure(
        "conditions", figure, f"{caption} by condition", "Bars show one standard error across participants."
    )
    rows = (row[:-2] for row in descriptives_rows(wide, apa.decimals_for(values.std())))
    section.table(
        f"{caption} by condition", [", ".join(factors).capitalize(), *apa.DESCRIPTIVES_HEADER[:-2]], rows
    )
