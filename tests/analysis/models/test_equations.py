"""Each equation against a calculation by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from analysis.models.sarl import equations as eq
from analysis.models.sarl.deliberation import ZONES
from analysis.models.sarl.equations import P, R, S, T
from analysis.models.sarl.parameters import MODELS, Parameters
from analysis.models.simulation.engine import proximity
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, Payoffs

PAPER = Parameters(epsilon=0.2)
WEIGHTS, PAYOFFS, BELIEF = np.array([50.0, 40, 30, 20]), np.array([70.0, 66, 12, 10]), 0.6


@pytest.mark.parametrize("move", [COOPERATE, DEFECT])
@pytest.mark.parametrize("opponent_move", [COOPERATE, DEFECT])
def test_an_outcome_names_the_payoff_that_the_rules_pay(move, opponent_move):
    assert PAYOFFS[eq.outcome_of(move, opponent_move)] == Payoffs(*PAYOFFS).points(move, opponent_move)


def test_equations_1_and_2():
    # V(C) = 40 x 66 x 0.6 + 20 x 10 x 0.4 = 1664, and V(D) = 50 x 70 x 0.6 + 30 x 12 x 0.4 = 2244
    assert [eq.zone_value(zone, WEIGHTS, PAYOFFS, BELIEF) for zone in (R, S, T, P)] == approx(
        [1584, 80, 2100, 144]
    )
    assert eq.gap_2005(WEIGHTS, PAYOFFS, BELIEF) == approx(1664 - 2244)


def test_equation_3_changes_only_the_outcome_that_occurred():
    weights, changes = WEIGHTS.copy(), np.array([1.0, 2, 3, 4])
    eq.learn_weight(Parameters(alpha=0.25), weights, changes, P, 12)
    assert weights.tolist() == [50, 40, 25.5, 20]  # 0.75 x 30 + 0.25 x 12
    assert changes.tolist() == [1, 2, 4.5, 4]


def test_equation_4():
    assert eq.learn_belief(PAPER, 0.5, COOPERATE) == approx(0.7)
    assert eq.learn_belief(PAPER, 0.7, DEFECT) == approx(0.42)


def test_equation_5():
    assert eq.salience(Parameters(a_td=2, a_bu=0.5), R, WEIGHTS, np.array([0, 13.0, 0, 0])) == approx(86.5)


def test_the_spatial_term_falls_with_the_steps_between_cells():
    from_ts = dict(zip(ZONES, proximity()[T], strict=True))
    beside, diagonal = dict.fromkeys(("Rs", "Ps", "Rc", "Pc"), 1 / 2), dict.fromkeys(("Ss", "Tc"), 1 / 3)
    assert from_ts == {"Ts": 0, "Sc": 1, "elsewhere": 0} | beside | diagonal


@pytest.mark.parametrize(
    ("zone", "expected"), [(T, (32, 453.6)), (R, (342.4, 42)), (P, (32, 62.4)), (S, (41.6, 42))]
)
def test_equation_6_moves_only_the_value_of_the_move_looked_at(zone, expected):
    value = eq.zone_value(zone, WEIGHTS, PAYOFFS, BELIEF)
    assert eq.after_look(PAPER, (32, 42), zone, value) == approx(expected)


@given(st.lists(st.tuples(st.sampled_from([T, R, P, S]), st.floats(0, 97), st.floats(0, 1)), max_size=50))
def test_equation_6_as_printed_never_decides(looks):
    values = eq.start_values(WEIGHTS, BELIEF)
    for zone, weight, belief in looks:
        values = eq.after_look(PAPER, values, zone, weight * eq.probability_of(zone, belief))
    assert not eq.is_decided(PAPER.k * (values[0] - values[1]), eq.logit(PAPER.theta))


def test_equation_7():
    assert eq.start_values(WEIGHTS, BELIEF) == approx((32, 42))  # 24 + 8, and 30 + 12


def test_equation_8():
    assert eq.logistic(0.01 * 100) == approx(0.731059)
    assert eq.logistic(-1e9) == approx(0)


def test_equation_9_needs_a_gap_of_139():
    bound = eq.logit(0.8)
    assert [eq.is_decided(0.01 * gap, bound) for gap in (139, 138, -138, -139)] == [True, False, False, True]
    assert eq.is_decided(bound, bound) and not eq.is_decided(-bound, bound)
    assert (eq.preferred_move(1.39), eq.preferred_move(-1.39)) == (COOPERATE, DEFECT)


def test_the_probabilistic_rule():
    # Log odds of ln 2 against a bound of ln 4: odds of 2/4 for C, and of 1/8 for D.
    rule = eq.noisy_rule(1, math.log(4))
    assert eq.decision_probabilities((math.log(2), 0), rule) == approx((1 / 3, 1 / 9, 5 / 9))
    assert eq.decision_probabilities((0, math.log(2)), rule) == approx((1 / 9, 1 / 3, 5 / 9))


@given(st.floats(-1e9, 1e9), st.floats(0, 1e9))
def test_the_rules_probabilities_add_up(evidence, bound):
    probabilities = eq.decision_probabilities((evidence, 0), eq.noisy_rule(1, bound))
    assert min(probabilities) >= 0 and sum(probabilities) == approx(1)


@given(st.floats(-30, 30))
def test_fast_exp(x):
    assert eq.fast_exp(x) == approx(math.exp(x), rel=1e-8, abs=0)


def test_the_papers_values_are_the_defaults():
    published = {"alpha": 0.5, "beta": 0.4, "start_belief": 0.5, "k": 0.01, "theta": 0.8, "spatial": 0}
    assert published.items() <= MODELS["sarl"].settings.items()


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("sarl", {"theta": 1}, "theta cannot be 1. Give a number that is above 0.5 and below 1"),
        ("sarl", {"alpha": -0.1}, "at least 0 and at most 1"),
        ("sarl", {"max_looks": 2.5}, "a whole number"),
        ("sarl", {"k": math.nan}, "k cannot be nan"),
        ("sarl", {"a_td": 0, "a_bu": 0}, "nothing attracts a look"),
        ("sarl", {"gamma": 1}, "no parameter 'gamma'. Choose from alpha"),
        ("2005", {"epsilon": 0.1}, "no parameter 'epsilon'"),
    ],
)
def test_parameters_out_of_range_are_refused(name, values, message):
    with pytest.raises(PlaylabError, match=message):
        MODELS[name].changed(values)
