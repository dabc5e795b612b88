"""A quick, seeded share of the `kills` benchmark, which also measures how much of keys and gaze is lost."""

import pytest

from tests.support.display import x_display
from tests.support.killing import kill_repeatedly
from tests.support.lab_session import LabSession


@pytest.mark.parametrize("task", ["dilemma", "platformer"])
def test_a_killed_session_keeps_every_decision_and_resumes_and_verifies(tmp_path, task):
    with x_display() as display:
        costs = list(kill_repeatedly(display, tmp_path, task, kills=4, seed=2))
        record = LabSession(display, tmp_path / "lab.db", "X").record()
    assert [cost.decisions for cost in costs] == [0] * 4
    assert len(record.named("sitting")) >= 3
    assert record.trials or record.games[0].interruptions >= 2
