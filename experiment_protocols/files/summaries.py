"""Tells the rows of totals and means at the foot of a table from data, by working them out."""

import re
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import InputTable

# A spreadsheet's row of totals may hold a sum under one column, and a mean or a count under another.
TOTALS = (np.nansum, np.nanmean, lambda values: np.isfinite(values).sum())
STATISTICS: dict[str, tuple[Callable, ...]] = {
    **dict.fromkeys(("total", "totals", "grand total", "sum", "toplam", "общо"), TOTALS),
    **dict.fromkeys(("mean", "average", "avg", "m", "ortalama", "средно"), (np.nanmean,)),
    **dict.fromkeys(("sd", "std", "stdev"), (partial(np.nanstd, ddof=1), np.nanstd)),
    "median": (np.nanmedian,),
    "min": (np.nanmin,),
    "max": (np.nanmax,),
}
# An ordinary row can equal these, so they show nothing by themselves.
INCONCLUSIVE = ("median", "min", "max")
FEWEST_ROWS_OF_A_MEAN = 3  # of two, a third level is often the mean on purpose


def closing_rows(table: InputTable, labels: pa.Array) -> tuple[list[int], list[int]]:
    """The last rows that are named like summaries: those that are one, and those that are data.

    `labels` holds each row's first cell. A name that also stands in an earlier row is a level or a code.
    """
    start = len(table)
    while (
        _word(labels[start - 1]) in STATISTICS
        and 0 < pc.index(labels, labels[start - 1]).as_py() == start - 1
    ):
        start -= 1
    closing = range(start, len(table))
    # A participant named Max may stand right above the totals.
    for first in closing:
        rows = range(first, len(table))
        words = {_word(labels[row]) for row in rows}.difference(INCONCLUSIVE)
        conclusive = any(STATISTICS[word] is TOTALS or first >= FEWEST_ROWS_OF_A_MEAN for word in words)
        if conclusive and all(_sums_up(table, first, row, labels[row]) for row in rows):
            return list(rows), list(range(start, first))
    return [], list(closing)


def _word(label: pa.Scalar) -> str:
    return label.as_py().casefold().rstrip(":")


def _sums_up(table: InputTable, data_rows: int, row: int, label: pa.Scalar) -> bool:
    """Whether each filled cell is the named statistic of its column, to the decimals that it shows."""
    data_and_row = table.take(np.append(np.arange(data_rows), row))
    for column, cells in table.cells.items():
        if (typed := cells[row].as_py()) in ("", label.as_py()):
            continue
        try:
            values = data_and_row.numbers(column)
        except PlaylabError:
            return False
        decimals = re.search(r"[.,](\d+)$", typed)
        tolerance = 0.5 * 10.0 ** -(len(decimals[1]) if decimals else 0)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may be empty
            results = [statistic(values[:-1]) for statistic in STATISTICS[_word(label)]]
        if not (np.isnan(values[-1]) or np.isclose(results, values[-1], rtol=1e-9, atol=tolerance).any()):
            return False
    return True
