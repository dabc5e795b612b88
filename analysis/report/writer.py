"""From a study to the report's page and figure files."""

from pathlib import Path

from analysis.compute.progress import progress
from analysis.report.blocks import Section
from analysis.report.cohorts import cohorts
from analysis.report.conditions import comparison_sections
from analysis.report.main_results import main_results_section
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
    """The main results come first."""
    tables = study.tables(
        *(name for name, table in study.definitions.items() if not table.bulky and name != "wide")
    )
    analyses = analyses_for(study.scope.protocols)
    modelled = {
        task for session in study.sessions if session.kind == "model" for task in session.protocol.tasks
    }
    sections = [overview_section(study, pool)]
    for task, analysis in progress(analyses.items(), "Analysing"):
        own = (analysis.report(study, tables, cohort) for cohort in cohorts(study.included, task, pool))
        sections += [*filter(None, own), *comparison_sections(study, tables, task, pool)]
    for task in analyses:
        sections += analyses[task].model_sections(study) if task in modelled else []
    sections.append(quality_section(study, tables))
    return [main_results_section(study, tables, sections), *sections]
