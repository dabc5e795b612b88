"""The report's first screen: each section's findings, a line each."""

from collections.abc import Sequence

from analysis.report.blocks import MainResult, MainResults, Section
from analysis.report.cohorts import Tables
from analysis.study import Study
from analysis.task import analyses_for

MOST_LINES = 26  # with the sections' titles; so many fit a window that is 800 pixels high
_LINES_A_NOTICE = 2


def main_results_section(study: Study, tables: Tables, sections: Sequence[Section]) -> Section:
    """`sections` are those that follow it."""
    section = Section("Main results")
    if any(session.kind == "simulated" for session in study.sessions):
        section.notice("This report holds simulated data, made by scripts. It says nothing about people.")
    for analysis in analyses_for(study.scope.protocols).values():
        for warning in analysis.warnings(tables):
            section.notice(warning)
    found = {place: each.findings for place, each in enumerate(sections, 1) if each.findings}
    shown = _fitting(found, MOST_LINES - _LINES_A_NOTICE * len(section.blocks))
    if not shown:
        section.paragraph("There are no results on participants yet. The sections below say why.")
        return section
    section.blocks.append(MainResults(shown))
    if more := sum(map(len, found.values())) - sum(map(len, shown.values())):
        section.paragraph(f"The sections below have {more} more, and the details.")
    return section


def _fitting(found: dict[int, list[MainResult]], lines: int) -> dict[int, list[MainResult]]:
    """Takes the sections' findings in turns, the minor ones last. What a test found plays no part."""
    ranked = sorted(
        (finding.minor, sum(each.minor == finding.minor for each in findings[:number]), place, number)
        for place, findings in found.items()
        for number, finding in enumerate(findings)
    )
    taken: dict[int, list[int]] = {}
    for *_, place, number in ranked:
        if (needed := 1 + (place not in taken)) <= lines:
            taken.setdefault(place, []).append(number)
            lines -= needed
    return {place: [found[place][number] for number in sorted(taken[place])] for place in sorted(taken)}
