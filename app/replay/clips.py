"""A recording as clips whose frames can be drawn in any order."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from analysis.export.video import Frame
from app.screens.dilemma_scene import DilemmaView
from app.screens.painting import paint
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.tasks.dilemma.layout import lay_out
from experiment_protocols.tasks.dilemma.match import Look
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND, KeyEvent
from participants_db.records import GameRecord, Record, Trial

FPS = 30
PICTURE = (1008, 720)
_TRAIL_MS = 400
_STALE_MS = 100  # with no sample for this long, the eye is not drawn
_GAZE_COLOUR = "#d6217a"


class Clip(NamedTuple):
    frames: int
    draw: Callable[[int], tuple[Frame, str]]  # a picture no larger than PICTURE, and its caption


def game_clip(record: Record, game: GameRecord) -> Clip:
    from experiment_protocols.tasks.platformer.replay import replay_game  # numba is slow to import

    settings = record.session.protocol.platformer
    version = settings.versions[game.game]
    states = replay_game(settings.level, version, settings.time_limit_s, game.log).states
    scene, step = scene_of(settings.level, version), TICKS_PER_SECOND // FPS
    ending = {"won": "finished", "timeout": "time is up", None: "left unfinished"}[game.log.outcome]

    def draw(frame: int) -> tuple[Frame, str]:
        tick = min(frame * step, game.log.ticks)
        picture = ImageOps.contain(
            Image.fromarray(scene.draw(states[tick])), PICTURE, Image.Resampling.NEAREST
        )
        state = ending if tick == game.log.ticks else " ".join(_keys_held(game.log.events, tick))
        return np.asarray(
            picture
        ), f"game {game.position}, {game.game} · {tick / TICKS_PER_SECOND:.1f} s   {state}"

    return Clip(game.log.ticks // step + FPS, draw)


def _keys_held(events: list[KeyEvent], tick: int) -> list[str]:
    latest = {event.key: event.action for event in events if event.tick <= tick}
    return sorted(key for key, action in latest.items() if action == "down")


class DilemmaClips:
    """The participant's screen, with their gaze or their looks over it."""

    def __init__(self, record: Record, geometry: Geometry, samples: Samples | None) -> None:
        protocol, label = record.session.protocol, record.session.cell.cooperation_label
        self._record, self._samples = record, samples
        self._times = np.empty(0) if samples is None else samples["time_ms"].copy()
        self._view = DilemmaView(protocol, lay_out(protocol.dilemma, geometry, label), label)
        self._size = geometry.width_px, geometry.height_px
        self._scale = min(PICTURE[0] / geometry.width_px, PICTURE[1] / geometry.height_px)
        self._screen = lru_cache(maxsize=4)(self._paint_screen)

    def clip(self, trial: Trial) -> Clip:
        played, timing = trial
        looks = [look for look in self._record.looks if look.trial == played.trial]
        end_ms = timing.choice_ms + 1000 * self._view.protocol.dilemma.feedback_s
        modelled = self._record.session.kind == "model"
        pace = (
            "at a nominal pace" if modelled else f"chosen after {timing.choice_ms - timing.onset_ms:,.0f} ms"
        )
        moves = f"{played.choice} against {played.opponent_choice}"
        caption = f"trial {played.trial}{' (training)' * played.training} · {moves}, {pace}"

        def draw(frame: int) -> tuple[Frame, str]:
            now = timing.onset_ms + frame * 1000 / FPS
            look = next((look for look in looks if look.onset_ms <= now < look.offset_ms), None)
            picture = self._screen(played.trial, now >= timing.choice_ms, look and look.aoi).copy()
            self._mark_look(picture, look)
            self._mark_gaze(picture, now)
            return np.asarray(picture), caption

        return Clip(math.ceil((end_ms - timing.onset_ms) * FPS / 1000), draw)

    def _paint_screen(self, number: int, decided: bool, hovered: str | None) -> Image.Image:
        trials = self._record.trials
        played, before = trials[number - 1].round, trials[number - 2].round.total_points if number > 1 else 0
        scene = self._view.feedback(played) if decided else self._view.trial(played.payoffs, before, hovered)
        return ImageOps.contain(paint(scene, self._size), PICTURE, Image.Resampling.LANCZOS)

    def _mark_look(self, picture: Image.Image, look: Look | None) -> None:
        box: Box | None = self._record.aois.get(look.aoi) if look else None
        if box:
            corners = [side * self._scale for side in (box.left, box.top, box.right, box.bottom)]
            ImageDraw.Draw(picture).rounded_rectangle(corners, 8, outline=_GAZE_COLOUR, width=3)

    def _mark_gaze(self, picture: Image.Image, now: float) -> None:
        first, last = np.searchsorted(self._times, [now - _TRAIL_MS, now])
        if self._samples is None or first == last:
            return
        recent = self._samples[first:last]
        points = np.column_stack([recent["x_px"], recent["y_px"]]) * self._scale
        seen, pen = np.isfinite(points).all(axis=1), ImageDraw.Draw(picture)
        pen.line(points[seen].ravel().tolist(), _GAZE_COLOUR, 1)
        if seen[-1] and now - self._times[last - 1] < _STALE_MS:
            pen.circle(points[-1].tolist(), self._view.layout.unit * self._scale * 0.6, None, _GAZE_COLOUR, 3)
