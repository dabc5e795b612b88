import random

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

from analysis.compute.parallel import Pool
from analysis.models.sarl.deliberation import ELSEWHERE, ZONES
from analysis.models.sarl.parameters import MAX_LOOKS, MODELS
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import run_seeds, schedule_for, simulate, simulate_yoked
from analysis.models.simulation.sweep import MEASURES, grid_of, run_sweep
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.dilemma.match import Match, label_of
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, MOVE_LETTERS
from tests.support import plain_sarl

STUDY = load_protocol("dilemma").settings("dilemma")
SARL = MODELS["sarl"]
ONE_RUN = schedule_for(STUDY, [5])


def first_games(count):
    """Many runs' first game, in which the weights are still equal."""
    return ONE_RUN._replace(
        payoffs=np.tile([70.0, 66, 12, 10], (count, 1, 1)),
        new_partner=np.array([True]),
        draws=np.zeros((count, 1)),
        seeds=np.array(run_seeds(1, count)),
    )


@pytest.fixture(scope="module")
def thousand_runs():
    results = run_sweep(list(MODELS.values()), STUDY, run_seeds(1, 1000), Pool())
    return {name: dict(zip(MEASURES, row, strict=True)) for name, row in zip(MODELS, results, strict=True)}


@pytest.mark.parametrize("name", ["sarl", "sarl-extended"])
def test_the_tuned_figures_hold(thousand_runs, name):
    found = thousand_runs[name]
    assert found["own_looks"] == approx(2.71, abs=0.15)
    assert found["cooperation_highest_index"] - found["cooperation_lowest_index"] >= 0.05
    assert 0 < found["capped_share"] < 0.01


def test_the_extended_model_looks_at_the_opponent_and_makes_fewer_transitions(thousand_runs):
    plain, extended = thousand_runs["sarl"], thousand_runs["sarl-extended"]
    assert (plain["opponent_looks"], extended["opponent_looks"]) == approx((0, 1.14), abs=0.07)
    assert extended["own_transitions"] < 0.6 * plain["own_transitions"]
    assert np.isnan(thousand_runs["2005"]["own_looks"])


@given(
    st.fixed_dictionaries(
        dict.fromkeys(("alpha", "beta", "epsilon", "start_belief"), st.floats(0.01, 0.99))
        | {"k": st.floats(0.001, 0.05), "theta": st.floats(0.55, 0.95), "max_looks": st.integers(1, 30)}
    )
)
def test_given_its_looks_the_kernel_decides_as_the_plain_model_does(values):
    assume(values["start_belief"] != 0.5)
    model = SARL.changed(values)
    played = play(model, ONE_RUN)
    zones, opponent_moves = iter(played.zones.tolist()), iter(played.opponent_moves[0])
    moves, looks = plain_sarl.play_run(
        model.parameters,
        ONE_RUN.payoffs[0],
        lambda _: next(zones),
        lambda _: MOVE_LETTERS[next(opponent_moves)],
    )
    assert moves == [MOVE_LETTERS[move] for move in played.moves[0]]
    assert list(map(len, looks)) == played.look_counts[0].tolist()
    assert (played.look_counts[played.capped] == values["max_looks"]).all()


def test_the_kernel_spreads_its_looks_as_the_plain_model_does():
    model, rng = SARL.changed({"a_bu": 5}), random.Random(1)
    schedule = schedule_for(STUDY, run_seeds(2, 300))
    runs = [plain_sarl.play_at_random(model.parameters, games, rng) for games in schedule.payoffs.tolist()]
    expected = np.bincount([zone for _, looks in runs for game in looks for zone in game])
    found = np.bincount(play(model, schedule).zones)
    assert found / found.sum() == approx(expected / expected.sum(), abs=0.01)


def test_the_options_draw_looks_in_the_stated_proportions():
    options = {"opponent_pull": 0.5, "outside_pull": 0.25, "spatial": 300, "theta": 0.999999, "max_looks": 2}
    first, second = play(SARL.changed(options), first_games(40_000)).zones.reshape(-1, 2).T
    pulls = np.array([100] * 4 + [50] * 4 + [100])
    assert np.bincount(first) / len(first) == approx(pulls / 700, abs=0.006)
    after_ts = pulls + np.array([0, 150, 150, 100, 100, 150, 150, 300, 0])
    assert np.bincount(second[first == 0]) / np.sum(first == 0) == approx(after_ts / 1800, abs=0.015)


def test_the_spatial_term_alone_leads_no_look_to_the_opponents_zones():
    assert set(play(SARL.changed({"spatial": 100}), ONE_RUN).zones) == {0, 1, 2, 3}


def test_the_2005_model_draws_its_move_from_the_logistic():
    # V(C) - V(D) = 100 x 0.5 x (66 + 10 - 70 - 12) = -300
    played = play(MODELS["2005"].changed({"k": 0.005}), first_games(20_000))
    assert np.mean(played.moves == COOPERATE) == approx(1 / (1 + np.exp(1.5)), abs=0.01)


@pytest.mark.parametrize("strategy", ["two-back", "grim", "win-stay-lose-shift"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_meets_the_games_and_replies_that_a_person_would(name, strategy):
    settings = STUDY.model_copy(update={"opponent": STUDY.opponent.model_copy(update={"strategy": strategy})})
    [trials], match = (
        simulate(MODELS[name], settings, [9]).trials,
        Match(load_protocol("dilemma").with_only("dilemma", settings).assign(0, 9)[0]),
    )
    rounds = [match.play(label_of(move, 1)) for move in trials.moves]
    assert [list(played.payoffs) for played in rounds] == trials.payoffs.tolist()
    assert [played.opponent_choice for played in rounds] == [
        MOVE_LETTERS[opponent_move] for opponent_move in trials.opponent_moves
    ]


def test_a_run_depends_on_its_own_seed_alone():
    seeds = run_seeds(3, 60)
    among_others, alone = (
        simulate(SARL, STUDY, seeds).trials[57],
        simulate(SARL, STUDY, seeds[57:58]).trials[0],
    )
    np.testing.assert_equal(among_others, alone)


def test_yoked_runs_meet_the_recorded_replies():
    people = simulate(MODELS["2005"], STUDY, [1, 2])
    for person, run in zip(people.trials, simulate_yoked(SARL, people, 1).trials, strict=True):
        assert (person.opponent_moves == run.opponent_moves).all() and (person.moves != run.moves).any()


@given(
    st.fixed_dictionaries(
        {name: st.sampled_from([0, 1]) for name in ("alpha", "beta", "start_belief")}
        | {
            name: st.sampled_from([0, 1000])
            for name in ("a_td", "opponent_pull", "outside_pull", "spatial", "noise")
        }
        | {name: st.sampled_from([1e-300, 1]) for name in ("k", "epsilon", "start_weight")}
        | {"theta": st.sampled_from([0.5000001, 1 - 1e-15]), "max_looks": st.sampled_from([1, MAX_LOOKS])}
    )
)
def test_no_setting_makes_a_run_hang(values):
    played = play(SARL.changed(values), ONE_RUN)
    assert played.look_counts.max() <= values["max_looks"] and played.look_counts.sum() == len(played.zones)
    assert set(played.moves[0]) <= {0, 1} and set(played.zones) <= set(range(len(ZONES)))
    assert values["outside_pull"] or ELSEWHERE not in played.zones


def test_a_huge_grid_is_refused():
    with pytest.raises(PlaylabError, match="1,000,000 points"):
        grid_of(SARL, dict.fromkeys(("alpha", "beta", "epsilon"), [0.5] * 100))
