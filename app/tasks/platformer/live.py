"""One game in the window, from its first picture to its end."""

from dataclasses import dataclass

from app.screens.game_window import GameWindow
from app.screens.inputs import Key
from app.screens.refresh import FramePacer
from app.session.block_run import LONGEST_STALL_MS, BlockRun
from app.session.state import Screen
from app.tasks.platformer.view import GameView
from experiment_protocols.key_log import TICKS_PER_SECOND, Outcome, tick_at
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.versions import GAME_KEYS

HAND_OVER_TICKS = 3  # 50 ms
LAST_PICTURE_MS = 600


@dataclass
class FrameTiming:
    frames: int = 0  # that were due, one for each refresh
    missed_frames: int = 0  # refreshes that showed the frame before again
    worst_frame_ms: float = 0.0  # the longest time between two frames
    stalled_ms: float = 0.0  # taken off the game's clock

    def count(self, missed: int, interval_ms: float) -> None:
        self.frames += 1 + missed
        self.missed_frames += missed
        self.worst_frame_ms = max(self.worst_frame_ms, interval_ms)


class LiveGame:
    def __init__(self, run: BlockRun, window: GameWindow, view: GameView, game: Game, position: int) -> None:
        self._window, self._view, self._game, self._position = window, view, game, position
        self._run, self._pages, self._state = run, run.pages, run.state
        self._timing = FrameTiming()

    def play(self) -> Outcome:
        """Returns when the game has ended and is on disk."""
        state, pages = self._state, self._pages
        try:
            while not (outcome := self._game.outcome):
                self._run_until_pause()
                if not self._game.outcome:
                    pages.pause()
            self._run.devices.mark("end", self._position, state.clock.now())
        finally:
            figures = {name: round(value, 1) for name, value in vars(self._timing).items()}
            state.log(
                "timing",
                task="platformer",
                position=self._position,
                refresh_hz=self._window.refresh_hz,
                **figures,
            )
        saved, end_ms = state.recorder.saved(), state.clock.now() + LAST_PICTURE_MS
        while not saved.is_set() or state.clock.now() < end_ms:
            pages.poll()
            if pages.pause_reason():
                pages.pause()
                self._view.draw_all(self._game.state)
        state.mirror_state = None
        return outcome

    def _run_until_pause(self) -> None:
        game, clock, pages = self._game, self._state.clock, self._pages
        self._window.scene, self._state.screen = (), Screen("game")
        self._window.hide_pointer()
        self._view.draw_all(game.state)
        now_ms = shown_ms = clock.now()
        pacer = FramePacer(self._window.refresh_hz, shown_ms)
        self._window.forget_input()
        origin_ms = now_ms - game.time_ms
        self._state.recorder.event(
            now_ms, "screen", name="game", position=self._position, game_ms=game.time_ms
        )
        self._run.devices.mark("start", self._position, now_ms)
        # A direction that is already held acts at once. The space bar that started the game does not.
        for name in sorted(self._window.held.intersection(GAME_KEYS) - {"SPACE"}):
            game.key(game.time_ms, name, "down")
        handed_over = game.ticks
        while not game.outcome and not pages.pause_reason():
            event = pages.poll()
            before_ms, now_ms = now_ms, event.time_ms if event else clock.now()
            # Nobody could play during a freeze, so most of it is taken off the game's clock.
            stall_ms = max(0.0, now_ms - before_ms - LONGEST_STALL_MS)
            origin_ms += stall_ms
            self._timing.stalled_ms += stall_ms
            if isinstance(event, Key):
                game.key(now_ms - origin_ms, event.name, event.action)
            game.advance_to(tick_at(now_ms - origin_ms))
            if (event is None and pacer.is_due(clock.now())) or game.outcome:
                ticks = (pacer.refresh_ms - origin_ms) * TICKS_PER_SECOND / 1000
                share = 0 if game.outcome else min(max(ticks - game.ticks, 0), 1.25)
                self._view.draw_changes(game.state, game.next_state(), share)
                last_ms, shown_ms = shown_ms, clock.now()
                self._timing.count(pacer.flipped(shown_ms), shown_ms - last_ms)
                if game.ticks >= handed_over + HAND_OVER_TICKS:  # straight after a flip, it delays none
                    handed_over = self._hand_over()
        game.release_keys(now_ms - origin_ms)
        self._hand_over()

    def _hand_over(self) -> int:
        game, recorder = self._game, self._state.recorder
        bonus = self._run.block.settings.win_points * (game.outcome == "won")
        recorder.game_progress(self._position, game.hand_over(), bonus)
        self._state.mirror_state = [recorder.record.games[self._position - 1].game, game.state.tolist()]
        return game.ticks
