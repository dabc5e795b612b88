"""Where on the dilemma's screen the fixations fell."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.patches import Rectangle
from scipy import ndimage

from analysis.report import style
from analysis.report.blocks import Section
from analysis.report.cohorts import Cohort, Tables
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

ARRANGEMENT = ["cooperation_row", "cooperation_column", "own_side"]
MOST_MAPS, MOST_FLIPPED_MAPS = 4, 2
BIN_DEG = 0.1
BLUR_DEG = 0.25
HEAT = LinearSegmentedColormap.from_list("heat", ["#ffffff", "#fee8a0", "#fdae4e", "#e8552d", "#8f0d28"])
BOX_NAMES = {
    "move_1": "1",
    "move_2": "2",
    "feedback": "Feedback",
    "history": "History",
    "total_points": "Points",
    "total_money": "Money",
}


def heat_map(section: Section, cohort: Cohort, tables: Tables, fixations: pd.DataFrame, source: str) -> None:
    """The layout is fixed in degrees around the screen's middle, so different screens agree in degrees."""
    groups = _by_arrangement(cohort.rows(tables["aois"]), fixations, cohort)
    flipped = len(fixations[ARRANGEMENT].drop_duplicates()) > 1
    most = MOST_FLIPPED_MAPS if flipped else MOST_MAPS
    for screens, aois, own_fixations in groups[:most]:
        half = np.max([_middle(screen) / screen.px_per_degree for screen in screens.values()], axis=0)
        density = _density(own_fixations, screens, half)
        figure, [axes] = style.new_figure(height=min(5.0 * half[1] / half[0] + 0.7, 6))
        norm = PowerNorm(0.5, 0, density.max() or 1)
        image = axes.imshow(
            density, HEAT, norm, extent=(-half[0], half[0], half[1], -half[1]), interpolation="none"
        )
        _outline_aois(axes, aois, screens[aois.participant.iloc[0]])
        axes.set(xlabel="Right of the screen's middle (°)", ylabel="Below the screen's middle (°)")
        axes.spines[:].set_visible(True)
        figure.colorbar(image, label="Looking time (% per square degree)", shrink=0.8).outline.set_visible(
            False
        )
        parts = _conditions(cohort, set(screens)), _arrangement_name(own_fixations) * flipped
        which = "".join(f", {part}" for part in parts if part)
        section.figure(
            "heat-map",
            figure,
            f"Heat map of the screen{which} ({source})",
            "Fixations before each choice, weighted by duration and blurred by "
            f"{BLUR_DEG}°. Each participant "
            "weighs the same. The frame is the screen, the boxes are the AOIs, and "
            "the colour scale is a square root.",
        )
    if len(groups) > most:
        section.paragraph(
            f"The heat maps show the {most} commonest of {len(groups)} arrangements of the table."
        )


def _by_arrangement(
    aois: pd.DataFrame, fixations: pd.DataFrame, cohort: Cohort
) -> list[tuple[dict[str, Geometry], pd.DataFrame, pd.DataFrame]]:
    """The screens, one participant's AOIs and the fixations of each arrangement, the commonest first."""
    screens = {session.code: session.geometry for session in cohort.sessions if session.geometry}
    settings = {s.code: _screen_settings(s.protocol.settings(cohort.block_name)) for s in cohort.sessions}
    groups = []
    for _, own in fixations.groupby([*ARRANGEMENT, fixations.participant.map(settings)]):
        first = own.iloc[0]
        boxes = aois[(aois.participant == first.participant) & (aois.layout == first.layout)]
        groups.append(({code: screens[code] for code in own.participant.unique()}, boxes, own))
    return sorted(groups, key=lambda group: -len(group[2]))


def _screen_settings(settings: DilemmaSettings) -> str:
    """All that moves, adds or removes a box."""
    sizes = settings.box_deg, settings.gap_deg, settings.aoi_margin_deg
    totals = settings.shows_totals and (settings.show_points, settings.show_money)
    return str((sizes, bool(settings.moves), settings.shows_history, totals))


def _conditions(cohort: Cohort, codes: set[str]) -> str:
    """The levels that these participants share, of the factors that vary."""
    conditions = [session.protocol.condition for session in cohort.sessions if session.code in codes]
    levels = {factor: {condition[factor] for condition in conditions} for factor in cohort.factors}
    return ", ".join(f"{factor} = {min(found)}" for factor, found in levels.items() if len(found) == 1)


def _arrangement_name(fixations: pd.DataFrame) -> str:
    row, column, side = fixations[ARRANGEMENT].iloc[0]
    return f"with C in row {row} and column {column}, and own payoffs on the {side}"


def _middle(screen: Geometry) -> np.ndarray:
    return np.array([screen.width_px, screen.height_px]) / 2


def _density(fixations: pd.DataFrame, screens: dict[str, Geometry], half: np.ndarray) -> np.ndarray:
    owner, codes = pd.factorize(fixations.participant)
    middles = np.array([_middle(screens[code]) for code in codes])
    scales = np.array([[screens[code].px_per_degree] for code in codes])
    x, y = ((fixations[["x_px", "y_px"]].to_numpy() - middles[owner]) / scales[owner]).T
    duration = fixations.duration_ms.to_numpy()
    percent = 100 * duration / np.bincount(owner, duration)[owner] / len(codes)
    bins = np.ceil(2 * half / BIN_DEG).astype(int)
    counts, *_ = np.histogram2d(x, y, bins, [(-side, side) for side in half], weights=percent)
    return ndimage.gaussian_filter(counts.T, BLUR_DEG / BIN_DEG) / np.prod(2 * half / bins)


def _outline_aois(axes: Axes, aois: pd.DataFrame, screen: Geometry) -> None:
    for name, box in zip(aois.aoi, aois[["left", "top", "width", "height"]].to_numpy(), strict=True):
        (left, top), size = (box[:2] - _middle(screen)) / screen.px_per_degree, box[2:] / screen.px_per_degree
        axes.add_patch(Rectangle((left, top), *size, fill=False, edgecolor=style.GREY, linewidth=0.5))
        axes.text(left + 0.08, top + 0.1, BOX_NAMES.get(name, name), fontsize=6, va="top", in_layout=False)
