"""How a model plays one run. `sums` holds the zones' pulls, each added to those before it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models import equations as eq
from analysis.models.chance import uniform
from analysis.models.equations import Floats
from analysis.models.parameters import MOST_LOOKS
from experiment_protocols.tasks.dilemma.layout import OWN_AOIS, PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.opponents import respond
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT

ZONES = (*PAYOFF_AOIS, "elsewhere")
OWN_ZONES, ELSEWHERE = len(OWN_AOIS), len(PAYOFF_AOIS)
# The outcome in whose cell each payoff stands: the opponent's T is beside the player's S.
CELLS = (eq.T, eq.R, eq.P, eq.S, eq.S, eq.R, eq.P, eq.T)
_DRAWS_A_GAME = 2 * MOST_LOOKS + 1


class Mind(NamedTuple):
    weights: Floats
    changes: Floats
    sums: Floats
    spatial_sums: Floats  # r, by the zone last looked at
    extended: bool  # whether any option of the looks is on


def sum_pulls(p: Any, mind: Mind) -> None:
    sums, own = mind.sums, 0.0
    for zone in range(OWN_ZONES):
        sums[zone] = own = own + eq.pull(p, zone, mind.weights, mind.changes)
    if own == 0:  # only change pulls, and nothing has changed yet
        for zone in range(OWN_ZONES):
            sums[zone] = own = zone + 1.0
    if mind.extended:
        for zone in range(OWN_ZONES, ELSEWHERE):
            sums[zone] = sums[zone - 1] + p.opponent_pull * eq.pull(
                p, CELLS[zone], mind.weights, mind.changes
            )
        sums[ELSEWHERE] = sums[ELSEWHERE - 1] + p.outside_pull * own


def next_zone(mind: Mind, last: int, draw: float) -> int:
    zone = 0
    if mind.extended:
        point = draw * (mind.sums[ELSEWHERE] + mind.spatial_sums[last, ELSEWHERE])
        for passed in range(ELSEWHERE):
            zone += point >= mind.sums[passed] + mind.spatial_sums[last, passed]
    else:
        for passed in range(OWN_ZONES - 1):
            zone += draw * mind.sums[OWN_ZONES - 1] >= mind.sums[passed]
    return zone


def deliberate(
    p: Any, mind: Mind, game: tuple[Floats, float, float], counter: int, zones: NDArray[np.int8]
) -> tuple[int, int, bool]:
    """The move, how many looks were written to `zones`, and whether they reached the cap undecided."""
    payoffs, belief, bound = game
    sum_pulls(p, mind)
    values, zone, looks, news = eq.start_values(mind.weights, belief), ELSEWHERE, 0, True
    while True:
        at_cap = looks == len(zones)
        if news or at_cap:
            log_odds = p.k * (values[0] - values[1])
            if p.noise > 0:
                log_odds += p.noise * eq.log_odds_of(uniform(counter + 2 * looks))
            decided = eq.is_decided(log_odds, bound)
            if decided or at_cap:
                return eq.leaning(log_odds), looks, not decided
        zones[looks] = zone = next_zone(mind, zone, uniform(counter + 2 * looks + 1))
        looks += 1
        news = zone < OWN_ZONES
        if news:
            values = eq.after_look(p, values, zone, eq.zone_value(zone, mind.weights, payoffs, belief))


def play_run(p: Any, looking: bool, mind: Mind, schedule: Any, out: Any, run: int, looks: int) -> int:
    """Fills the run's row of `out`, and `out.zones` from `looks` on. Returns where those end."""
    bound, max_looks = eq.log_odds_of(p.theta), int(p.max_looks)
    for zone in range(OWN_ZONES):
        mind.weights[zone], mind.changes[zone] = p.start_weight, 0.0
    belief, state = p.start_belief, 0
    for game in range(len(schedule.new_partner)):
        payoffs, counter = schedule.payoffs[run, game], schedule.seeds[run] + game * _DRAWS_A_GAME
        if schedule.new_partner[game]:
            belief = p.start_belief
        if looking:
            room = out.zones[looks : looks + max_looks]
            move, count, out.capped[run, game] = deliberate(p, mind, (payoffs, belief, bound), counter, room)
            out.look_counts[run, game] = count
            looks += count
        else:
            chance = eq.logistic(p.k * eq.gap_2005(mind.weights, payoffs, belief))
            move = COOPERATE if uniform(counter) < chance else DEFECT
        reply, state = respond(schedule.machine, state, move, schedule.draws[run, game])
        out.moves[run, game], out.replies[run, game] = move, reply
        outcome = eq.outcome_of(move, reply)
        eq.learn_weight(p, mind.weights, mind.changes, outcome, payoffs[outcome])
        belief = eq.learn_belief(p, belief, reply)
    return looks
