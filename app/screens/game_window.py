"""The Pygame window: it stamps keys as they arrive, and spends as little time as it can on drawing.

Pygame's events carry no time, and nothing is stamped during a flip. So a game flips only just before the
refresh (see `FramePacer`), and sends only the pixels that changed.
"""

import os
import sys
import time
from collections.abc import Sequence
from typing import Self

import pygame
from PIL.Image import Image

from app.clock import Clock
from app.screens.display import POLL_S, TITLE, WINDOWED_SHARE
from app.screens.inputs import EXPERIMENTER_KEY, Click, Key
from app.screens.keyboard import key_name
from app.screens.painting import paint
from app.screens.refresh import measure_refresh_hz
from app.screens.scene import BACKGROUND, Scene
from app.screens.window import Window
from experiment_protocols.errors import PlaylabError

_ACTIONS = {pygame.KEYDOWN: "down", pygame.KEYUP: "up"}


class GameWindow(Window):
    """Its keys are named by their place on a US keyboard, and it reports their release too."""

    keyboard_only = True

    def __init__(self, clock: Clock, screen: int, windowed: bool, vsync: bool) -> None:
        """`vsync` says that the display can be waited for."""
        super().__init__(clock)
        self.held: set[str] = set()
        self._screen, self._windowed, self._vsync = screen, windowed, vsync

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

    def show(self, scene: Scene) -> float:
        self.scene = scene
        self.surface.blit(surface_of(paint([*scene, *self.next_patch()], self.size)), (0, 0))
        pygame.display.flip()
        return self.clock.now()

    def hide_pointer(self) -> None:
        pygame.mouse.set_visible(False)

    def update(self, areas: Sequence[pygame.Rect]) -> None:
        """A flip of these areas. With none it still waits for the refresh."""
        pygame.display.update(areas or [pygame.Rect(0, 0, 1, 1)])

    def _open(self) -> None:
        pygame.display.init()  # pygame.init() would start the sound too, and print its errors
        # SDL can wait for the refresh only through the graphics card, and on macOS has no other way to flip.
        os.environ["SDL_RENDER_VSYNC"] = str(int(self._vsync))
        os.environ.setdefault(
            "SDL_FRAMEBUFFER_ACCELERATION", str(int(self._vsync or sys.platform == "darwin"))
        )
        screens = pygame.display.get_desktop_sizes()
        if self._screen >= len(screens):
            raise pygame.error(f"there is no screen {self._screen}")
        share, flags = (WINDOWED_SHARE, 0) if self._windowed else (1, pygame.FULLSCREEN)
        pygame.display.set_caption(TITLE)
        pygame.display.set_icon(pygame.Surface((32, 32), pygame.SRCALPHA))
        size = [int(side * share) for side in screens[self._screen]]
        self.surface = pygame.display.set_mode(size, flags, display=self._screen)
        self.size = self.surface.get_size()
        self.surface.fill(BACKGROUND)
        self.refresh_hz = measure_refresh_hz(lambda: self.update([]))
        pygame.display.flip()
        pygame.mouse.set_visible(False)
        pygame.key.stop_text_input()  # or an input method may swallow keys, or offer accents for a held one

    def _read_input(self, wait: bool) -> None:
        if wait:
            time.sleep(POLL_S)
        events = pygame.event.get()
        time_ms = self.clock.now()
        for event in events:
            if event.type in _ACTIONS:
                self._key(Key(time_ms, key_name(event.scancode), _ACTIONS[event.type]))
            elif event.type == pygame.QUIT:
                self._inputs.append(Key(time_ms, "ESCAPE"))
                self._inputs.append(Key(time_ms, "ESCAPE", "up"))
            elif event.type in (pygame.WINDOWFOCUSLOST, pygame.WINDOWFOCUSGAINED):
                self.focused = event.type == pygame.WINDOWFOCUSGAINED
                pygame.mouse.set_visible(not self.focused)  # it takes a click to come back
            elif event.type == pygame.MOUSEMOTION:
                self.pointer = event.pos
                if self.scene:  # a page, not the game
                    pygame.mouse.set_visible(True)
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                self._inputs.append(Click(time_ms, *event.pos))
            elif event.type == pygame.WINDOWEXPOSED:
                pygame.display.flip()

    def _key(self, key: Key) -> None:
        if key.action == "down":
            self.held.add(key.name)
        else:
            self.held.discard(key.name)
        chord = self.scene and key.name == "E" and self.held & {"LCTRL", "RCTRL"}
        self._inputs.append(key._replace(name=EXPERIMENTER_KEY) if chord else key)


def surface_of(image: Image) -> pygame.Surface:
    if image.mode == "RGBA":
        return pygame.image.frombytes(image.tobytes(), image.size, "RGBA").convert_alpha()
    return pygame.image.frombytes(image.tobytes(), image.size, "RGB").convert()
