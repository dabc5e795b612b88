"""The pages around the games, and the pauses that may come over a page or a game."""

import math
from collections.abc import Callable

from app.screens.display import DOUBLE_CLICK_MS
from app.screens.painting import paint
from app.screens.platformer.keyboard import key_caps
from app.screens.platformer.window import GameWindow
from app.screens.prose import message_scene, paused_scene
from app.screens.scene import LINE, PAPER, Label, Panel, Scene, Shape, unit_of
from app.session.sitting import Sitting, Stopped
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.tasks.platformer.log import Outcome
from experiment_protocols.tasks.platformer.versions import GAME_KEYS

GAME_OVER_MS = 1500


class GamePages:
    def __init__(self, window: GameWindow, sitting: Sitting) -> None:
        self.window, self.sitting = window, sitting
        self._text = sitting.protocol.text
        self._unit = unit_of(window.size)

    def obstacle(self) -> str | None:
        """Why nothing may go on just now."""
        recorder = self.sitting.recorder
        if recorder.request == "stop":
            return "stop"
        if self.window.stop_wished:
            return "escape"
        return recorder.failure or recorder.request or (None if self.window.focused else "focus")

    def ready(self, number: int, count: int) -> None:
        heading = self._text("game_ready", number=number, count=count)
        (width, height), unit = self.window.size, self._unit

        def line(top: int, text: str, size: int) -> Label:
            return Label(
                Box(unit, height // 2 + top * unit, width - 2 * unit, 3 * unit), text, size, bold=size > unit
            )

        scene = [
            line(-9, heading, unit * 8 // 5),
            line(-5, self._text("game_keys"), unit),
            *self._key_row(height // 2 - 2 * unit),
            line(3, self._text("game_start"), unit),
        ]
        while not self._show_until("game_ready", scene, _has_space):
            self.pause(ask_to_go_on=False)

    def game_over(self, outcome: Outcome) -> None:
        """It takes no key, so that a last jump cannot start the next game."""
        end_ms = self.sitting.clock.now() + GAME_OVER_MS
        scene = message_scene(self.window.size, "# " + self._text(f"game_{outcome}"))
        while not self._show_until("game_over", scene, lambda _: self.sitting.clock.now() >= end_ms):
            self.pause(ask_to_go_on=False)

    def pause(self, ask_to_go_on: bool = True) -> None:
        """Covers the screen until every obstacle is gone, or raises `Stopped`."""
        self.sitting.note("paused", cause=self.obstacle())
        while obstacle := self.obstacle():
            if obstacle == "stop":
                raise Stopped
            if obstacle == "escape":
                self._ask_to_stop()
                continue
            advice = "click_to_go_on" if obstacle == "focus" else "call_experimenter"
            self._show("paused", self._paused(advice))
            while self.obstacle() == obstacle:
                self.window.poll()
            if ask_to_go_on and not self.obstacle():
                self._show_until("pause_over", self._paused("go_on_hint"), _has_space)
        self.sitting.note("continued")

    def _ask_to_stop(self) -> None:
        text = f"{self._text('stop_question').strip()}\n\n{self._text('stop_keys')}"
        self._show("stop_question", message_scene(self.window.size, text))
        deaf_until_ms = self.sitting.clock.now() + DOUBLE_CLICK_MS  # or a last jump might answer it
        while self.sitting.recorder.request != "stop":
            pressed = self._pressed(deaf_until_ms)
            if pressed & {"RETURN", "KP_ENTER"}:
                break
            if "SPACE" in pressed:
                self.window.stop_wished = False
                return
        raise Stopped

    def _show_until(self, name: str, scene: Scene, done: Callable[[set[str]], bool]) -> bool:
        """True once `done` says so of the keys just pressed, and False if an obstacle comes first."""
        self._show(name, scene)
        while not self.obstacle():
            if done(self._pressed()):
                return True
        return False

    def _show(self, name: str, scene: Scene) -> None:
        self.window.show(paint(scene, self.window.size))
        self.window.poll()  # what was pressed before the page could be seen is no answer to it
        self.sitting.note("screen", name=name)

    def _pressed(self, after_ms: float = -math.inf) -> set[str]:
        return {key.name for key in self.window.poll() if key.action == "down" and key.time_ms > after_ms}

    def _paused(self, advice: str) -> Scene:
        return paused_scene(self.window.size, self._text, advice, self.sitting.recorder.failure)

    def _key_row(self, top: int) -> Scene:
        """In one row, because their places on the keyboard would hint at what they do."""
        caps, unit = key_caps() | {"SPACE": self._text("space_bar")}, self._unit
        widths = [(10 if key == "SPACE" else 3) * unit for key in GAME_KEYS]
        left = (self.window.size[0] - sum(widths) - (len(widths) - 1) * unit) // 2
        shapes: list[Shape] = []
        for key, width in zip(GAME_KEYS, widths, strict=True):
            box = Box(left, top, width, 3 * unit)
            shapes += [
                Panel(box, PAPER, LINE, unit // 2),
                Label(box, caps.get(key, key), unit * 5 // 4, bold=True),
            ]
            left += width + unit
        return shapes


def _has_space(pressed: set[str]) -> bool:
    return "SPACE" in pressed
