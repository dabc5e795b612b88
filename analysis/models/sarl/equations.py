"""Grinberg and Hristova's equations, by their numbers in the paper. They run plain and under numba.

An outcome and the zone that shows its payoff share a number: T, R, P, S are 0 to 3. `p` holds the parameters,
and `belief` is Pop(C).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT

Floats = NDArray[np.float64]
T, R, P, S = range(4)


def outcome_of(move: int, opponent_move: int) -> int:
    """T, R, P or S."""
    return 2 * opponent_move + 1 - move


def probability_of(outcome: int, belief: float) -> float:
    """Pop(Y) for the opponent's move Y in this outcome."""
    return belief if outcome < P else 1 - belief


def zone_value(outcome: int, weights: Floats, payoffs: Floats, belief: float) -> float:
    """A term of equations 1 and 2. Equation 6 as printed lacks the payoff, and then never decides."""
    return weights[outcome] * payoffs[outcome] * probability_of(outcome, belief)


def gap_2005(weights: Floats, payoffs: Floats, belief: float) -> float:
    """V(C) - V(D) by equations 1 and 2."""
    cooperating = zone_value(R, weights, payoffs, belief) + zone_value(S, weights, payoffs, belief)
    return cooperating - zone_value(T, weights, payoffs, belief) - zone_value(P, weights, payoffs, belief)


def learn_weight(p: Any, weights: Floats, changes: Floats, outcome: int, payoff: float) -> None:
    """Equation 3. Δw is the size of a weight's last change."""
    step = p.alpha * (payoff - weights[outcome])
    weights[outcome] += step
    changes[outcome] = abs(step)


def learn_belief(p: Any, belief: float, opponent_move: int) -> float:
    """Equation 4."""
    return (1 - p.beta) * belief + p.beta * (opponent_move == COOPERATE)


def salience(p: Any, outcome: int, weights: Floats, changes: Floats) -> float:
    """Equation 5 without r: how strongly a zone attracts the next look."""
    return p.a_td * weights[outcome] + p.a_bu * changes[outcome]


def after_look(p: Any, values: tuple[float, float], outcome: int, value: float) -> tuple[float, float]:
    """Equation 6: V(C) and V(D) after a look at a zone of this value."""
    rate_c = p.epsilon * (outcome & 1)
    return values[0] + rate_c * (value - values[0]), values[1] + (p.epsilon - rate_c) * (value - values[1])


def start_values(weights: Floats, belief: float) -> tuple[float, float]:
    """Equation 7: V(C) and V(D) before the first look."""
    return weights[R] * belief + weights[S] * (1 - belief), weights[T] * belief + weights[P] * (1 - belief)


def logistic(log_odds: float) -> float:
    """Equation 8, for log odds of k (V(C) - V(D))."""
    return 1 / (1 + math.exp(min(-log_odds, 700.0)))


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def is_decided(log_odds: float, bound: float) -> bool:
    """Whether equation 9 gives a move, with θ as its log odds."""
    return (log_odds >= bound) | (log_odds < -bound)


def preferred_move(log_odds: float) -> int:
    """The move that equation 9 then gives."""
    return COOPERATE if log_odds >= 0 else DEFECT


def noisy_rule(gain: float, bound: float) -> tuple[float, float, float]:
    """What `decision_probabilities` takes, from k and the log odds of θ, both divided by the noise."""
    return gain, bound, math.exp(-2 * bound)


def decision_probabilities(values: tuple[float, float], rule: Any) -> tuple[float, float, float]:
    """The probabilities of C, D and another look once logistic noise is added to the log odds."""
    gain, bound, exp_minus_2_bound = rule
    evidence = gain * (values[0] - values[1])
    # "Near" is the move that the values favour. One exponential gives the odds of both moves.
    against_near = fast_exp(bound - abs(evidence))
    for_far = against_near * exp_minus_2_bound
    scale = 1 / ((1 + against_near) * (1 + for_far))
    near, far = (1 + for_far) * scale, for_far * (1 + against_near) * scale
    neither = (against_near - for_far) * scale
    return (near, far, neither) if evidence >= 0 else (far, near, neither)


def fast_exp(x: float) -> float:
    """exp(x) with x cut to ±100, in arithmetic that vectorises. Within ±30 it is right to eight digits."""
    y = min(max(x, -100.0), 100.0) / 1024
    power = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120)))))
    for _ in range(10):
        power *= power
    return power
