"""From a study to the report's page and figure files."""

from pathlib import Path

from analysis.compute.progress import progress
from analysis.report.blocks import Section
from analysis.report.cohorts import cohorts
from analysis.report.conditions import condition_sections
from analysis.report.overview import overview_section
from analysis.report.page import Written, check_destination, write_page
from analysis.report.quality import quality_section
from analysis.study import Study
from analysis.task import analyses_for


def write_report(study: Study, page: Path, overwrite: bool = False, pool: bool = False) -> Written:
    """Writes NAME.html and, beside it, each figure as SVG and PNG in the folder NAME_figures.

    With `pool`, protocols that differ only in name or wording are analysed as one.
    """
    check_destination(page, overwrite)
    study.require_sessions()
    return write_page(page, "Playlab report", report_sections(study, pool), overwrite)


def report_sections(study: Study, pool: bool = False) -> list[Section]:
    tables = study.tables(
        *(name for name, table in study.definitions.items() if not table.bulky and name != "wide")
    )
    analyses = analyses_for(study.scope.protocols)
    work = [
        (analysis, cohort)
        for task, analysis in analyses.items()
        for cohort in cohorts(study.sessions, task, pool)
    ]
    modelled = {
        task for session in study.sessions if session.kind == "model" for task in session.protocol.tasks
    }
    return [
        overview_section(study, tables, pool),
        *condition_sections(study, pool),
        *(analysis.report(study, tables, cohort) for analysis, cohort in progress(work, "Analysing")),
        *(
            section
            for task in analyses
            if task in modelled
            for section in analyses[task].model_sections(study)
        ),
        quality_section(study, tables),
    ]
