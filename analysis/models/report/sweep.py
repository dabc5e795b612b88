"""A sweep as rows for a CSV file, and as a table to print."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import Model
from analysis.models.simulation.sweep import MEASURES
from analysis.report.blocks import Section
from analysis.statistics import apa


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
