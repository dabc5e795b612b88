"""A sitting's games, one after another."""

from app.screens.platformer.live import LiveGame
from app.screens.platformer.pages import GamePages
from app.screens.platformer.view import GameView
from app.screens.platformer.window import GameWindow
from app.session.sitting import Sitting
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.log import GameLog
from participants_db.records import GameRecord


def play_games(window: GameWindow, sitting: Sitting, played: list[GameRecord]) -> None:
    """Plays what earlier sittings left of the session's games. Raises `Stopped` if someone stops it."""
    stored = {record.position: record.log for record in played}
    positions = range(1, len(sitting.session.cell.games) + 1)
    left = [position for position in positions if position not in stored or not stored[position].outcome]
    pages = GamePages(window, sitting)
    for position in left:
        _play(pages, position, stored.get(position), at_once=sitting.skip_intro and position == left[0])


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
    pages.game_over(LiveGame(pages, view, game, position).play())
