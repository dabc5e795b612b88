"""Sentences that the tasks' methods paragraphs share."""

from collections.abc import Iterable

from analysis.gaze.tracking import SHORTEST_FIXATION_MS
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.statistics import apa
from analysis.study import Study

MOST_DIFFERENCES_SHOWN = 8
_NO_EYE = ("mouse", "simulated")


def tracking_sentences(study: Study, cohort: Cohort) -> str:
    """From what was recorded, whatever the stations were set to."""
    sources, calibrated, drift_checked = [], 0, 0
    for code in cohort.codes if cohort.block.settings.eye_tracking else ():
        data = study.data(code)
        decisions = [event.data["decision"] for event in data.record.named("calibration_decision")]
        if "accept" in decisions and data.tracked and data.tracked.source not in _NO_EYE:
            sources.append(data.tracked.source)
            accepted = {
                e.data["attempt"]
                for e in data.record.named("calibration_decision")
                if e.data["decision"] == "accept"
            }
            calibrated += all(
                e.data["passed"] for e in data.record.named("calibration") if e.data["attempt"] in accepted
            )
            drift_checked += bool(data.block(cohort.block.name).record.named("drift_check"))
        data.forget_gaze()
    if not sources:
        return ""
    settings, everyone = cohort.protocol.tracking, len(sources) == len(cohort.codes)
    who = "" if everyone else f" for {len(sources)} of the {len(cohort.codes)}"
    passed = "all of them" if calibrated == len(sources) else f"{calibrated} of them"
    drift = (
        f" Drift was checked every {settings.drift_check_every} trials."
        if drift_checked and settings.drift_check_every
        else ""
    )
    return (
        f"Gaze was recorded through {' or '.join(each_once(sources))}{who}. For "
        f"{passed}, the accepted calibrations "
        f"had a mean error of up to {settings.accuracy_threshold_deg:g}°.{drift} "
        f"Fixations lasted at least {SHORTEST_FIXATION_MS:g} ms."
    )


def pooling_notice(section: Section, cohort: Cohort) -> None:
    if factors := cohort.factors:
        section.notice(
            f"This section covers all levels of {apa.listing(list(factors))}, and its method describes the "
            f"condition {cohort.protocol.condition_name}. The section Conditions says "
            f"how they differ, and compares them."
        )
    if differences := cohort.pooled_differences():
        more = len(differences) - MOST_DIFFERENCES_SHOWN
        named = apa.listing(differences[:MOST_DIFFERENCES_SHOWN] + ([f"{more} more"] if more > 0 else []))
        section.notice(
            f"These sessions are pooled because the task's settings are the same, but "
            f"their protocols differ in {named}."
        )


def each_once(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))
