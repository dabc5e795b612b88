"""Pictures of the platformer's versions, and everyone's paths over them."""

import math
from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from scipy import ndimage

from analysis.compute.progress import progress
from analysis.report import style
from analysis.report.blocks import Section
from analysis.study import Study
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.tasks.platformer.drawing import draw_level
from experiment_protocols.tasks.platformer.settings import PlatformerSettings
from experiment_protocols.tasks.platformer.terrain import BODY_HEIGHT

LONGEST_STEP_PX = 12  # a longer one is the return to the start after a death
POINTS_A_STEP = 4
BACKGROUND_STRENGTH = 0.33
TRAFFIC = LinearSegmentedColormap.from_list("traffic", ["#22a5b8", "#1857b8", "#0a0a3c"])


def version_pictures(section: Section, settings: PlatformerSettings) -> None:
    pictures = {name: draw_level(settings.level, settings.versions[name]) for name in settings.play}
    section.figure("versions", _panels(pictures, 3)[0], "The versions, as participants first saw them")


def paths(section: Section, study: Study, games: pd.DataFrame, block: AssignedBlock) -> None:
    settings = block.settings
    size = settings.level.height, settings.level.width
    visitors = {name: np.zeros(size, np.int32) for name in settings.play}
    players = Counter(games.game)
    for code, names in progress(games.groupby("participant").game, "Tracing paths"):
        data = study.data(str(code)).block(block.name)
        replays = data.analysis.replays(data)
        for name in names:
            # Indexing adds once to a pixel however often it is named, so each person counts once.
            visitors[name][_pixels(replays[name].path, size)] += 1
    pictures = {
        f"{name} (n = {players[name]})": _overlay(settings, name, visitors[name] / players[name])
        for name in settings.play
        if players[name]
    }
    figure, panels = _panels(pictures, 2, extra_height=0.6)
    scale = ScalarMappable(Normalize(0, 100), TRAFFIC)
    label = "Participants who passed (%)"
    figure.colorbar(
        scale, ax=panels, location="bottom", shrink=0.5, aspect=30, pad=0.02, label=label
    ).outline.set_visible(False)
    section.heading("Paths")
    section.figure(
        "paths", figure, "Everyone's paths over each version", "Paths follow the middle of the player."
    )


def _pixels(path: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    points = np.ascontiguousarray(path.T)
    steps = np.diff(points)
    length = np.abs(steps).max(axis=0)
    moved = np.flatnonzero((length > 0) & (length <= LONGEST_STEP_PX))
    shares = np.arange(POINTS_A_STEP + 1, dtype=np.int32)[:, None]
    x, y = (
        start[moved] + step[moved] * shares // POINTS_A_STEP
        for start, step in zip(points, steps, strict=True)
    )
    return (y - BODY_HEIGHT // 2).clip(0, size[0] - 1), x.clip(0, size[1] - 1)


def _overlay(settings: PlatformerSettings, name: str, shares: np.ndarray) -> np.ndarray:
    version = settings.versions[name]
    picture = 1 - BACKGROUND_STRENGTH * (1 - draw_level(settings.level, version) / 255)
    shares = np.rot90(ndimage.maximum_filter(shares, 2), version.quarter_turns)
    picture[shares > 0] = TRAFFIC(shares[shares > 0])[:, :3]
    return (255 * picture).astype(np.uint8)


def _panels(
    pictures: dict[str, np.ndarray], columns: int, extra_height: float = 0
) -> tuple[Figure, list[Axes]]:
    columns = min(columns + (len(pictures) > 3 * columns), len(pictures))
    rows, width = (
        math.ceil(len(pictures) / columns),
        min(style.PAGE_WIDTH_IN, style.COLUMN_WIDTH_IN * columns),
    )
    tallest = min(max(picture.shape[0] / picture.shape[1] for picture in pictures.values()), 1)
    figure, panels = style.new_figure(
        rows, columns, rows * (tallest * width / columns + 0.2) + 0.2 + extra_height, width
    )
    for axes in panels:
        axes.set_axis_off()
    for axes, (title, picture) in zip(panels, pictures.items(), strict=False):
        axes.imshow(picture, interpolation="none")
        axes.set_title(title, pad=3)
    return figure, panels
