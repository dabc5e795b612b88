"""One look for every figure: sized for a journal page, and legible in grey and to colour-blind readers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, rcsetup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from analysis.statistics import NotComputable
from analysis.statistics.descriptives import within_participant_error_bars

PAGE_WIDTH_IN = 6.5
PNG_DPI = 300
COLUMN_WIDTH_IN = 4.5
FONT = "DejaVu Sans"
INK, GREY, PALE = "#1d2329", "#6b747d", "#dde2e6"
# Okabe and Ito's colours.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1d2329", "#8c8c8c")
MARKERS = "osD^vP*X"
CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))

_SHADES = LinearSegmentedColormap.from_list("shades", ["#f7fbff", "#5aa9dc"])
_SETTINGS: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # or every drawing measures the axes again to place the title
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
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
    rows: int = 1,
    columns: int = 1,
    height: float = 3.0,
    width: float = PAGE_WIDTH_IN,
    sharey: bool = False,
    ratios: Sequence[float] | None = None,
) -> tuple[Figure, list[Axes]]:
    """A figure (sizes in inches) and its panels, row by row. `ratios` are those of the columns' widths."""
    mpl.rcParams.update(_SETTINGS)
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, list(
        figure.subplots(rows, columns, squeeze=False, sharey=sharey, width_ratios=ratios).flat
    )


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def means_and_errors(table: ArrayLike, within: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard error, NaN where it has too few values.

    `within` is for columns that the same subjects repeat, and takes out the differences between those.
    """
    values = np.ma.masked_invalid(np.asarray(table, dtype=float))
    if within:
        try:
            bars = within_participant_error_bars(table)
        except NotComputable:
            return values.mean(axis=0).filled(np.nan), np.full(values.shape[1], np.nan)
        return bars.mean, bars.se
    errors = values.std(axis=0, ddof=1) / np.ma.sqrt(values.count(axis=0))
    return values.mean(axis=0).filled(np.nan), errors.filled(np.nan)


def plot_means(
    axes: Axes,
    x: ArrayLike,
    table: ArrayLike,
    series: int = 0,
    label: str | None = None,
    within: bool = False,
) -> None:
    """A line through the means of a table with a row a subject, with bars of one standard error."""
    means, errors = means_and_errors(table, within)
    marker = MARKERS[series % len(MARKERS)]
    axes.errorbar(
        x, means, errors, color=colour(series), marker=marker, capsize=2.5, elinewidth=0.9, label=label
    )


def plot_bands(axes: Axes, x: ArrayLike, tables: Mapping[str, ArrayLike]) -> None:
    """A labelled curve for each table of the same subjects. Its band compares the curves at that place."""
    stacked = np.stack([np.asarray(table, dtype=float) for table in tables.values()], axis=1)
    found = np.array(
        [means_and_errors(stacked[:, :, place], within=True) for place in range(stacked.shape[2])]
    )
    # Where most subjects have no value, a mean would be that of an odd few.
    counts = np.isfinite(stacked).sum(axis=0)
    for series, (label, means, errors) in enumerate(zip(tables, *found.transpose(1, 2, 0), strict=True)):
        means = np.where(counts[series] >= counts[series].max() / 2, means, np.nan)
        axes.fill_between(x, means - errors, means + errors, color=colour(series), alpha=0.2, linewidth=0)
        axes.plot(x, means, color=colour(series), linestyle=DASHES[series], label=label)


def plot_bars(
    axes: Axes,
    x: ArrayLike,
    table: ArrayLike,
    series: int = 0,
    label: str | None = None,
    within: bool = False,
) -> None:
    """As `plot_means`, for categories that have no order. Bars are 0.38 wide, so that two fit a place."""
    _bars(axes, x, *means_and_errors(table, within), series, label)


def plot_paired_bars(axes: Axes, tables: Mapping[str, ArrayLike]) -> None:
    """Two labelled tables of the same subjects, side by side at 0, 1, 2 and so on."""
    found = means_and_errors(np.hstack([np.asarray(table) for table in tables.values()]), within=True)
    for series, (label, means, errors) in enumerate(zip(tables, *np.reshape(found, (2, 2, -1)), strict=True)):
        _bars(axes, np.arange(len(means)) + 0.4 * series - 0.2, means, errors, series, label)


def plot_categories(axes: Axes, table: ArrayLike, names: Sequence[str], within: bool = False) -> None:
    """A named bar for each column."""
    plot_bars(axes, np.arange(len(names)), table, within=within)
    name_ticks(axes, names)
    axes.set_xlim(-0.6, len(names) - 0.4)


def legend_above(axes: Axes, columns: int = 2, title: str | None = None) -> None:
    """In room that it makes above the data."""
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + (0.3 if title else 0.18) * (high - low))
    axes.legend(loc="upper center", ncols=columns, borderaxespad=0, columnspacing=1.2, title=title)


def _bars(
    axes: Axes, x: ArrayLike, means: np.ndarray, errors: np.ndarray, series: int, label: str | None
) -> None:
    edges = {"capsize": 2.5, "elinewidth": 0.9, "ecolor": INK}
    axes.bar(x, means, 0.38, yerr=errors, color=(COLOURS[0], COLOURS[4])[series], error_kw=edges, label=label)


def name_ticks(axes: Axes, names: Sequence[str]) -> None:
    """Names at 0, 1, 2 and so on, slanted where they would collide."""
    panel_in = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    crowded = max(len(line) for name in names for line in name.splitlines()) * len(names) > 15 * panel_in
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {"fontsize": 8}
    )
    axes.set_xticks(range(len(names)), names, **slant)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def can_draw(text: str) -> bool:
    """The figures' font covers Latin, Greek and Cyrillic, but not Chinese, for one."""
    font = font_manager.get_font(font_manager.findfont(FONT))
    return all(font.get_char_index(ord(letter)) for letter in text)


def plot_grid(
    axes: Axes,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    written: Callable[[float], str],
) -> QuadMesh:
    """A matrix as shaded cells that also show their values. NaN stays blank."""
    places = np.arange(len(columns)), np.arange(len(rows))
    mesh = axes.pcolormesh(*places, values, cmap=_SHADES, vmin=0, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(~np.isnan(values)):
        axes.text(column, row, written(values[row, column]), fontsize=7.5, in_layout=False, **CENTRED)
    axes.set_xticks(places[0], columns)
    axes.set_yticks(places[1], rows)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return mesh
