"""One look for every figure: sized for a journal page, and legible in grey and to colour-blind readers."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

PAGE_WIDTH_IN = 6.5
PNG_DPI = 300
INK, GREY, PALE = "#1d2329", "#6b747d", "#dde2e6"
# Okabe and Ito's colours.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1d2329", "#8c8c8c")
MARKERS = "osD^vP*X"
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))

_SETTINGS = {
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": mpl.cycler(color=COLOURS),
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "svg.hashsalt": "playlab",
    "text.parse_math": False,
    "xtick.major.width": 0.7,
    "ytick.major.width": 0.7,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}


def new_figure(
    rows: int = 1, columns: int = 1, height: float = 3.0, width: float = PAGE_WIDTH_IN, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure (sizes in inches) and its panels, row by row."""
    mpl.rcParams.update(_SETTINGS)
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def means_and_errors(table: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard error, NaN where it has too few values."""
    values = np.ma.masked_invalid(np.asarray(table, dtype=float))
    errors = values.std(axis=0, ddof=1) / np.ma.sqrt(values.count(axis=0))
    return values.mean(axis=0).filled(np.nan), errors.filled(np.nan)


def plot_means(axes: Axes, x: ArrayLike, table: ArrayLike, series: int = 0, label: str | None = None) -> None:
    """A line through the means of a table with a row a subject, with bars of one standard error."""
    means, errors = means_and_errors(table)
    marker = MARKERS[series % len(MARKERS)]
    axes.errorbar(
        x, means, errors, color=colour(series), marker=marker, capsize=2.5, elinewidth=0.9, label=label
    )
