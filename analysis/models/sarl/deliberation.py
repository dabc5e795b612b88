"""How a model plays one run: its looks, its decisions and what it learns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.sarl import equations as eq
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import MAX_LOOKS
from analysis.models.sarl.random_numbers import uniform
from experiment_protocols.tasks.dilemma.layout import OWN_AOIS, PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.opponents import respond
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT

ZONES = (*PAYOFF_AOIS, "elsewhere")
OWN_ZONES, ELSEWHERE = len(OWN_AOIS), len(PAYOFF_AOIS)
# The outcome in whose cell each payoff stands: the opponent's T is beside the player's S.
CELLS = (eq.T, eq.R, eq.P, eq.S, eq.S, eq.R, eq.P, eq.T)
_DRAWS_PER_GAME = 2 * MAX_LOOKS + 1


class ModelState(NamedTuple):
    """The arrays that a run changes as it goes."""

    weights: Floats  # w
    changes: Floats  # Δw
    cumulative: Floats  # the running sum of the salience of the zones
    cumulative_spatial: Floats  # the same for r, by the zone last looked at
    extended: bool  # whether any option of the looks is on


def accumulate_salience(p: Any, state: ModelState) -> None:
    """Updates `state.cumulative` from the weights and their changes."""
    cumulative, own = state.cumulative, 0.0
    for zone in range(OWN_ZONES):
        cumulative[zone] = own = own + eq.salience(p, zone, state.weights, state.changes)
    if own == 0:  # only change is salient, and nothing has changed yet
        for zone in range(OWN_ZONES):
            cumulative[zone] = own = zone + 1.0
    if state.extended:
        for zone in range(OWN_ZONES, ELSEWHERE):
            cumulative[zone] = cumulative[zone - 1] + p.opponent_pull * eq.salience(
                p, CELLS[zone], state.weights, state.changes
            )
        cumulative[ELSEWHERE] = cumulative[ELSEWHERE - 1] + p.outside_pull * own


def next_zone(state: ModelState, last: int, draw: float) -> int:
    """The zone that a uniform `draw` picks after a look at `last`."""
    zone = 0
    if state.extended:
        point = draw * (state.cumulative[ELSEWHERE] + state.cumulative_spatial[last, ELSEWHERE])
        for passed in range(ELSEWHERE):
            zone += point >= state.cumulative[passed] + state.cumulative_spatial[last, passed]
    else:
        for passed in range(OWN_ZONES - 1):
            zone += draw * state.cumulative[OWN_ZONES - 1] >= state.cumulative[passed]
    return zone


def deliberate(
    p: Any, state: ModelState, game: tuple[Floats, float, float], counter: int, zones: NDArray[np.int8]
) -> tuple[int, int, bool]:
    """The move, how many looks were written to `zones`, and whether they reached the cap undecided."""
    payoffs, belief, bound = game
    accumulate_salience(p, state)
    values, zone, looks, values_changed = eq.start_values(state.weights, belief), ELSEWHERE, 0, True
    while True:
        at_cap = looks == len(zones)
        if values_changed or at_cap:
            log_odds = p.k * (values[0] - values[1])
            if p.noise > 0:
                log_odds += p.noise * eq.logit(uniform(counter + 2 * looks))
            decided = eq.is_decided(log_odds, bound)
            if decided or at_cap:
                return eq.preferred_move(log_odds), looks, not decided
        zones[looks] = zone = next_zone(state, zone, uniform(counter + 2 * looks + 1))
        looks += 1
        values_changed = zone < OWN_ZONES
        if values_changed:
            values = eq.after_look(p, values, zone, eq.zone_value(zone, state.weights, payoffs, belief))


def play_run(
    p: Any, has_looks: bool, state: ModelState, schedule: Any, out: Any, run: int, looks: int
) -> int:
    """Fills the run's row of `out`, and `out.zones` from `looks` on. Returns where those end."""
    bound, max_looks = eq.logit(p.theta), int(p.max_looks)
    for zone in range(OWN_ZONES):
        state.weights[zone], state.changes[zone] = p.start_weight, 0.0
    belief, opponent_state = p.start_belief, 0
    for game in range(len(schedule.new_partner)):
        payoffs, counter = schedule.payoffs[run, game], schedule.seeds[run] + game * _DRAWS_PER_GAME
        if schedule.new_partner[game]:
            belief = p.start_belief
        if has_looks:
            buffer = out.zones[looks : looks + max_looks]
            move, count, out.capped[run, game] = deliberate(
                p, state, (payoffs, belief, bound), counter, buffer
            )
            out.look_counts[run, game] = count
            looks += count
        else:
            probability = eq.logistic(p.k * eq.gap_2005(state.weights, payoffs, belief))
            move = COOPERATE if uniform(counter) < probability else DEFECT
        opponent_move, opponent_state = respond(
            schedule.machine, opponent_state, move, schedule.draws[run, game]
        )
        out.moves[run, game], out.opponent_moves[run, game] = move, opponent_move
        outcome = eq.outcome_of(move, opponent_move)
        eq.learn_weight(p, state.weights, state.changes, outcome, payoffs[outcome])
        belief = eq.learn_belief(p, belief, opponent_move)
    return looks
