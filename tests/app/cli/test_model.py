import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from analysis.models.data.choice_table import read_choices
from analysis.models.fitting import hierarchical, likelihood
from analysis.models.fitting.recovery import CANDIDATES
from analysis.models.report.output import as_text
from analysis.models.sarl.parameters import MODELS
from analysis.models.simulation import engine
from analysis.models.simulation.runs import run_seeds, simulate
from analysis.models.store.read_study import read_groups, report_sections
from analysis.models.warm_up import compile_kernels
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import open_study
from app.cli.commands import model as command
from app.cli.main import main
from experiment_protocols.protocol.loading import load_protocol
from participants_db.store import open_store
from tests.support.awkward_store import shared_store
from tests.support.cluster import loopback_cluster
from tests.support.shared import public_data

DILEMMA = load_protocol("dilemma")


@pytest.fixture
def playlab(capsys):
    def run(*words, status=0):
        try:
            assert main(list(map(str, words))) == status
        except SystemExit as stop:
            assert stop.code == status
        said = capsys.readouterr()
        return " ".join((said.err if status else said.out).split())

    return run


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "lab.db"
    with open_store(path, create=True) as store:
        simulate_cohort(store, SimulationPlan(DILEMMA, 5, 1, gaze_hz=60))
    return path


def groups_in(db, include="model"):
    with open_study(db, include) as study:
        return read_groups(study)


def test_it_offers_every_model():
    assert (tuple(MODELS), tuple(CANDIDATES)) == (command.SIMULATED, command.FITTED)


def test_one_command_gives_the_papers_simulation_and_figures(playlab, tmp_path):
    words = "model", "simulate", "sarl", "--runs", 30, "--seed", 1, "--out", tmp_path / "paper.html"
    said = playlab(*words)
    assert "30 simulated runs of SARL" in said and "F(4, 116)" in said and "MODEL001 to MODEL030" in said
    assert len(list((tmp_path / "paper_figures").glob("*.png"))) == 3
    assert "--overwrite" in playlab(*words, status=1)
    assert len(groups_in(None).runs[0].players) == 30


@pytest.mark.parametrize("name", MODELS)
def test_stored_runs_verify_and_read_back_as_they_were_played(playlab, tmp_path, name):
    (tmp_path / "mine.toml").write_text("[dilemma]\ncounterbalance_labels = true", encoding="utf-8")
    playlab("model", "simulate", name, "--runs", 3, "--seed", 8, "--protocol", tmp_path / "mine.toml")
    assert "replays as stored: 3" in playlab("verify")
    [stored] = groups_in(None).runs
    played = simulate(MODELS[name], DILEMMA.settings("dilemma"), run_seeds(8, 3))
    assert stored.model == played.model
    np.testing.assert_equal([each[1:] for each in stored.players], [each[1:] for each in played.players])


def test_a_second_call_adds_new_runs_and_other_parameters_are_kept_apart(playlab):
    for extra in ((), (), ("--set", "Max-Looks=1", "--set", "epsilon=0,1")):
        playlab("model", "simulate", "--runs", 2, *extra)
    usual, hurried = groups_in(None).runs
    assert len({trials.moves.tobytes() for trials in usual.trials}) == 4
    assert str(hurried.model) == "SARL (epsilon = 0.1, max_looks = 1)"
    assert all(player.capped > 0.3 and player.looks.sum() == approx(1) for player in hurried.players)


def test_exports_hold_a_models_looks_but_no_times(playlab, tmp_path):
    playlab("model", "simulate", "sarl-extended", "--runs", 2)
    playlab("export", "--include", "model", "--out", tmp_path / "out")
    trials, looks = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("dilemma_trials", "aoi_looks")
    )
    assert len(trials) == 200 and trials.rt_ms.isna().all() and looks.dwell_ms.isna().all()
    [runs] = groups_in(None).runs
    assert looks.query("training == 0").fixations.sum() / 80 == approx(
        sum(p.looks.sum() for p in runs.players)
    )
    [exported] = read_choices(tmp_path / "out" / "dilemma_trials.csv")
    assert exported.simulated and exported.noun == "model run"
    np.testing.assert_equal(exported.trials, [trials.without_looks() for trials in runs.trials])


