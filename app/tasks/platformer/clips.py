"""A game, replayed from its keys, as a clip."""

import numpy as np
from PIL import Image, ImageOps

from analysis.export.video import Frame
from app.screens.clips import FPS, PICTURE, Clip
from experiment_protocols.key_log import TICKS_PER_SECOND, KeyEvent
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.settings import PlatformerSettings
from participants_db.records import GameRecord


def game_clip(settings: PlatformerSettings, game: GameRecord) -> Clip:
    from experiment_protocols.tasks.platformer.replay import replay_game  # numba is slow to import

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
