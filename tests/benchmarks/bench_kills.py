"""Real sessions, killed at 200 random moments. After each kill the store opens, verifies and resumes."""

import tempfile
from pathlib import Path

from tests.support.display import x_display
from tests.support.killing import kill_repeatedly

KILLS = 200


def measure():
    costs = []
    with x_display() as display:
        for task in ("dilemma", "platformer"):
            with tempfile.TemporaryDirectory() as folder:
                costs += kill_repeatedly(display, Path(folder), task, KILLS // 2, seed=1)
    decisions, keys_ms, gaze_ms = zip(*costs, strict=True)
    return [
        ("Kills after which the session verified and resumed", f"{len(costs)} of {KILLS}", "all"),
        ("Decisions shown as made but lost", str(sum(decisions)), "0"),
        ("Most keys lost in one kill", f"{max(keys_ms):.0f} ms", "at most 250 ms"),
        ("Most gaze lost in one kill", f"{max(gaze_ms):.0f} ms", "at most 250 ms"),
    ]