def test_a_fit_finds_the_parameters_of_stored_runs(playlab, tmp_path):
    truth = {"alpha": 0.3, "beta": 0.7, "epsilon": 0.1, "k": 0.02, "noise": 0.3}
    playlab("model", "simulate", "--runs", 10, *(f"--set={name}={value}" for name, value in truth.items()))
    assert "choices and looks" in playlab("model", "fit", "--include", "model", "--out", tmp_path / "fit.csv")
    rows = pd.read_csv(tmp_path / "fit.csv")
    group = rows[rows.level == "group"].set_index("parameter").loc[list(truth)]
    assert group.estimate.tolist() == approx(list(truth.values()), rel=0.3)
    assert ((group.low_95 < pd.Series(truth)) & (pd.Series(truth) < group.high_95)).sum() >= 4
    assert rows.participant.nunique() == 10
    assert group.r_hat.between(0.99, 1.05).all() and (group.effective_draws > 100).all()


def test_one_command_fits_and_compares_on_a_store(playlab, people, tmp_path):
    source = "--db", people, "--include", "simulated"
    said = playlab("model", "compare", *source, "--draws", 200, "--out", tmp_path / "c.html")
    for expected in (
        "F(1, 33)",
        "Looks by zone (simulated gaze)",
        "120 choices",
        "R-hat ESS",
        "Strategy mixture",
        "Fit of SARL (choices and looks)",
    ):
        assert expected in said
    for rival in ("2005 model", "Fixed cooperation rate", "Noisy tit-for-tat", "Logistic regression"):
        assert rival in said
    assert len(list((tmp_path / "c_figures").glob("*.svg"))) == 3
    with open_study(people, "simulated") as study:
        assert " ".join(as_text(report_sections(study)).split()) in said
        looks = (
            study["aoi_looks"].query("training == 0 and aoi == 'Ts'").groupby("participant").fixations.mean()
        )
    [group] = groups_in(people, "simulated").people
    assert [player.looks[0] for player in group.players] == approx(looks.tolist())


def test_the_report_says_what_an_awkward_store_cannot_give():
    with open_study(shared_store(), "pilot,simulated,model") as study:
        said = " ".join(as_text(report_sections(study)).split())
    assert "ANOVA on cooperation could not be computed, because a group has fewer than two" in said
    assert "These are from tracker asl, so only the choices of 1 participant" in said
    assert "gaps between models could not be computed" in said and "nan" not in said.split()


def test_a_code_that_looks_like_a_formula_stays_text(playlab, tmp_path):
    (tmp_path / "t.csv").write_text("id,choice,other_choice,T,R,P,S\n=1+1,C,D,5,3,1,0\n", encoding="utf-8")
    playlab("model", "fit", "2005", "--table", tmp_path / "t.csv", "--out", tmp_path / "fit.csv")
    assert set(pd.read_csv(tmp_path / "fit.csv").participant.dropna()) == {"'=1+1"}
    assert "because nobody has 4 analysed games" in playlab("model", "compare", "--table", tmp_path / "t.csv")


def test_strategy_shares_match_stratest_in_all_six_treatments(playlab):
    table = public_data("dilemma/dal_bo_frechette_2011.csv")
    found = json.loads(playlab("model", "strategies", "--table", table, "--by", "treatment", "--json"))
    expected = json.loads(public_data("dilemma/expected_strategies.json").read_text(encoding="utf-8"))
    assert list(found) == list(expected)
    for treatment, theirs in expected.items():
        assert found[treatment]["shares"] == approx(theirs["shares"], abs=2e-4)
        assert found[treatment]["tremble"] == approx(theirs["tremble"], abs=1e-4)


