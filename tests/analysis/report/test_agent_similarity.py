import runpy
import sys

import numpy as np
import pytest

from analysis.report.blocks import Notice, ResultTable
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.headless import headless_session
from analysis.study import Study
from analysis.tasks.platformer import agent_similarity
from analysis.tasks.platformer.agent_similarity import GameSummaries, report_sections, similarity
from app.cli.main import main
from experiment_protocols.tasks.platformer.scripted import log_of_buttons, play_scripted
from participants_db.enrolment.enrol import Enrolment
from participants_db.store import open_store
from tests.support.agents import tiny_protocol


def plays(measures, shares):
    return GameSummaries(np.ones(len(measures), bool), np.array(measures, float), np.sqrt(shares))


def test_similarity_by_hand():
    people = plays([[40, 0, 700], [50, 1, 800], [60, 2, 900]], [[1, 0, 0], [0.36, 0.64, 0], [0, 1, 0]])
    overlap, within = similarity(people, people)
    assert overlap == pytest.approx([(0.6 + 0) / 2, (0.6 + 0.8) / 2, (0 + 0.8) / 2])
    assert not within.any()  # the middle one has the greatest overlap
    agents = plays([[45, 1, 750], [39, 1, 750], [45, 1, 750]], [[1, 0, 0], [1, 0, 0], [0, 0, 1]])
    overlap, within = similarity(agents, people)
    assert overlap == pytest.approx([1.6 / 3, 1.6 / 3, 0])
    assert within.tolist() == [True, False, False]


@pytest.fixture
def store(tmp_path):
    """Simulated people, an agent that plays as they do, one that stands still, and one with more time."""
    protocol, rng = tiny_protocol(tmp_path), np.random.default_rng(1)
    with open_store(tmp_path / "lab.db", create=True) as store:
        simulate_cohort(store, SimulationPlan(protocol, 16, 1))
        for name, limit in [("mimic", 30)] * 8 + [("statue", 30), ("unhurried", 60)]:
            settings = protocol.settings("platformer").model_copy(
                update={"play": ("OG",), "time_limit_s": limit}
            )
            game = settings.level, settings.versions["OG"], limit
            still = log_of_buttons(*game, np.zeros(60 * limit), rng)
            options = {"agent": name, "fingerprint": 1, "demonstrations": None}
            own = protocol.with_only("platformer", settings)
            with headless_session(store, Enrolment(own, "model", options=options)) as recorder:
                recorder.block = "platformer"
                recorder.game_started(0, "OG")
                recorder.game_progress(1, still if name == "statue" else play_scripted(*game, 0.5, 0.5, rng))
        yield store


def test_agents_are_compared_only_with_people_who_played_the_same_game(store):
    compared, alone = report_sections(Study(store, ["model", "simulated"]))
    assert compared.simulated
    [rows] = [block.rows for block in compared.blocks if isinstance(block, ResultTable)]
    people, mimic, statue = rows
    assert people[:2] == ["Simulated participants", "16"]
    assert statue[:6] == ["statue", "1", "0", "30.0", "0.0", "1"]
    assert float(mimic[6]) == pytest.approx(float(people[6]), abs=0.05)
    assert float(statue[6]) < float(people[6]) - 0.2
    assert int(mimic[7]) >= 50 > int(statue[7])
    assert "compared with nobody" in next(block.text for block in alone.blocks if isinstance(block, Notice))
    assert report_sections(Study(store, ["simulated"])) == []


def test_the_report_has_the_comparison_without_the_extra(store, tmp_path, monkeypatch):
    def loaded():
        return [name for name in sys.modules if name.startswith(("gymnasium", "analysis.agents"))]

    # The import rules keep JAX inside analysis.agents.
    for name in loaded():
        monkeypatch.delitem(sys.modules, name)
    runpy.run_path(agent_similarity.__file__)
    words = ["report", "--db", store.path, "--include", "model,simulated", "--out", tmp_path / "r.html"]
    assert main(list(map(str, words))) == 0
    assert "Agents and people in OG" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert not loaded()
