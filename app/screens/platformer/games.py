"""A sitting's games, one after another."""

import gc

from app.screens.platformer.live import LiveGame
from app.screens.platformer.pages import GamePages
from app.screens.platformer.view import GameView
from app.screens.platformer.window import GameWindow
from app.session.sitting import Sitting
from experiment_protocols.platformer.drawing import scene_of
from experiment_protocols.platformer.game import Game
from experiment_protocols.platformer.log import GameLog
from participants_db.records import GameRecord

GAME_OVER_MS = 1500


def play_games(sitting: Sitting, played: list[GameRecord]) -> None:
    """Plays what earlier sittings left of the session's games. Raises `Stopped` if someone stops it."""
    stored = {record.position: record.log for record in played}
    positions = range(1, len(sitting.session.cell.games) + 1)
    left = [position for position in positions if position not in stored or not stored[position].outcome]
    if not left:
        return
    gc.freeze()  # a full collection of all that PsychoPy loaded would take several frames
    try:
        with GameWindow(sitting.clock, sitting.session.station.screen, sitting.windowed) as window:
            pages = GamePages(window, sitting)
            for position in left:
                _play(
                    pages, position, stored.get(position), at_once=sitting.skip_intro and position == left[0]
                )
    finally:
        gc.unfreeze()


def _play(pages: GamePages, position: int, stored: GameLog | None, at_once: bool) -> None:
    sitting, order = pages.sitting, pages.sitting.session.cell.games
    settings, name = sitting.protocol.platformer, order[position - 1]
    rules = settings.level, settings.versions[name], settings.time_limit_s
    game = Game.resume(*rules, stored) if stored else Game(*rules)
    view = GameView(pages.window, scene_of(settings.level, settings.versions[name]))
    if not at_once:
        pages.ready(position, len(order))
    if stored:
        sitting.recorder.game_resumed(sitting.clock.now(), position)
    else:
        sitting.recorder.game_started(sitting.clock.now(), position, name)
    LiveGame(pages, view, game, position).play()
    pages.hold("game_over", sitting.protocol.text(f"game_{game.outcome}"), GAME_OVER_MS)
