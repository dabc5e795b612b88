"""The models read a store and its export alike, whatever the design."""

import numpy as np
import pandas as pd
import pytest

from analysis.export.formats import export_study
from analysis.models.data import choice_table
from analysis.models.fitting.strategies import estimate_strategies
from analysis.models.store.read_decisions import read_decisions
from analysis.models.store.read_study import read_groups
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import Study
from participants_db.store import open_store
from tests.support.protocols import design_with

BLOCKS = {
    "people": {"supergames": 4, "continuation": 0.7, "opponent": {"strategy": "human"}, "deadline_s": 2.6},
    "program": {"deadline_s": 2.6, "on_timeout": "repeat"},
    "blind": {"feedback": False},
    "hunt": {"any_game": True, "games": [[30, 50, 20, -5]] * 3},
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("designs")
    design = design_with(
        None,
        tasks=list(BLOCKS),
        questionnaire=[],
        dilemma={"games_per_index": 2, "training_games": 0},
        blocks={name: {"task": "dilemma"} | settings for name, settings in BLOCKS.items()},
        factors={"other": {"machine": {}, "person": {"texts": {"computer": "The other person"}}}},
        exclusion={"min_rt_ms": 1300, "max_wrong_answers": 3},
    )
    with open_store(folder / "lab.db", create=True) as store:
        simulate_cohort(store, SimulationPlan(design, 16, seed=1, seats=4))
        export_study(study := Study(store, "simulated"), folder / "out")
        assert len(study.included) < 16
        yield study, folder / "out" / "dilemma_trials.csv"


def test_fits_get_the_same_games_from_the_store_and_from_its_export(sources):
    study, table = sources
    stored, exported = read_groups(study), choice_table.read_choices(table)
    rounds = study["dilemma_trials"].query("block in ['people', 'program'] and excluded == 0")
    assert (
        rounds.default_choice.notna().any() and (rounds.choice.isna() & rounds.opponent_choice.notna()).any()
    )
    assert len(stored.people) == len(exported) == 4

    def games(groups):
        return {
            (block, condition, player.code): [column.tolist() for column in player.trials[:5]]
            for group in groups
            for block in BLOCKS
            for condition in ("machine", "person")
            if f"block {block}" in group.label and f"other = {condition}" in group.label
            for player in group.players
        }

    assert games(stored.people) == games(exported) != {}
    scored = sum(trials.scored.sum() for group in exported for trials in group.trials)
    assert scored == len(rounds.dropna(subset=["choice", "opponent_choice"]))
    for reason in ("hidden", "Prisoner's Dilemma"):
        assert reason in " ".join(stored.left_out) and reason in " ".join(exported[0].notices)


@pytest.mark.parametrize("by", [None, "other"])
def test_strategies_get_the_same_rounds_from_the_store_and_from_its_export(sources, by):
    study, table = sources
    columns = ["participant", "group", "supergame", "choice", "opponent_choice", "training"]
    stored, exported = (
        {
            group.label: sorted(group.rows[columns].fillna({"supergame": 0}).to_numpy().tolist())
            for group in groups
        }
        for groups in (read_decisions(study, by), choice_table.read_decisions(table, by))
    )
    assert stored == exported and len(stored) == 4


def test_the_bootstrap_resamples_whole_groups():
    people = np.arange(60)
    rows = pd.DataFrame(
        {"participant": people, "choice": np.where(people < 20, "C", "D"), "opponent_choice": "C"}
    )
    alone, together = (estimate_strategies(each, 400) for each in (rows, rows.assign(group=people // 20)))
    assert alone.shares == together.shares
    assert alone.shares_ci95["ALLD"][0] > 0.5 and together.shares_ci95["ALLD"] == pytest.approx(
        (0, 1), abs=0.01
    )
