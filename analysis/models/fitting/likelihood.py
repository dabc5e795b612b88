"""The likelihood of a player's trials under SARL or the 2005 model, for many parameter sets at once.

Every trial is predicted from the trials before it, as they really went.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.sarl import equations as eq
from analysis.models.sarl.compiled import kernel
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.random_numbers import uniform

MIN_LIKELIHOOD = 1e-300
# Where the looks are unknown, this many sequences of them are followed until nearly all have ended.
PATHS, _NEGLIGIBLE = 32, 0.02
_LATTICE = np.outer([1, 7, 13, 9, 5, 11, 3, 15], np.arange(PATHS)) % PATHS / PATHS
_FIXED_POINT = 2**16  # a sum of whole numbers vectorises, and one of floats does not


@kernel
def trial_likelihoods(records: Any, has_looks: bool, trials: Trials, seed: int) -> Floats:
    """By parameter set and scored trial, the probability of the move together with any known looks."""
    likelihoods = np.empty((len(records), np.count_nonzero(trials.scored)))
    weights, changes, shares, zone_values = np.empty((4, OWN_ZONES))
    buffer = np.empty((5, PATHS))
    for row in range(len(records)):
        p = records[row]
        weights[:], changes[:], belief = p.start_weight, 0.0, p.start_belief
        rule = eq.noisy_rule(p.k / p.noise, eq.logit(p.theta) / p.noise)
        column = first = 0
        for game in range(len(trials.moves)):
            payoffs, move, count = trials.payoffs[game], trials.moves[game], trials.look_counts[game]
            if trials.new_partner[game]:
                belief = p.start_belief
            if trials.scored[game]:
                if has_looks:
                    total = 0.0
                    for zone in range(OWN_ZONES):
                        shares[zone] = eq.salience(p, zone, weights, changes)
                        zone_values[zone] = eq.zone_value(zone, weights, payoffs, belief)
                        total += shares[zone]
                    for zone in range(OWN_ZONES):
                        shares[zone] /= total
                    this_game = eq.start_values(weights, belief), shares, zone_values
                    if count == NO_GAZE:
                        seed += int(p.max_looks)
                        ends = _marginal_likelihood(p, rule, this_game, buffer, seed)
                    else:
                        ends = _likelihood_of_looks(p, rule, this_game, trials.zones[first : first + count])
                    probability = ends[move]
                else:
                    probability = eq.logistic((1 - 2 * move) * p.k * eq.gap_2005(weights, payoffs, belief))
                likelihoods[row, column] = max(probability, MIN_LIKELIHOOD)
                column += 1
            first += max(count, 0)
            outcome = eq.outcome_of(move, trials.opponent_moves[game])
            eq.learn_weight(p, weights, changes, outcome, payoffs[outcome])
            belief = eq.learn_belief(p, belief, trials.opponent_moves[game])
    return likelihoods


@kernel
def _likelihood_of_looks(p: Any, rule: Any, game: Any, zones: NDArray[np.int8]) -> tuple[float, float]:
    """The exact probability of these looks followed by C, and followed by D."""
    values, shares, zone_values = game
    reached = 1.0
    for look in range(min(len(zones), int(p.max_looks))):
        zone = zones[look]
        reached *= eq.decision_probabilities(values, rule)[2] * shares[zone]
        values = eq.after_look(p, values, zone, zone_values[zone])
    if len(zones) >= p.max_looks:
        rule = eq.noisy_rule(rule[0], 0.0)  # at the cap, it must decide
    cooperates, defects, _ = eq.decision_probabilities(values, rule)
    return reached * cooperates, reached * defects


@kernel
def _marginal_likelihood(p: Any, rule: Any, game: Any, buffer: Floats, counter: int) -> tuple[float, float]:
    """P(C) and P(D), averaged over look sequences that advance in step, so that the loop vectorises.

    Only the zones are sampled, evenly. Each sequence carries the exact probability that it has not ended yet.
    """
    values, shares, zone_values = game
    value_c, value_d, undecided, ended_c, ended_d = buffer[0], buffer[1], buffer[2], buffer[3], buffer[4]
    edges = shares[0], shares[0] + shares[1], 1 - shares[3]
    value_t, value_r, value_p, value_s = zone_values[0], zone_values[1], zone_values[2], zone_values[3]
    cooperates, defects, continues = eq.decision_probabilities(values, rule)
    for path in range(PATHS):
        value_c[path], value_d[path] = values
        ended_c[path], ended_d[path], undecided[path] = cooperates, defects, continues
    for depth in range(int(p.max_looks)):
        if depth + 1 == p.max_looks:
            rule = eq.noisy_rule(rule[0], 0.0)  # at the cap, it must decide
        shift, points, undecided_sum = uniform(counter + depth), _LATTICE[depth % len(_LATTICE)], 0
        for path in range(PATHS):
            point = points[path] + shift
            point -= point >= 1
            zone = (point >= edges[0]) + (point >= edges[1]) + (point >= edges[2])
            value = (value_t if zone == 0 else value_r) if zone < 2 else (value_p if zone == 2 else value_s)
            values = eq.after_look(p, (value_c[path], value_d[path]), zone, value)
            cooperates, defects, continues = eq.decision_probabilities(values, rule)
            value_c[path], value_d[path] = values
            ended_c[path] += undecided[path] * cooperates
            ended_d[path] += undecided[path] * defects
            undecided[path] *= continues
            undecided_sum += int(undecided[path] * _FIXED_POINT)
        if undecided_sum < _NEGLIGIBLE * PATHS * _FIXED_POINT:
            break
    total_c, total_d = ended_c.sum(), ended_d.sum()
    return total_c / (total_c + total_d), total_d / (total_c + total_d)
