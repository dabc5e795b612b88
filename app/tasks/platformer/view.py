"""A game's scene at the window's size."""

import math
from collections.abc import Sequence

import numpy as np
import pygame
from PIL import Image

from app.screens.game_window import GameWindow, surface_of
from app.screens.scene import Size
from experiment_protocols.tasks.platformer.drawing import Scene

SURROUND = "#1c1424"
_WORTH_WHOLE_PIXELS = 0.9  # of the largest size that would fit
_LONGEST_STEP_PX = 12  # anything further is a return to the start, not a movement

Figure = tuple[int, int, int]  # its sprite, left and top


def scale_for(picture: Size, window: Size) -> float:
    fit = min(window[0] / picture[0], window[1] / picture[1])
    return math.floor(fit) if math.floor(fit) >= _WORTH_WHOLE_PIXELS * fit else fit


def between(now: list[Figure], later: list[Figure], share: float) -> Sequence[tuple[int, float, float]]:
    steps = [(x2 - x1, y2 - y1) for (_, x1, y1), (_, x2, y2) in zip(now, later, strict=False)]
    if len(now) != len(later) or any(math.hypot(*step) > _LONGEST_STEP_PX for step in steps):
        return now
    return [
        (sprite, x + share * dx, y + share * dy) for (sprite, x, y), (dx, dy) in zip(now, steps, strict=True)
    ]


class GameView:
    """Everything is scaled beforehand, so that a frame only copies a few small patches."""

    def __init__(self, window: GameWindow, scene: Scene) -> None:
        self._window, self._scene = window, scene
        height, width, _ = scene.background.shape
        self._scale = scale_for((width, height), window.size)
        self._sprites = [self._scaled(sprite) for sprite in scene.sprites]
        picture = self._scaled(scene.background)
        self._area = picture.get_rect(center=window.surface.get_rect().center)
        self._background = window.surface.copy()
        self._background.fill(SURROUND)
        self._background.blit(picture, self._area)
        self._shown: set[Figure] = set()

    def draw_all(self, state: np.ndarray) -> None:
        for patch in self._window.next_patch():
            self._background.fill(patch.fill or SURROUND, patch.box)
        self._draw(self._placed(self._scene.figures(state)), [self._background.get_rect()])

    def draw_changes(self, state: np.ndarray, next_state: np.ndarray, share: float) -> None:
        """The figures stand that share of the way to the next state, so that they move evenly at any rate."""
        figures = self._placed(between(self._scene.figures(state), self._scene.figures(next_state), share))
        self._draw(figures, [self._box(*figure) for figure in self._shown.symmetric_difference(figures)])

    def _draw(self, figures: list[Figure], areas: list[pygame.Rect]) -> None:
        surface, sprites = self._window.surface, [(self._sprites[f[0]], self._box(*f)) for f in figures]
        for area in areas:
            surface.set_clip(area)
            surface.blit(self._background, area, area)
            surface.fblits(sprites)
        surface.set_clip(None)
        self._window.update(areas)
        self._shown = set(figures)

    def _placed(self, figures: Sequence[tuple[int, float, float]]) -> list[Figure]:
        """In the window's pixels."""
        area, scale = self._area, self._scale
        return [
            (sprite, area.left + round(x * scale), area.top + round(y * scale)) for sprite, x, y in figures
        ]

    def _box(self, sprite: int, left: int, top: int) -> pygame.Rect:
        return self._sprites[sprite].get_rect(topleft=(left, top))

    def _scaled(self, pixels: np.ndarray) -> pygame.Surface:
        """Whole multiples first and then down to size, which blends only the seams between pixels."""
        image, whole = Image.fromarray(pixels), math.ceil(self._scale)
        larger = image.resize((image.width * whole, image.height * whole), Image.Resampling.NEAREST)
        size = round(image.width * self._scale), round(image.height * self._scale)
        return surface_of(larger.resize(size, Image.Resampling.HAMMING))
