"""From a study to the report's page and figure files."""

from pathlib import Path

from analysis.compute.progress import progress
from analysis.report.blocks import Section
from analysis.report.cohorts import cohorts
from analysis.report.dilemma import dilemma_section
from analysis.report.overview import overview_section
from analysis.report.page import Written, check_destination, write_page
from analysis.report.people import people_section
from analysis.report.platformer import platformer_section
from analysis.report.quality import quality_section
from analysis.study import Study

TABLES = (
    *("participants", "questionnaire", "comprehension", "calibrations", "drift_checks", "timing", "events"),
    *("dilemma_trials", "aois", "aoi_looks", "transitions", "trial_gaze", "fixations", "platformer_games"),
)
PARTS = {"questionnaire": people_section, "dilemma": dilemma_section, "platformer": platformer_section}


def write_report(study: Study, page: Path, overwrite: bool = False) -> Written:
    """Writes NAME.html and, beside it, each figure as SVG and PNG in the folder NAME_figures."""
    check_destination(page, overwrite)
    study.require_sessions()
    return write_page(page, "Playlab report", report_sections(study), overwrite)


def report_sections(study: Study) -> list[Section]:
    tables = study.tables(*TABLES)
    work = [(build, cohort) for part, build in PARTS.items() for cohort in cohorts(study.sessions, part)]
    return [
        overview_section(study, tables),
        *(build(study, tables, cohort) for build, cohort in progress(work, "Analysing")),
        *_model_sections(study),
        quality_section(study, tables),
    ]


def _model_sections(study: Study) -> list[Section]:
    """Imported only when there are such records, which most reports lack."""
    tasks = {task for session in study.sessions if session.kind == "model" for task in session.protocol.tasks}
    sections = []
    if "dilemma" in tasks:
        from analysis.models.store import read_study as models

        sections += models.report_sections(study)
    if "platformer" in tasks:
        from analysis.report import agent_similarity as likeness

        sections += likeness.report_sections(study)
    return sections
