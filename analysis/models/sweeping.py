"""A model's behaviour over a grid of parameter values. Every point meets the same games and draws."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.candidates import cooperation_index
from analysis.models.deliberation import OWN_ZONES
from analysis.models.equations import Floats
from analysis.models.parameters import Model
from analysis.models.playing import play
from analysis.models.runs import analysed_games, attention_of, in_batches, schedule_for
from analysis.report.blocks import Section
from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

MOST_POINTS = 5000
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
    if (points := math.prod(map(len, varied.values()))) > MOST_POINTS:
        raise PlaylabError(f"That grid has {points:,} points, and the limit is {MOST_POINTS:,}. Vary less.")
    return [model.changed(dict(zip(varied, values, strict=True))) for values in product(*varied.values())]


def sweep(grid: Sequence[Model], settings: DilemmaSettings, seeds: Sequence[int], pool: Pool) -> Floats:
    """By point, each of MEASURES over the analysed games of all runs."""
    # The runs carry their own seeds, so that a point shows what `simulate` would store.
    sums, counts = np.sum(pool.map(partial(_sums, grid, settings), in_batches(seeds), 0, "Sweeping"), axis=0)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def sweep_rows(grid: Sequence[Model], results: Floats) -> list[dict[str, Any]]:
    cells = np.where(np.isnan(results), np.array(None), results.round(6)).tolist()
    return [
        {"model": model.name} | model.settings | dict(zip(MEASURES, row, strict=True))
        for model, row in zip(grid, cells, strict=True)
    ]


def sweep_section(grid: Sequence[Model], varied: Sequence[str], results: Floats, runs: int) -> Section:
    section = Section(f"Sweep of {grid[0].title}", simulated=True)
    rows = (
        [*(f"{model.settings[name]:g}" for name in varied), *(apa.number(value, 3) for value in row)]
        for model, row in zip(grid, results, strict=True)
    )
    note = "Looks and direct transitions between own payoffs are per game. Capped is a share of the games."
    title = f"Means over the analysed games of {apa.count(runs, 'simulated run')}"
    section.table(title, [*varied, *MEASURES.values()], rows, note, len(varied))
    return section


def _sums(grid: Sequence[Model], settings: DilemmaSettings, seeds: Sequence[int], _: int) -> Floats:
    """Each measure's sum, and what to divide it by."""
    schedule, scored = schedule_for(settings, seeds), analysed_games(settings)
    index = cooperation_index(schedule.payoffs).round(2)
    games = [scored & among for among in (index > 0, index == index.min(), index == index.max())]
    sums, counts = [], []
    for model in grid:
        played = play(model, schedule)
        looks, transitions, capped = attention_of(played, scored)
        attention = looks[:, :OWN_ZONES], looks[:, OWN_ZONES:], transitions, capped
        sums.append([*(np.sum(played.moves[among] == COOPERATE) for among in games), *map(np.sum, attention)])
        counts.append([*map(np.sum, games), *[len(seeds) * model.looks] * len(attention)])
    return np.array([sums, counts], np.float64)
