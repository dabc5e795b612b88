import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from analysis.models.fitting.strategies import STRATEGIES, deviations, estimate_strategies
from analysis.models.report.strategies import cautions
from analysis.statistics import NotComputable


def two_round_punishment(history):
    while history:
        history = history[1:] if history[0] == "CC" else history[3:] if len(history) >= 3 else None
    return "D" if history is None else "C"


# The strategies in other words than the product's. A history holds the rounds so far, own move first.
RULES = {
    "ALLD": lambda history: "D",
    "ALLC": lambda history: "C",
    "GRIM": lambda history: "D" if "D" in "".join(history) else "C",
    "TFT": lambda history: history[-1][1] if history else "C",
    "WSLS": lambda history: "D" if history and history[-1] in ("CD", "DC") else "C",
    "T2": two_round_punishment,
}


def simulated(names, tremble, seed, supergames=6, rounds=4):
    """A participant for each name, against an opponent who cooperates at random."""
    rng, rows = np.random.default_rng(seed), []
    for participant, name in enumerate(names):
        for supergame in range(supergames):
            history = []
            for period in range(rounds):
                move = "CD"[(RULES[name](history) == "D") ^ (rng.random() < tremble)]
                history.append(move + "CD"[rng.random() < 0.35])
                rows.append((participant, supergame, period, *history[-1]))
    return pd.DataFrame(rows, columns=["participant", "supergame", "period", "choice", "opponent_choice"])


@given(st.lists(st.lists(st.sampled_from(["CC", "CD", "DC", "DD"]), min_size=1), min_size=1, max_size=3))
def test_each_strategy_follows_its_rule_and_starts_afresh(supergames):
    rounds = [(game[:period], game[period]) for game in supergames for period in range(len(game))]
    moves, others = np.array([[letter == "D" for letter in played] for _, played in rounds], np.int8).T
    found = deviations(moves, others, np.array([not history for history, _ in rounds]))
    assert found.tolist() == [[RULES[name](past) != now[0] for name in STRATEGIES] for past, now in rounds]


def test_planted_shares_are_found_and_no_others():
    planted = {"ALLD": 0.5, "GRIM": 0.2, "TFT": 0.3}
    found = estimate_strategies(simulated(["ALLD"] * 50 + ["GRIM"] * 20 + ["TFT"] * 30, 0.1, 1), 300)
    assert found.shares == approx(dict.fromkeys(STRATEGIES, 0) | planted, abs=0.03)
    assert found.tremble_ci95[0] < 0.1 < found.tremble_ci95[1] and not cautions(found, "participant")
    for name, (low, high) in found.shares_ci95.items():
        assert 0 < low < planted[name] < high if name in planted else low == 0 and high < 0.06
    # ALLD is never mistaken for another, so its interval is a proportion's.
    assert found.shares_ci95["ALLD"] == approx((0.402, 0.598), abs=0.025)


def test_random_play_is_not_taken_for_strategies():
    found = estimate_strategies(simulated(["ALLC"] * 40, 0.5, 2), 0)
    assert found.tremble > 0.42 and "Do not interpret" in cautions(found, "participant")[0]


def test_strategies_that_the_data_cannot_tell_apart_get_no_false_precision():
    found = estimate_strategies(simulated(["ALLD", "TFT"] * 20, 0.05, 3, rounds=1), 200)
    assert found.indistinguishable == [["ALLC", "GRIM", "TFT", "WSLS", "T2"]]
    assert found.shares_ci95["TFT"] == approx((0, 0.65), abs=0.04)
    assert "cannot tell ALLC" in cautions(found, "participant")[0]


def test_the_likelihood_by_hand_with_training_rounds_that_only_set_the_history():
    rows = {"participant": ["A"] * 6, "choice": list("CDDCCD"), "opponent_choice": list("DCCDCC")}
    # T2 plays C, D, D, C, D, D, which is wrong in the fifth round alone. Every other strategy errs more.
    found = estimate_strategies(rows | {"training": [1, 0, 0, 0, 0, 0]})
    assert (found.decisions, found.tremble, found.shares_ci95) == (5, approx(0.2), None) and found.shares[
        "T2"
    ] == 1
    assert found.log_likelihood == approx(np.log(0.2 * 0.8**4))


def test_the_order_of_the_rows_does_not_matter():
    rows = simulated(list(STRATEGIES), 0.1, 4)
    assert estimate_strategies(rows.sample(frac=1, random_state=1), 20) == estimate_strategies(rows, 20)


def test_the_longest_games_do_not_underflow():
    found = estimate_strategies(simulated(["ALLD", "TFT"], 0.3, 5, supergames=100, rounds=20), 20)
    assert (found.shares["ALLD"], found.shares["TFT"], found.tremble) == approx((0.5, 0.5, 0.3), abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:0], "no decision"),
        (lambda rows: rows.assign(training=1), "outside training"),
        (lambda rows: rows.assign(choice=1), "neither C nor D"),
        (lambda rows: rows.drop(columns="supergame"), "same period twice"),
        (lambda rows: rows.drop(columns="choice"), "no column choice"),
    ],
)
def test_it_says_why_the_rows_cannot_give_shares(change, message):
    with pytest.raises(NotComputable, match=message):
        estimate_strategies(change(simulated(["TFT"], 0, 1)))
