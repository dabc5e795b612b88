"""The note that opens an export meant for strangers."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from analysis.gaze.fixations import DETECTOR
from analysis.study import Study
from analysis.tables.excluded_rows import count_by_rule
from analysis.tables.participants import KINDS
from participants_db.sessions import Session


def exclusion_counts(study: Study) -> list[str]:
    """A line for each of the protocols' rules, on what it excludes."""
    if not any(protocol.exclusion.limits for protocol in study.scope.protocols):
        return []
    totals = count_by_rule(study["exclusions"].query("exclusion_rule != 'experimenter'"))
    lines = [
        f"  {rule} = {limit:g}: {trials:,} of the trials"
        + f", and {sessions:,} of the sessions" * bool(sessions)
        for rule, limit, sessions, trials in totals
    ]
    return ["The protocol's rules mark these rows with excluded = 1:", *lines] if lines else []


def readme(sessions: Sequence[Session], about: str) -> str:
    tasks = {block.task: block.rules.description for session in sessions for block in session.blocks}
    kinds = Counter(session.kind for session in sessions)
    return "\n".join(
        [
            f"Data recorded with Playlab {version('playlab')}",
            "\nTasks:",
            *(f"- {task}: {description}" for task, description in tasks.items()),
            "\nSessions, by kind:",
            *(f"- {kind} ({KINDS[kind].lower()}): {count}" for kind, count in kinds.items()),
            "\nPixels count from the screen's top left, and flags are 0 or 1.",
            f"Fixations were found by {DETECTOR}, which the codebook describes.",
            "Rows that the protocol's rules exclude are kept, with excluded = 1. The table",
            "exclusions counts them.",
            f"\n{about}",
        ]
    )
