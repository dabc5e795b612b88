"""One game in the window, from its first picture to its end."""

from dataclasses import dataclass

from app.screens.platformer.pages import GamePages
from app.screens.platformer.view import GameView
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.log import Outcome, tick_at
from experiment_protocols.tasks.platformer.versions import GAME_KEYS

HAND_OVER_TICKS = 3  # 50 ms
# If the computer freezes for longer, the rest is taken off the game's clock: nobody could play then.
LONGEST_STALL_MS = 250
LAST_PICTURE_MS = 600


@dataclass
class FrameTiming:
    frames: int = 0  # that were due, one for each tick
    missed_frames: int = 0  # not shown before the next was due
    worst_frame_ms: float = 0.0  # the longest time between two frames
    stalled_ms: float = 0.0  # taken off the game's clock

    def count(self, due: int, on_time: bool, interval_ms: float) -> None:
        """Of the frames that were due only the last was drawn."""
        self.frames += due
        self.missed_frames += due - on_time
        self.worst_frame_ms = max(self.worst_frame_ms, interval_ms)


class LiveGame:
    def __init__(self, pages: GamePages, view: GameView, game: Game, position: int) -> None:
        self._pages, self._view, self._game, self._position = pages, view, game, position
        self._window, self._sitting = pages.window, pages.sitting
        self._timing = FrameTiming()

    def play(self) -> Outcome:
        """Returns when the game has ended and is on disk."""
        try:
            while not (outcome := self._game.outcome):
                self._run_until_obstacle()
                if not self._game.outcome:
                    self._pages.pause()
        finally:
            figures = {name: round(value, 1) for name, value in vars(self._timing).items()}
            self._sitting.note("timing", task="platformer", position=self._position, **figures)
        saved, end_ms = self._sitting.recorder.saved(), self._sitting.clock.now() + LAST_PICTURE_MS
        while not saved.is_set() or self._sitting.clock.now() < end_ms:
            self._window.poll()
            if self._pages.obstacle():
                self._pages.pause(ask_to_go_on=False)
                self._view.draw_all(self._game.state)
        return outcome

    def _run_until_obstacle(self) -> None:
        game, clock = self._game, self._sitting.clock
        self._view.draw_all(game.state)
        self._window.poll()
        now_ms = shown_ms = clock.now()
        origin_ms = now_ms - game.time_ms
        self._sitting.recorder.event(
            now_ms, "screen", name="game", position=self._position, game_ms=game.time_ms
        )
        # A direction that is already held acts at once. The space bar that started the game does not.
        for name in sorted(self._window.held.intersection(GAME_KEYS) - {"SPACE"}):
            game.key(game.time_ms, name, "down")
        drawn = handed_over = game.ticks
        while not game.outcome and not self._pages.obstacle():
            keys = self._window.poll()
            before_ms, now_ms = now_ms, keys[0].time_ms if keys else clock.now()
            stall_ms = max(0.0, now_ms - before_ms - LONGEST_STALL_MS)
            origin_ms += stall_ms
            self._timing.stalled_ms += stall_ms
            for key in keys:
                game.key(now_ms - origin_ms, key.name, key.action)
            game.advance_to(tick_at(now_ms - origin_ms))
            if game.ticks > drawn:
                self._view.draw_changes(game.state)
                last_ms, shown_ms = shown_ms, clock.now()
                self._timing.count(
                    game.ticks - drawn, tick_at(shown_ms - origin_ms) == game.ticks, shown_ms - last_ms
                )
                drawn = game.ticks
            if game.ticks >= handed_over + HAND_OVER_TICKS:
                handed_over = self._hand_over()
        game.release_keys(now_ms - origin_ms)
        self._hand_over()

    def _hand_over(self) -> int:
        self._sitting.recorder.game_progress(self._position, self._game.hand_over())
        return self._game.ticks
