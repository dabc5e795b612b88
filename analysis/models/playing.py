"""The kernel in which SARL and the 2005 model play the dilemma."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models import equations as eq
from analysis.models.chance import uniform
from analysis.models.compiled import as_records, kernel
from analysis.models.equations import Floats
from analysis.models.parameters import Model
from experiment_protocols.dilemma.layout import OWN_AOIS, PAYOFF_AOIS
from experiment_protocols.dilemma.opponents import Machine, respond
from experiment_protocols.dilemma.payoffs import COOPERATE, DEFECT

ZONES = (*PAYOFF_AOIS, "elsewhere")
OWN_ZONES, ELSEWHERE = len(OWN_AOIS), len(PAYOFF_AOIS)
# The outcome in whose cell each payoff stands: the opponent's T is beside the player's S.
_CELLS = (eq.T, eq.R, eq.P, eq.S, eq.S, eq.R, eq.P, eq.T)


class Schedule(NamedTuple):
    """What some runs will meet, whatever they choose."""

    payoffs: Floats  # run, game, (T, R, P, S)
    new_partner: NDArray[np.bool_]  # game
    machine: Machine
    draws: Floats  # run, game: the opponent's
    seeds: NDArray[np.int64]  # run: the model's own


class Played(NamedTuple):
    moves: NDArray[np.int8]  # run, game
    replies: NDArray[np.int8]
    capped: NDArray[np.bool_]
    look_counts: NDArray[np.uint8]
    zones: NDArray[np.int8]  # every look, run by run and game by game


def nearness() -> Floats:
    """r(i, j) for `spatial` = 1: 1 within a cell, 1/2 along a row or column, and 1/3 across the diagonal."""
    table = np.zeros((len(ZONES), len(ZONES)))
    for start, end in np.ndindex(ELSEWHERE, ELSEWHERE):
        if start != end:
            table[start, end] = 1 / (1 + (_CELLS[start] ^ _CELLS[end]).bit_count())
    return table


_NEARNESS = nearness()


def play(model: Model, schedule: Schedule) -> Played:
    p, shape = model.parameters, schedule.draws.shape
    spatial = p.spatial * _NEARNESS
    if not p.opponent_pull:
        spatial[:, OWN_ZONES:] = 0
    moves, replies = np.empty((2, *shape), np.int8)
    room = np.empty(moves.size * p.max_looks, np.int8)
    played = Played(moves, replies, np.zeros(shape, bool), np.zeros(shape, np.uint8), room)
    looks = _play(as_records(p), model.looks, spatial.cumsum(axis=1), schedule, played)
    return played._replace(zones=room[:looks].copy())


@kernel
def _play(records: Any, looking: bool, spatial_sums: Floats, schedule: Schedule, out: Played) -> int:
    p = records[0]
    bound, max_looks = eq.log_odds_of(p.theta), int(p.max_looks)
    extended = p.opponent_pull + p.outside_pull + p.spatial > 0
    weights, changes, sums = np.empty(OWN_ZONES), np.empty(OWN_ZONES), np.empty(ELSEWHERE + 1)
    looks = 0
    for run in range(len(schedule.seeds)):
        weights[:], changes[:], belief = p.start_weight, 0.0, p.start_belief
        state, counter = 0, schedule.seeds[run]
        for game in range(len(schedule.new_partner)):
            payoffs = schedule.payoffs[run, game]
            if schedule.new_partner[game]:
                belief = p.start_belief
            if looking:
                own = 0.0
                for zone in range(OWN_ZONES):
                    own += eq.pull(p, zone, weights, changes)
                    sums[zone] = own
                if own == 0:  # only change pulls, and nothing has changed yet
                    for zone in range(OWN_ZONES):
                        sums[zone] = own = zone + 1.0
                if extended:
                    for zone in range(OWN_ZONES, ELSEWHERE):
                        beside = eq.pull(p, _CELLS[zone], weights, changes)
                        sums[zone] = sums[zone - 1] + p.opponent_pull * beside
                    sums[ELSEWHERE] = sums[ELSEWHERE - 1] + p.outside_pull * own

                values, zone, first, news = eq.start_values(weights, belief), ELSEWHERE, looks, True
                while True:
                    at_cap = looks - first == max_looks
                    if news or at_cap:
                        log_odds = p.k * (values[0] - values[1])
                        if p.noise > 0:
                            counter += 1
                            log_odds += p.noise * eq.log_odds_of(uniform(counter))
                        move = eq.verdict(log_odds, bound)
                        if move != eq.UNDECIDED:
                            break
                        if at_cap:
                            move, out.capped[run, game] = eq.verdict(log_odds, 0.0), True
                            break
                    counter += 1
                    last, zone = zone, 0
                    if extended:
                        point = uniform(counter) * (sums[ELSEWHERE] + spatial_sums[last, ELSEWHERE])
                        for passed in range(ELSEWHERE):
                            zone += point >= sums[passed] + spatial_sums[last, passed]
                    else:
                        point = uniform(counter) * own
                        for passed in range(OWN_ZONES - 1):
                            zone += point >= sums[passed]
                    out.zones[looks] = zone
                    looks += 1
                    news = zone < OWN_ZONES
                    if news:
                        values = eq.after_look(p, values, zone, eq.zone_value(zone, weights, payoffs, belief))
                out.look_counts[run, game] = looks - first
            else:
                counter += 1
                chance = eq.logistic(p.k * eq.gap_2005(weights, payoffs, belief))
                move = COOPERATE if uniform(counter) < chance else DEFECT

            reply, state = respond(schedule.machine, state, move, schedule.draws[run, game])
            out.moves[run, game], out.replies[run, game] = move, reply
            outcome = eq.outcome_of(move, reply)
            eq.learn_weight(p, weights, changes, outcome, payoffs[outcome])
            belief = eq.learn_belief(p, belief, reply)
    return looks
