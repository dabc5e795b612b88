"""A recording as clips whose frames can be drawn in any order."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from analysis.export.video import Frame
from app.screens.painting import paint, using_font
from app.screens.scene import Scene
from experiment_protocols.equipment.gaze import Samples
from participants_db.records import BlockRecord, Look, Trial

FPS = 30
PICTURE = (1008, 720)
_TRAIL_MS = 400
_STALE_MS = 100  # with no sample for this long, the eye is not drawn
_GAZE_COLOUR = "#d6217a"


class Clip(NamedTuple):
    frames: int
    draw: Callable[[int], tuple[Frame, str]]  # a picture no larger than PICTURE, and its caption


class TrialClips:
    """The participant's screen, with their gaze or their looks over it."""

    def __init__(
        self,
        record: BlockRecord,
        samples: Samples | None,
        scene: Callable[[Trial, bool, str | None], Scene],
        after_s: float = 0.5,
    ) -> None:
        """`scene` is given a trial, whether it has been answered, and the AOI that the pointer uncovered."""
        assert record.session.geometry, "no trial is stored before the screen is"
        self.geometry = geometry = record.session.geometry
        self._record, self._samples, self._scene, self._after_s = record, samples, scene, after_s
        self._times = np.empty(0) if samples is None else samples["time_ms"].copy()
        self._size = geometry.width_px, geometry.height_px
        self._scale = min(PICTURE[0] / geometry.width_px, PICTURE[1] / geometry.height_px)
        self._screen = lru_cache(maxsize=4)(self._paint_screen)

    def clip(self, trial: Trial, outcome: str = "") -> Clip:
        looks = [look for look in self._record.looks if look.trial == trial.trial]
        pace = (
            "the time ran out" if trial.timed_out else f"chosen after {trial.end_ms - trial.onset_ms:,.0f} ms"
        )
        if self._record.session.kind == "model":
            pace = "at a nominal pace"
        caption = (
            f"trial {trial.trial}{' (training)' * trial.training} · "
            f"{', '.join(filter(None, [outcome, pace]))}"
        )

        def draw(frame: int) -> tuple[Frame, str]:
            now = trial.onset_ms + frame * 1000 / FPS
            look = next((look for look in looks if look.onset_ms <= now < look.offset_ms), None)
            picture = self._screen(trial.trial, now >= trial.end_ms, look and look.aoi).copy()
            self._mark_look(picture, trial, look)
            self._mark_gaze(picture, now)
            return np.asarray(picture), caption

        return Clip(math.ceil((trial.end_ms - trial.onset_ms) * FPS / 1000 + self._after_s * FPS), draw)

    def _paint_screen(self, number: int, answered: bool, hovered: str | None) -> Image.Image:
        trials = self._record.trials
        with using_font(self._record.session.protocol.font):
            screen = paint(self._scene(trials[number - trials[0].trial], answered, hovered), self._size)
        return ImageOps.contain(screen, PICTURE, Image.Resampling.LANCZOS)

    def _mark_look(self, picture: Image.Image, trial: Trial, look: Look | None) -> None:
        if look and (box := self._record.aois[trial.layout].get(look.aoi)):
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
            pen.circle(
                points[-1].tolist(), self.geometry.px_per_degree * self._scale * 0.6, None, _GAZE_COLOUR, 3
            )
