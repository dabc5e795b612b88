"""The Pygame window: it stamps keys as they arrive, and spends as little time as it can on drawing.

Pygame's events carry no time, and nothing is stamped during a flip. So the window never waits for the
monitor's refresh, and sends it only the pixels that changed.
"""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple, Self

import pygame
from PIL.Image import Image

from app.clock import Clock
from app.screens.display import POLL_S, TITLE, WINDOWED_SHARE
from app.screens.platformer.keyboard import key_name
from app.screens.scene import BACKGROUND, Size
from experiment_protocols.errors import PlaylabError

_ACTIONS = {pygame.KEYDOWN: "down", pygame.KEYUP: "up"}


class Key(NamedTuple):
    time_ms: float
    name: str
    action: str


class GameWindow:
    def __init__(self, clock: Clock, screen: int, windowed: bool) -> None:
        self.focused = True
        self.held: set[str] = set()
        self.stop_wished = False  # set by Escape and the close button, until someone clears it
        self._clock, self._screen, self._windowed = clock, screen, windowed

    def __enter__(self) -> Self:
        os.environ["SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS"] = "0"
        # macOS would slide to a desktop of the game's own, and resize the window afterwards.
        os.environ["SDL_VIDEO_MAC_FULLSCREEN_SPACES"] = "0"
        try:
            self._open()
        except pygame.error as error:
            pygame.display.quit()
            raise PlaylabError(
                f"The game's window cannot be opened: {error}. Check the screen, then resume."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        pygame.display.quit()

    @property
    def size(self) -> Size:
        return self.surface.get_size()

    def poll(self) -> list[Key]:
        """The keys that came since the last call, after a very short wait."""
        time.sleep(POLL_S)
        events = pygame.event.get()
        time_ms, keys = self._clock.now(), []
        for event in events:
            if event.type in _ACTIONS:
                keys.append(self._key(time_ms, key_name(event.scancode), _ACTIONS[event.type]))
            elif event.type == pygame.QUIT:
                self.stop_wished = True
            elif event.type in (pygame.WINDOWFOCUSLOST, pygame.WINDOWFOCUSGAINED):
                self.focused = event.type == pygame.WINDOWFOCUSGAINED
                pygame.mouse.set_visible(not self.focused)  # it takes a click to come back
            elif event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()
        return keys

    def show(self, image: Image) -> None:
        self.surface.blit(surface_of(image), (0, 0))
        pygame.display.flip()

    def update(self, areas: Sequence[pygame.Rect]) -> None:
        pygame.display.update(areas)

    def _open(self) -> None:
        pygame.display.init()  # pygame.init() would start the sound too, and print its errors
        if pygame.display.get_driver() == "x11":
            # A flip through OpenGL can block for a frame. SDL has no other way to flip on macOS.
            os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"
        screens = pygame.display.get_desktop_sizes()
        if self._screen >= len(screens):
            raise pygame.error(f"there is no screen {self._screen}")
        share, flags = (WINDOWED_SHARE, 0) if self._windowed else (1, pygame.FULLSCREEN)
        pygame.display.set_caption(TITLE)
        pygame.display.set_icon(pygame.Surface((32, 32), pygame.SRCALPHA))
        size = [int(side * share) for side in screens[self._screen]]
        self.surface = pygame.display.set_mode(size, flags, display=self._screen)
        self.surface.fill(BACKGROUND)
        pygame.display.flip()
        pygame.mouse.set_visible(False)
        pygame.key.stop_text_input()  # or an input method may swallow keys, or offer accents for a held one

    def _key(self, time_ms: float, name: str, action: str) -> Key:
        if action == "down":
            self.held.add(name)
            self.stop_wished |= name == "ESCAPE"
        else:
            self.held.discard(name)
        return Key(time_ms, name, action)


def surface_of(image: Image) -> pygame.Surface:
    if image.mode == "RGBA":
        return pygame.image.frombytes(image.tobytes(), image.size, "RGBA").convert_alpha()
    return pygame.image.frombytes(image.tobytes(), image.size, "RGB").convert()
