"""Each task's main results compared between a study's conditions, and between the task's blocks."""

from collections import Counter, defaultdict
from itertools import product

import pandas as pd

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables, block_settings, cohorts, differing
from analysis.report.comparisons import descriptives_table, within_anova
from analysis.report.outcomes import outcome_panels, outcomes_of
from analysis.report.overview import shown_value
from analysis.statistics import apa
from analysis.statistics.anova import factorial_anova
from analysis.study import Study
from experiment_protocols.protocol.fingerprints import all_wording
from experiment_protocols.protocol.layers import leaves


def comparison_sections(study: Study, tables: Tables, task: str, pool: bool) -> list[Section]:
    sections, same_people = [], defaultdict(list)
    for cohort in cohorts(study.included, task, pool, whole=True):
        if not (outcomes := outcomes_of(tables, cohort)).empty:
            same_people[tuple(cohort.codes)].append((cohort, outcomes))
            sections += [_conditions(cohort, outcomes)] if cohort.factors else []
    return sections + [section for blocks in same_people.values() if (section := _blocks(blocks))]


def _conditions(cohort: Cohort, people: pd.DataFrame) -> Section:
    title = cohort.title(f"Conditions in the {cohort.block.task}")
    section, factors = Section(title, simulated=cohort.simulated, unit=cohort.unit), cohort.factors
    # A group's members share their condition.
    conditions = {
        cohort.groups.get(each.code, each.code): each.protocol.condition for each in cohort.sessions
    }
    outcomes = cohort.units(people)
    levels = pd.DataFrame.from_dict(conditions, "index").loc[outcomes.index, list(factors)]
    crossed = " × ".join(f"{factor} ({', '.join(found)})" for factor, found in factors.items())
    section.paragraph(f"{section.unit.capitalize()}s were assigned in shuffled blocks to {crossed}.")
    _differences(section, cohort)
    members = {", ".join(cell): (levels == list(cell)).all(axis=1) for cell in product(*factors.values())}
    figure, panels = outcome_panels(list(outcomes.columns))
    section.figure("conditions", figure, "Results by condition", section.error_bars(within=False))
    for number, caption in enumerate(outcomes.columns):
        values = outcomes[caption]
        wide = pd.DataFrame({name: values[own] for name, own in members.items() if own.any()})
        section.heading(caption)
        _between(section, caption, values, levels, minor=number > 0)
        digits = apa.decimals_for(values.abs().max())
        descriptives_table(section, f"{caption} by condition", ", ".join(factors).capitalize(), wide, digits)
        if axes := panels.get(caption):
            style.plot_categories(axes, wide, [name.replace(", ", "\n") for name in wide.columns])
            axes.set_xlabel(" and ".join(factors).capitalize() if len(factors) < 3 else "Condition")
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
    section.table(
        "The conditions", ["Condition", "Where their settings differ", "People"], rows, label_columns=2
    )


def _between(section: Section, caption: str, values: pd.Series, levels: pd.DataFrame, minor: bool) -> None:
    with section.attempt("The ANOVA"):
        groups = {factor: levels[factor].to_numpy(str) for factor in levels.columns}
        anova = factorial_anova(values.to_numpy()[:, None], {}, groups)
        section.sentences(f"A between-{section.unit}s ANOVA had {apa.count(anova.n, section.unit)}.")
        for name, effect in anova.effects.items():
            test, crossed = effect.tests["sphericity_assumed"], name.replace(":", " × ")
            subject = f"The {crossed} interaction was" if ":" in name else f"The effect of {name} was"
            section.sentences(
                f"{subject} {'' if test.p < apa.ALPHA else 'not '}significant, {apa.f_test(test)}."
            )
            section.finding(f"{caption} by {crossed}", apa.brief(test), test.p, "Differs", minor)


def _blocks(blocks: list[tuple[Cohort, pd.DataFrame]]) -> Section | None:
    """Of one task, and played by the same people."""
    times = Counter(caption for _, outcomes in blocks for caption in outcomes)
    if not (shared := [str(caption) for caption, count in times.items() if count > 1]):
        return None
    first = blocks[0][0]
    label = first.label.removeprefix(f"block {first.block_name}").removeprefix(", ")
    title = f"Blocks of the {first.block.task}" + f": {label}" * bool(label)
    section = Section(title, simulated=first.simulated, unit=first.unit)
    names = [cohort.block_name for cohort, outcomes in blocks if outcomes.columns.isin(shared).any()]
    varied = len({tuple(name for name in each.cell.order if name in names) for each in first.sessions}) > 1
    settings = [block_settings(cohort.block) for cohort, _ in blocks if cohort.block_name in names]
    section.paragraph(
        f"The same people met the blocks {apa.listing(names)},",
        "in a counterbalanced order."
        if varied
        else "all in one order, so a difference may be due to time or practice.",
        f"Their settings differ in {apa.listing(keys)}." if (keys := differing(settings)) else "",
    )
    figure, panels = outcome_panels(shared)
    section.figure("blocks", figure, "Results by block", section.error_bars())
    for caption in shared:
        wide = first.units(
            pd.DataFrame({c.block_name: found[caption] for c, found in blocks if caption in found})
        )
        section.heading(caption)
        within_anova(section, wide, caption[0].lower() + caption[1:], "block", topic=f"{caption} by block")
        descriptives_table(
            section, f"{caption} by block", "Block", wide, apa.decimals_for(wide.abs().max().max())
        )
        if axes := panels.get(caption):
            style.plot_categories(axes, wide, list(wide.columns), within=True)
            axes.set_xlabel("Block")
    return section
