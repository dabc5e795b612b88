"""The platformer as the session, the console and a replay meet it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from app.screens.clips import Clip
from app.screens.fields import Illustration
from app.screens.prose import message_scene
from app.screens.scene import LINE, PAPER, Label, Panel, Picture, Scene, Shape, Size, unit_of
from app.session.block_run import BlockRun
from app.session.state import Screen
from app.session.task import Chip, Progress, TaskRunner
from app.tasks.platformer.clips import game_clip
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.key_log import TICKS_PER_SECOND, GameLog
from experiment_protocols.tasks.platformer.drawing import draw_level, scene_of
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.task import game_order
from experiment_protocols.tasks.platformer.versions import GAME_KEYS
from participants_db.records import BlockRecord, GameRecord

if TYPE_CHECKING:
    from app.screens.game_window import GameWindow

GAME_OVER_MS = 1500


class PlatformerRunner(TaskRunner):
    def run(self, run: BlockRun) -> None:
        stored, first = run.record.games, self.progress(run.record).done
        with run.game_window() as window:
            for place in range(first, len(game_order(self.block))):
                run.devices.before_trial(check_drift=False)
                at_once = run.state.skip_intro and place == first
                self._play(run, window, place, stored[place] if place < len(stored) else None, at_once)

    def progress(self, record: BlockRecord) -> Progress:
        order = game_order(self.block)
        chips = [*map(_chip, record.games), *map(Chip, order[len(record.games) :])]
        return Progress(sum(bool(game.log.outcome) for game in record.games), len(order), tuple(chips))

    def preview(self, run: BlockRun) -> None:
        size = run.pages.window.size
        for place, name in enumerate(game_order(self.block)):
            run.pages.wait_for_key("game_ready", self._ready_scene(size, place, {}), "SPACE")
            position = run.recorder.game_started(run.state.clock.now(), name)
            picture = ImageOps.contain(self._first_picture(name), size, Image.Resampling.NEAREST)
            box = Box.around(size[0] / 2, size[1] / 2, *picture.size)
            run.pages.wait_for_key("game", [Picture(box, picture)], "SPACE")
            ticks = self.settings.time_limit_s * TICKS_PER_SECOND
            run.recorder.game_progress(position, GameLog(ticks=ticks, outcome="timeout"))
        for outcome in ("won", "timeout"):
            self._game_over(run, outcome)

    def mirror(self, state: Any) -> Image.Image:
        name, physics = state
        return Image.fromarray(
            scene_of(self.settings.level, self.settings.versions[name]).draw(np.array(physics))
        )

    def replay_parts(self, record: BlockRecord) -> list[str]:
        return [game.game for game in record.games]

    def clips(self, record: BlockRecord, part: str, gaze: Samples | None) -> list[Clip]:
        return [game_clip(self.settings, game) for game in record.games if game.game == part]

    def illustrations(self, record: BlockRecord) -> dict[str, Illustration]:
        """The games as a question offers them. None is named, and two may look alike, so each is recalled."""
        text, found = self.block.text, {}
        keys_differ = len({self.settings.versions[game.game].keys for game in record.games}) > 1
        for number, game in enumerate(record.games, 1):
            keys, seconds = self.settings.versions[game.game].keys, round(game.log.ticks / TICKS_PER_SECOND)
            lines = [text("reminder_keys", left=keys.left, right=keys.right)] * keys_differ
            lines.append(text(f"reminder_{game.log.outcome}", seconds=seconds))
            found[game.game] = Illustration(
                self._first_picture(game.game), text("game_number", number=number), "\n".join(lines)
            )
        return found

    def _play(
        self, run: BlockRun, window: "GameWindow", place: int, stored: GameRecord | None, at_once: bool
    ) -> None:
        from app.screens.keyboard import key_caps  # Pygame would delay the first screen
        from app.tasks.platformer.live import LiveGame
        from app.tasks.platformer.view import GameView

        settings, name = self.settings, game_order(self.block)[place]
        rules = settings.level, settings.versions[name], settings.time_limit_s
        game = Game.resume(*rules, stored.log) if stored else Game(*rules)
        view = GameView(window, scene_of(settings.level, settings.versions[name]))
        if not at_once:
            run.pages.wait_for_key("game_ready", self._ready_scene(window.size, place, key_caps()), "SPACE")
        if stored:
            run.recorder.game_resumed(run.state.clock.now(), stored.position)
        position = stored.position if stored else run.recorder.game_started(run.state.clock.now(), name)
        self._game_over(run, LiveGame(run, window, view, game, position).play())

    def _game_over(self, run: BlockRun, outcome: str) -> None:
        """It takes no key, so that a last jump cannot start the next game."""
        scene = message_scene(run.pages.window.size, "# " + self.block.text(f"game_{outcome}"))
        run.pages.hold(run.pages.present(Screen("game_over"), scene), GAME_OVER_MS)

    def _first_picture(self, name: str) -> Image.Image:
        return Image.fromarray(draw_level(self.settings.level, self.settings.versions[name]))

    def _ready_scene(self, size: Size, place: int, caps: Mapping[str, str]) -> Scene:
        """The keys stand in one row, because their places on the keyboard would hint at what they do."""
        (width, height), unit, text = size, unit_of(size), self.block.text

        def line(top: int, words: str, size: int) -> Label:
            return Label(
                Box(unit, height // 2 + top * unit, width - 2 * unit, 3 * unit), words, size, bold=size > unit
            )

        shapes: list[Shape] = [
            line(-9, text("game_ready", number=place + 1), unit * 8 // 5),
            line(-5, text("game_keys"), unit),
            line(3, text("game_start"), unit),
        ]
        widths = [(10 if key == "SPACE" else 3) * unit for key in GAME_KEYS]
        left = (width - sum(widths) - (len(widths) - 1) * unit) // 2
        for key, key_width in zip(GAME_KEYS, widths, strict=True):
            box = Box(left, height // 2 - 2 * unit, key_width, 3 * unit)
            caption = text("space_bar") if key == "SPACE" else caps.get(key, key)
            shapes += [Panel(box, PAPER, LINE, unit // 2), Label(box, caption, unit * 5 // 4, bold=True)]
            left += key_width + unit
        return shapes


def _chip(game: GameRecord) -> Chip:
    log = game.log
    time = "out of time" if log.outcome == "timeout" else f"{log.ticks // TICKS_PER_SECOND} s"
    tone = {"won": "ok", "timeout": "warning", None: "active"}[log.outcome]
    return Chip(game.game, time + (f", died {log.deaths}×" if log.deaths else ""), tone)
