"""How likely each model makes what a player did, for many parameter sets at once.

Every trial is predicted from the trials before it, as they really went.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models import equations as eq
from analysis.models.chance import uniform
from analysis.models.compiled import kernel
from analysis.models.deliberation import OWN_ZONES
from analysis.models.equations import Floats

UNSEEN = -1
TINY = 1e-300
# Where the looks are unknown, this many sequences of them are followed until all but a trifle have ended.
PATHS, _TRIFLE = 32, 0.02
_LATTICE = np.outer([1, 7, 13, 9, 5, 11, 3, 15], np.arange(PATHS)) % PATHS / PATHS
_WHOLE = 2**16  # a sum of whole numbers vectorises, and one of floats does not


class Trials(NamedTuple):
    """One player's games in the order played."""

    payoffs: Floats  # game, (T, R, P, S)
    moves: NDArray[np.int8]
    replies: NDArray[np.int8]
    new_partner: NDArray[np.bool_]
    scored: NDArray[np.bool_]  # the others only teach the model
    look_counts: NDArray[np.int64]  # at the player's own payoffs; UNSEEN without gaze
    zones: NDArray[np.int8]  # those looks, game by game

    def first(self, count: int) -> "Trials":
        looks = self.look_counts[:count].clip(0).sum()
        return Trials._make([*(column[:count] for column in self[:-1]), self.zones[:looks]])

    def without_looks(self) -> "Trials":
        return self._replace(look_counts=np.full(len(self.moves), UNSEEN), zones=self.zones[:0])


@kernel
def trial_chances(records: Any, looking: bool, trials: Trials, seed: int) -> Floats:
    """By parameter set and scored trial, the chance of the move together with any known looks."""
    chances = np.empty((len(records), np.count_nonzero(trials.scored)))
    weights, changes, shares, worth = np.empty((4, OWN_ZONES))
    room = np.empty((5, PATHS))
    for row in range(len(records)):
        p = records[row]
        weights[:], changes[:], belief = p.start_weight, 0.0, p.start_belief
        bound = eq.log_odds_of(p.theta) / p.noise
        rule = p.k / p.noise, bound, math.exp(-2 * bound)
        column = first = 0
        for game in range(len(trials.moves)):
            payoffs, move, count = trials.payoffs[game], trials.moves[game], trials.look_counts[game]
            if trials.new_partner[game]:
                belief = p.start_belief
            if trials.scored[game]:
                if looking:
                    total = 0.0
                    for zone in range(OWN_ZONES):
                        shares[zone] = eq.pull(p, zone, weights, changes)
                        worth[zone] = eq.zone_value(zone, weights, payoffs, belief)
                        total += shares[zone]
                    for zone in range(OWN_ZONES):
                        shares[zone] /= total
                    game_as_seen = eq.start_values(weights, belief), shares, worth
                    if count == UNSEEN:
                        seed += int(p.max_looks)
                        ends = _over_all_looks(p, rule, game_as_seen, room, seed)
                    else:
                        ends = _along_looks(p, rule, game_as_seen, trials.zones[first : first + count])
                    chance = ends[move]
                else:
                    chance = eq.logistic((1 - 2 * move) * p.k * eq.gap_2005(weights, payoffs, belief))
                chances[row, column] = max(chance, TINY)
                column += 1
            first += max(count, 0)
            outcome = eq.outcome_of(move, trials.replies[game])
            eq.learn_weight(p, weights, changes, outcome, payoffs[outcome])
            belief = eq.learn_belief(p, belief, trials.replies[game])
    return chances


@kernel
def _along_looks(p: Any, rule: Any, game: Any, zones: NDArray[np.int8]) -> tuple[float, float]:
    """The exact chance of these looks followed by C, and followed by D."""
    (gain, bound, squeeze), (values, shares, worth) = rule, game
    reached = 1.0
    for look in range(min(len(zones), int(p.max_looks))):
        zone = zones[look]
        reached *= eq.verdict_chances(gain * (values[0] - values[1]), bound, squeeze)[2] * shares[zone]
        values = eq.after_look(p, values, zone, worth[zone])
    if len(zones) >= p.max_looks:
        bound, squeeze = 0.0, 1.0
    cooperates, defects, _ = eq.verdict_chances(gain * (values[0] - values[1]), bound, squeeze)
    return reached * cooperates, reached * defects


@kernel
def _over_all_looks(p: Any, rule: Any, game: Any, room: Floats, counter: int) -> tuple[float, float]:
    """The chances of C and D, averaged over look sequences that advance in step, so that the CPU vectorises.

    Only the zones are sampled, evenly. Each sequence carries the exact chance that it has not ended yet.
    """
    (gain, bound, squeeze), (values, shares, worth) = rule, game
    value_c, value_d, still_open, ended_c, ended_d = room[0], room[1], room[2], room[3], room[4]
    edges = shares[0], shares[0] + shares[1], 1 - shares[3]
    worth_t, worth_r, worth_p, worth_s = worth[0], worth[1], worth[2], worth[3]
    cooperates, defects, looks_on = eq.verdict_chances(gain * (values[0] - values[1]), bound, squeeze)
    for path in range(PATHS):
        value_c[path], value_d[path] = values
        ended_c[path], ended_d[path], still_open[path] = cooperates, defects, looks_on
    for depth in range(int(p.max_looks)):
        if depth + 1 == p.max_looks:
            bound, squeeze = 0.0, 1.0
        shift, points, open_sum = uniform(counter + depth), _LATTICE[depth % len(_LATTICE)], 0
        for path in range(PATHS):
            point = points[path] + shift
            point -= point >= 1
            zone = (point >= edges[0]) + (point >= edges[1]) + (point >= edges[2])
            value = (worth_t if zone == 0 else worth_r) if zone < 2 else (worth_p if zone == 2 else worth_s)
            values = eq.after_look(p, (value_c[path], value_d[path]), zone, value)
            cooperates, defects, looks_on = eq.verdict_chances(gain * (values[0] - values[1]), bound, squeeze)
            value_c[path], value_d[path] = values
            ended_c[path] += still_open[path] * cooperates
            ended_d[path] += still_open[path] * defects
            still_open[path] *= looks_on
            open_sum += int(still_open[path] * _WHOLE)
        if open_sum < _TRIFLE * PATHS * _WHOLE:
            break
    total_c, total_d = ended_c.sum(), ended_d.sum()
    return total_c / (total_c + total_d), total_d / (total_c + total_d)
