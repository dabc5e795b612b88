"""The note that opens an export meant for strangers."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from analysis.tables.participants import KINDS
from participants_db.sessions import Session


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
            f"\n{about}",
        ]
    )
