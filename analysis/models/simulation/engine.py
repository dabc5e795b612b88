"""The kernel in which SARL and the 2005 model play the dilemma."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.sarl.compiled import as_records, kernel
from analysis.models.sarl.deliberation import CELLS, ELSEWHERE, OWN_ZONES, ZONES, ModelState, play_run
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import Model
from experiment_protocols.tasks.dilemma.opponents import Machine


class Schedule(NamedTuple):
    """The games, opponent and random draws that a batch of runs will meet, whatever they choose."""

    payoffs: Floats  # run, game, (T, R, P, S)
    new_partner: NDArray[np.bool_]  # game
    machine: Machine
    draws: Floats  # run, game: the opponent's
    seeds: NDArray[np.int64]  # run: the model's own


class RunResults(NamedTuple):
    """What a batch of runs did."""

    moves: NDArray[np.int8]  # run, game
    opponent_moves: NDArray[np.int8]
    capped: NDArray[np.bool_]
    look_counts: NDArray[np.uint8]
    zones: NDArray[np.int8]  # every look, run by run and game by game


def proximity() -> Floats:
    """r(i, j) for `spatial` = 1: 1 within a cell, 1/2 along a row or column, and 1/3 across the diagonal."""
    table = np.zeros((len(ZONES), len(ZONES)))
    for start, end in np.ndindex(ELSEWHERE, ELSEWHERE):
        if start != end:
            table[start, end] = 1 / (1 + (CELLS[start] ^ CELLS[end]).bit_count())
    return table


_PROXIMITY = proximity()


def play(model: Model, schedule: Schedule) -> RunResults:
    """Plays every run of the schedule."""
    p, shape = model.parameters, schedule.draws.shape
    spatial = p.spatial * _PROXIMITY
    if not p.opponent_pull:
        spatial[:, OWN_ZONES:] = 0
    moves, opponent_moves = np.empty((2, *shape), np.int8)
    buffer = np.empty(moves.size * p.max_looks, np.int8)
    played = RunResults(moves, opponent_moves, np.zeros(shape, bool), np.zeros(shape, np.uint8), buffer)
    extended = p.opponent_pull + p.outside_pull + p.spatial > 0
    state = ModelState(
        np.empty(OWN_ZONES), np.empty(OWN_ZONES), np.empty(len(ZONES)), spatial.cumsum(axis=1), extended
    )
    looks = _play(as_records(p), model.looks, state, schedule, played)
    return played._replace(zones=buffer[:looks].copy())


@kernel
def _play(records: Any, has_looks: bool, state: ModelState, schedule: Schedule, out: RunResults) -> int:
    looks = 0
    for run in range(len(schedule.seeds)):
        looks = play_run(records[0], has_looks, state, schedule, out, run, looks)
    return looks
