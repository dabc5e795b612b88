"""Sentences that the tasks' methods share."""

from collections.abc import Iterable

from analysis.gaze.fixations import METHOD
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort
from analysis.statistics import apa
from analysis.study import Study
from analysis.tables.session_data import SessionData

MOST_DIFFERENCES_SHOWN = 8
_EYES = {"left": "the left eye", "right": "the right eye", "both": "both eyes, which were averaged"}
_NO_EYE = ("mouse", "simulated")


def apparatus_sentences(study: Study, cohort: Cohort) -> str:
    """The display, the tracker and the fixation algorithm, from what was recorded and not what was set."""
    sessions = [study.data(code) for code in cohort.codes]
    tracked = [data for data in sessions if cohort.block.settings.eye_tracking and data.tracked]
    parts = _refresh_rate(sessions), _tracker(tracked, cohort), METHOD if tracked else ""
    return " ".join(filter(None, parts))


def _refresh_rate(sessions: list[SessionData]) -> str:
    rates = [round(data.refresh_hz) for data in sessions if data.refresh_hz]
    if not rates:
        return (
            "" if sessions[0].session.kind == "simulated" else "The display's refresh rate was not measured."
        )
    unknown = len(sessions) - len(rates)
    but = f", except in {apa.count(unknown, 'session')} where it was not measured" if unknown else ""
    return f"The display refreshed at {' or '.join(map(str, sorted(set(rates))))} Hz{but}."


def _tracker(tracked: list[SessionData], cohort: Cohort) -> str:
    recorded, sources, calibrated = [], [], 0
    for data in tracked:
        decisions = (event.data for event in data.record.named("calibration_decision"))
        accepted = {each["attempt"] for each in decisions if each["decision"] == "accept"}
        if accepted and data.tracked and data.tracked.source not in _NO_EYE:
            recorded.append(data)
            sources.append(data.tracked.source)
            attempts = (event.data for event in data.record.named("calibration"))
            calibrated += all(each["passed"] for each in attempts if each["attempt"] in accepted)
    if not recorded:
        return ""
    settings, everyone = cohort.protocol.tracking, len(recorded) == len(cohort.codes)
    who = "" if everyone else f" for {len(recorded)} of the {len(cohort.codes)}"
    passed = "all of them" if calibrated == len(recorded) else f"{calibrated} of them"
    drift_checked = any(data.block(cohort.block_name).record.named("drift_check") for data in recorded)
    eyes = each_once(_EYES.get(data.tracker_facts.get("eyes", ""), "") for data in recorded)
    sentences = {
        f"Gaze was recorded through {' or '.join(each_once(sources))}{who}.": True,
        f"The tracker followed {' or '.join(eye or 'an eye that it did not name' for eye in eyes)}.": any(
            eyes
        ),
        f"For {passed}, the accepted calibrations had a mean error of up to "
        f"{settings.accuracy_threshold_deg:g}°.": True,
        f"Drift was checked every {settings.drift_check_every} trials.": drift_checked
        and settings.drift_check_every,
    }
    return " ".join(
        [*(sentence for sentence, holds in sentences.items() if holds), pupil_unit_sentence(recorded)]
    ).strip()


def pupil_unit_sentence(sessions: Iterable[SessionData]) -> str:
    units = each_once(filter(None, (data.tracker_facts.get("pupil_unit") for data in sessions)))
    return f"The unit of pupil size was “{'” or “'.join(units)}”." if units else ""


def exclusion_sentences(study: Study, cohort: Cohort) -> str:
    """The rules that were declared for its block, and the trials that they took from its participants."""
    rules = [each.exclusion for each in cohort.protocols]
    declared = each_once(rule_in_words(*limit) for each in rules for limit in each.limits.items())
    if not declared:
        return ""
    blocks = [study.data(code).block(cohort.block_name) for code in cohort.codes]
    trials = sum(int((~block.trials["training"]).sum()) for block in blocks)
    lost = trials - sum(int(block.analysed.sum()) for block in blocks)
    judged = any(each.cover(cohort.block_name, cohort.block.task) for each in rules)
    return " ".join(
        [
            f"The protocol excluded {apa.listing(declared)}{'' if judged else ', in other blocks only'}.",
            *[f"The remaining participants lost {lost:,} of their {trials:,} trials here."]
            * bool(judged and trials),
        ]
    )


def rule_in_words(rule: str, limit: float) -> str:
    return {
        "experimenter": "sessions that the experimenter excluded",
        "max_wrong_answers": f"participants with over {limit:g} wrong comprehension answers",
        "max_calibration_error_deg": f"trials after a calibration error of over {limit:g}°",
        "min_valid_gaze": f"trials with under {100 * limit:g}% valid gaze",
        "min_rt_ms": f"responses faster than {limit:,g} ms",
        "max_rt_ms": f"responses slower than {limit:,g} ms",
        "max_excluded_share": f"participants who lost over {100 * limit:g}% of their trials",
    }[rule]


def unit_notice(section: Section, cohort: Cohort) -> None:
    """Says what counts as independent, where that is not the participant."""
    if (groups := len(set(cohort.groups.values()))) == 1:
        section.notice(
            "Everyone here played in one group. Its members influence each other, so the group is the "
            "independent unit, and tests need at least two."
        )
    elif groups:
        section.paragraph(
            f"Members of a group influence each other, so the {groups} groups are the independent units.",
            "Tests, descriptives and error bars take each group's mean of its members.",
        )


def pooling_notice(section: Section, cohort: Cohort) -> None:
    if factors := cohort.factors:
        section.notice(
            f"This section covers all levels of {apa.listing(list(factors))}, and its method describes the "
            f"condition {cohort.protocol.condition_name}. The section on conditions says "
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
