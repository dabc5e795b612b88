"""What the report rests on, and what it leaves out."""

from collections import Counter

from analysis.report.blocks import Section
from analysis.report.cohorts import STATUS_NAMES, Cohort, analysed, cohorts
from analysis.statistics import apa
from analysis.study import Study
from analysis.tables.participants import KINDS
from analysis.task import analyses_for
from experiment_protocols.protocol.fingerprints import fingerprint

KIND_NAMES = {"participant": "Participants", "pilot": "Pilots", "simulated": "Simulated", "model": "Models"}
LONGEST_SETTING = 60


def overview_section(study: Study, pool: bool) -> Section:
    section = Section("Overview")
    counts = Counter((session.status, str(session.kind)) for session in study.sessions)
    kinds = [kind for kind in KINDS if any(kind == found for _, found in counts)]
    people, analyses = analysed(study.included), analyses_for(study.scope.protocols)
    section.paragraph(
        f"The report covers {apa.count(len(study.sessions), 'session')}.",
        "Each kind of record is analysed on its own." if len(kinds) > 1 else "",
        "It leaves out training trials, excluded trials, and anyone who was excluded, did not consent or "
        "never began.",
        "Anyone who stopped early counts with what they completed; Data quality names them all.",
        "Tests are two-tailed at α = .05, and are not adjusted for their number unless a table says so.",
        "An effect size that cannot be negative has a 90% interval, which matches that α; others have 95%.",
    )
    rows = [
        [name, *(counts[status, kind] for kind in kinds)]
        for status, name in STATUS_NAMES.items()
        if any(counts[status, kind] for kind in kinds)
    ]
    by_rule = Counter(str(s.kind) for s in analysed(study.sessions)) - Counter(str(s.kind) for s in people)
    if by_rule:
        rows.append(["Of these, excluded by a rule", *(by_rule.get(kind, 0) for kind in kinds)])
    in_analyses = Counter(str(session.kind) for session in people)
    rows.append(["Analysed", *(apa.ABSENT if kind == "model" else in_analyses[kind] for kind in kinds)])
    section.table("Sessions by kind and status", ["Status", *(KIND_NAMES[kind] for kind in kinds)], rows)
    for task in analyses:
        found = cohorts(study.included, task, pool, whole=True)
        if not found and any(fingerprint(protocol, task) for protocol in study.scope.protocols):
            section.notice(
                f"There are no results on participants in the {task}, because none analysed here played it."
            )
        _settings_apart(section, task, [cohort for cohort in found if cohort.own_settings])
    return section


def _settings_apart(section: Section, task: str, apart: list[Cohort]) -> None:
    if not apart:
        return
    section.notice(
        f"The {task} was run under different settings, names or wording. Each "
        f"has its own section, and none are "
        "pooled. To pool those with the same settings, add `--pool`."
    )
    rows = [
        [
            cohort.label if place == 0 else "",
            key,
            shown_value(value),
            len(cohort.sessions) if place == 0 else "",
        ]
        for cohort in apart
        for place, (key, value) in enumerate(cohort.own_settings.items())
    ]
    section.table(
        f"Where the {task}'s settings differ", ["Section", "Setting", "Value", "n"], rows, label_columns=3
    )


def shown_value(value: object) -> str:
    if isinstance(value, list):
        joined = ", ".join(map(str, value)) or "none"
        return joined if len(joined) <= LONGEST_SETTING else f"Its own {len(value)} rows"
    if isinstance(value, bool):
        return str(value).lower()
    return apa.ABSENT if value is None else str(value)[:LONGEST_SETTING]
