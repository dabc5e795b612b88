"""The note that opens an export meant for strangers."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

from analysis.tables.participants import KINDS
from participants_db.sessions import Session

TASKS = {
    "dilemma": "An iterated Prisoner's Dilemma against the computer, with new payoffs in every game",
    "platformer": "Versions of a platform game, played without being told their controls or goal",
}


def readme(sessions: Sequence[Session], about: str) -> str:
    tasks = dict.fromkeys(task for session in sessions for task in session.protocol.tasks)
    kinds = Counter(session.kind for session in sessions)
    return "\n".join(
        [
            f"Data recorded with Playlab {version('playlab')}",
            "\nTasks:",
            *(f"- {task}: {TASKS[task]}" for task in tasks),
            "\nSessions, by kind:",
            *(f"- {kind} ({KINDS[kind].lower()}): {count}" for kind, count in kinds.items()),
            "\nUnfinished and excluded sessions are included: see the column status. Pixels count",
            "from the screen's top left, and flags are 0 or 1.",
            f"\n{about}",
        ]
    )
