"""The participant's screen as a short list of shapes, which the page draws itself."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from app.console.watch import Watch
from app.screens.dilemma_scene import DilemmaView
from app.screens.scene import ACCENT, BACKGROUND, FAINT, TINT, Label, Panel, Shape, unit_of
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.tasks.dilemma.layout import lay_out
from experiment_protocols.tasks.dilemma.match import game_order
from experiment_protocols.tasks.platformer.drawing import Scene, scene_of
from participants_db.sessions import Session

_TRAIL_POINTS = 30
_WIDTH_TO_HEIGHT = 8 / 5  # of the page's canvas
_game_order = lru_cache(maxsize=2)(game_order)


def mirror_of(watch: Watch) -> dict[str, Any] | None:
    if watch.screen == "game" and watch.game:
        version = watch.news.games[-1].game
        figures = game_scene(watch.session, version).figures(watch.game.state)
        return {"game": version, "figures": np.array(figures).tolist()}
    if (geometry := watch.session.geometry) is None:
        return None
    view, shapes = _picture(watch, geometry)
    return {
        "view": view,
        "background": BACKGROUND,
        "shapes": [vars(shape) for shape in shapes if isinstance(shape, Panel | Label)],
        "gaze": _trail(watch),
    }


def game_scene(session: Session, version: str) -> Scene:
    settings = session.protocol.platformer
    return scene_of(settings.level, settings.versions[version])


def png(pixels: np.ndarray) -> BytesIO:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=1)
    file.seek(0)
    return file


def _picture(watch: Watch, geometry: Geometry) -> tuple[Box, list[Shape]]:
    """The part of the screen that is worth seeing, and what stands in it."""
    showing, screen = watch.showing, Box(0, 0, geometry.width_px, geometry.height_px)
    unit = unit_of((screen.width, screen.height))
    if showing and showing.name in ("trial_onset", "feedback"):
        return _dilemma(watch, geometry, showing.data["trial"])
    if showing and showing.name == "gaze_target":
        dot = Box.around(showing.data["x_px"], showing.data["y_px"], unit, unit)
        return screen, [Panel(dot, ACCENT, None, unit)]
    buttons = showing.data.get("buttons", {}).values() if showing else ()
    words = Label(screen._replace(height=screen.height * 2 // 3), watch.place, unit * 3 // 2, FAINT)
    return screen, [*(Panel(Box(*box), TINT, None, unit // 3) for box in buttons), words]


def _dilemma(watch: Watch, geometry: Geometry, trial: int) -> tuple[Box, list[Shape]]:
    session, played = watch.session, watch.news.last_round
    settings, label = session.protocol.dilemma, session.cell.cooperation_label
    layout = lay_out(settings, geometry, label)
    height = 2 * layout.boxes["total_points"].bottom - geometry.height_px + 2 * layout.unit
    middle = Box.around(geometry.width_px / 2, geometry.height_px / 2, height * _WIDTH_TO_HEIGHT, height)
    view = DilemmaView(session.protocol, layout, label)
    if played and played.trial == trial:
        return middle, view.feedback(played)
    return middle, view.trial(_game_order(settings, session.seed)[trial - 1], watch.points)


def _trail(watch: Watch) -> list[list[int]]:
    if not watch.gaze.live:
        return []
    trail = watch.gaze.trail
    trail = trail[np.isfinite(trail["x_px"]) & np.isfinite(trail["y_px"])]
    trail = trail[:: -max(1, len(trail) // _TRAIL_POINTS)][::-1]
    return np.column_stack([trail["x_px"], trail["y_px"]]).round().astype(int).tolist()