def test_a_game_column_shows_tit_for_tat(playlab):
    said = playlab("model", "compare", "2005", "--table", public_data("failing/game_column.csv"))
    best_two = r"--- Strategy mixture \(100% tit-for-tat\) 6 [\d.]+ 100.0% Noisy tit-for-tat 2 [\d.]+ 100.0%"
    assert re.search(best_two, said)
    assert said.count("game is read as the supergame") == 1


def test_strategies_of_a_store_are_those_of_its_export(playlab, people, tmp_path):
    source = "--db", people, "--include", "simulated"
    playlab("export", *source, "--out", tmp_path / "out")
    stored = playlab("model", "strategies", *source, "--json")
    assert stored == playlab("model", "strategies", "--table", tmp_path / "out/dilemma_trials.csv", "--json")
    assert json.loads(stored)["simulated participants"]["decisions"] == 5 * 80
    said = playlab("model", "strategies", *source, "--by", "status")
    assert "Strategies: finished" in said and "5 simulated participants" in said
    assert "changes within a supergame" in playlab("model", "strategies", *source, "--by", "ci", status=1)
    assert "no column 'mood'" in playlab("model", "strategies", *source, "--by", "mood", status=1)


def test_the_warm_up_compiles_all_that_the_commands_use(playlab, people, tmp_path):
    kernels = engine._play, likelihood.trial_likelihoods, hierarchical._sample_group
    compile_kernels()
    assert all(kernel.signatures for kernel in kernels)
    (tmp_path / "t.csv").write_text("id,choice,other_choice,T,R,P,S\n1,C,D,5,3,1,0\n", encoding="utf-8")
    playlab("model", "fit", "2005", "--table", tmp_path / "t.csv")
    playlab("model", "fit", "2005", "--db", people, "--include", "simulated", "--draws", 200)
    playlab("model", "sweep", "--runs", 2)
    assert [len(kernel.signatures) for kernel in kernels] == [1, 1, 1]


def test_recovery_names_what_it_cannot_identify(playlab):
    said = playlab("model", "recover", "2005", "--participants", 20)
    assert "20 simulated players" in said and "% yes" in said and "% no" in said


def test_a_cluster_gives_the_same_sweep_and_fit_as_local_cores(playlab, people, tmp_path):
    jobs = [
        ("sweep", "--vary", "epsilon=0.1,0.3", "--runs", 120),
        ("fit", "--db", people, "--include", "simulated", "--draws", 200),
    ]
    with loopback_cluster(workers=2) as cluster:
        for job in jobs:
            results = set()
            for place in (("--cores", 1), ("--cores", 2), ("--scheduler", cluster.scheduler_address)):
                playlab("model", *job, *place, "--out", tmp_path / "out.csv", "--overwrite")
                results.add((tmp_path / "out.csv").read_bytes())
            assert len(results) == 1
        with cluster.get_client() as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and min(done.values()) > 0


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("simulate --set theta=2", 1, "theta cannot be 2"),
        ("simulate --set k=inf", 2, "not a name, = and a number"),
        ("simulate --set k=1 --set k=2", 1, "given twice"),
        ("simulate --runs 0", 2, "from 1 to 10,000"),
        ("simulate --protocol platformer", 1, "has no dilemma"),
        ("simulate --out page.pdf", 1, "name for an HTML file"),
        ("sweep --vary alpha=0.5,5", 1, "alpha cannot be 5"),
        ("fit --out fit.xlsx", 1, "not a valid name for a CSV file"),
        ("fit", 1, "There is no store"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(playlab, tmp_path, words, status, message):
    assert message in playlab("model", *words.split(), status=status)
    assert not (tmp_path / "default").exists()


def test_a_store_without_real_people_names_the_remedy(playlab, people):
    assert "Add --include simulated" in playlab("model", "fit", "--db", people, status=1)
