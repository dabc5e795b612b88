"""A model's behaviour over a grid of parameter values. Every point meets the same games and draws."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import Model
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import analysed_games, attention_of, in_batches, schedule_for
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, cooperation_index
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

MAX_POINTS = 5000
MEASURES = {
    "cooperation": "Cooperation",
    "cooperation_lowest_index": "At lowest index",
    "cooperation_highest_index": "At highest",
    "own_looks": "Own looks",
    "opponent_looks": "Opponent's",
    "own_transitions": "Transitions",
    "capped_share": "Capped",
}


def grid_of(model: Model, varied: Mapping[str, Sequence[float]]) -> list[Model]:
    """The model at every combination of these values."""
    if (points := math.prod(map(len, varied.values()))) > MAX_POINTS:
        raise PlaylabError(
            f"That grid has {points:,} points, and the limit is {MAX_POINTS:,}. Give fewer values."
        )
    return [model.changed(dict(zip(varied, values, strict=True))) for values in product(*varied.values())]


def run_sweep(grid: Sequence[Model], settings: DilemmaSettings, seeds: Sequence[int], pool: Pool) -> Floats:
    """By point, each of MEASURES over the analysed games of all runs."""
    # The runs carry their own seeds, so that a point shows what `simulate` would store.
    sums, counts = np.sum(pool.map(partial(_sums, grid, settings), in_batches(seeds), 0, "Sweeping"), axis=0)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def _sums(grid: Sequence[Model], settings: DilemmaSettings, seeds: Sequence[int], _: int) -> Floats:
    """Each measure's sum, and what to divide it by."""
    schedule, scored = schedule_for(settings, seeds), analysed_games(settings)
    index = cooperation_index(*np.moveaxis(schedule.payoffs, -1, 0)).round(2)
    games = [scored & among for among in (index > 0, index == index.min(), index == index.max())]
    sums, counts = [], []
    for model in grid:
        played = play(model, schedule)
        looks, transitions, capped = attention_of(played, scored)
        attention = looks[:, :OWN_ZONES], looks[:, OWN_ZONES:], transitions, capped
        sums.append([*(np.sum(played.moves[among] == COOPERATE) for among in games), *map(np.sum, attention)])
        counts.append([*map(np.sum, games), *[len(seeds) * model.looks] * len(attention)])
    return np.array([sums, counts], np.float64)
