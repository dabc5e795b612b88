"""A game's scene at the window's size."""

import math

import numpy as np
import pygame
from PIL import Image

from app.screens.game_window import GameWindow, surface_of
from app.screens.scene import Size
from experiment_protocols.tasks.platformer.drawing import Scene

SURROUND = "#1c1424"
_WORTH_WHOLE_PIXELS = 0.9  # of the largest size that would fit


def scale_for(picture: Size, window: Size) -> float:
    fit = min(window[0] / picture[0], window[1] / picture[1])
    return math.floor(fit) if math.floor(fit) >= _WORTH_WHOLE_PIXELS * fit else fit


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
        self._shown: set[tuple[int, int, int]] = set()

    def draw_all(self, state: np.ndarray) -> None:
        self._draw(self._scene.figures(state), [self._background.get_rect()])

    def draw_changes(self, state: np.ndarray) -> None:
        figures = self._scene.figures(state)
        self._draw(figures, [self._place(*figure) for figure in self._shown.symmetric_difference(figures)])

    def _draw(self, figures: list[tuple[int, int, int]], areas: list[pygame.Rect]) -> None:
        if not areas:
            return
        surface, sprites = self._window.surface, [(self._sprites[f[0]], self._place(*f)) for f in figures]
        for area in areas:
            surface.set_clip(area)
            surface.blit(self._background, area, area)
            surface.fblits(sprites)
        surface.set_clip(None)
        self._window.update(areas)
        self._shown = set(figures)

    def _place(self, sprite: int, left: int, top: int) -> pygame.Rect:
        corner = (
            self._area.left + round(int(left) * self._scale),
            self._area.top + round(int(top) * self._scale),
        )
        return self._sprites[sprite].get_rect(topleft=corner)

    def _scaled(self, pixels: np.ndarray) -> pygame.Surface:
        """Whole multiples first and then down to size, which blends only the seams between pixels."""
        image, whole = Image.fromarray(pixels), math.ceil(self._scale)
        larger = image.resize((image.width * whole, image.height * whole), Image.Resampling.NEAREST)
        size = round(image.width * self._scale), round(image.height * self._scale)
        return surface_of(larger.resize(size, Image.Resampling.HAMMING))
