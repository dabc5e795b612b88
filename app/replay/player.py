"""The window in which a playlist is watched."""

from bisect import bisect_right

import pygame

from app.replay.playlist import SIZE, Playlist
from app.screens.clips import FPS
from app.screens.display import WINDOWED_SHARE
from app.screens.scene import INK

_JUMP_S = 5
_SPEEDS = 0.25, 16


def watch(playlist: Playlist) -> None:
    """Plays until the end, or until the window is closed."""
    pygame.display.init()
    try:
        pygame.display.set_caption(f"Playlab: {playlist.title}")
        # Not pygame.SCALED: that window cannot be smaller than the picture, and a laptop's screen can.
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(WINDOWED_SHARE)
        _play(
            playlist, pygame.display.set_mode(pygame.Rect((0, 0), SIZE).fit(desktop).size, pygame.RESIZABLE)
        )
    finally:
        pygame.display.quit()


def _play(playlist: Playlist, window: pygame.Surface) -> None:
    position, speed, paused = 0.0, 1.0, False
    clock = pygame.time.Clock()
    while position < playlist.frames:
        hint = f"Space {'plays' if paused else 'pauses'} · arrows seek, speed ×{speed:g} · N next"
        picture = pygame.image.frombuffer(playlist.frame(int(position), hint).data, SIZE, "RGB")
        place = picture.get_rect().fit(window.get_rect())
        window.fill(INK)
        window.blit(pygame.transform.smoothscale(picture, place.size), place)
        pygame.display.flip()
        elapsed_s = clock.tick(FPS) / 1000
        position += 0 if paused else elapsed_s * FPS * speed
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return
            match event.key if event.type == pygame.KEYDOWN else None:
                case pygame.K_ESCAPE:
                    return
                case pygame.K_SPACE:
                    paused = not paused
                case pygame.K_LEFT:
                    position = max(0, position - _JUMP_S * FPS)
                case pygame.K_RIGHT:
                    position = min(playlist.frames - 1, position + _JUMP_S * FPS)
                case pygame.K_UP:
                    speed = min(_SPEEDS[1], speed * 2)
                case pygame.K_DOWN:
                    speed = max(_SPEEDS[0], speed / 2)
                case pygame.K_n:
                    position = [*playlist.starts, playlist.frames - 1][
                        bisect_right(playlist.starts, position)
                    ]
