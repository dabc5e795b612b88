"""The PsychoPy window: it shows scenes, and stamps input as it arrives."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from psychopy import logging, platform_specific, visual
from pyglet import gl
from pyglet.window import key, mouse

from app.clock import Clock
from app.screens.display import POLL_S, TITLE, WINDOWED_SHARE
from app.screens.inputs import Click, Input, Key, KeyName, Typed
from app.screens.monitors import monitor_at
from app.screens.scene import BACKGROUND, Scene, Size
from app.screens.stimuli import Stimuli
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.errors import PlaylabError

_MOVE_S = 3
_STAY_AWAKE_S = 20
_KEYS: dict[int, KeyName] = {
    key.ENTER: "enter",
    key.NUM_ENTER: "enter",
    key.TAB: "tab",
    key.ESCAPE: "escape",
}


class Window:
    """Scenes are still, so it flips only when one changes and spends the rest of its time listening."""

    def __init__(self, screen: int, windowed: bool) -> None:
        self.screen, self.windowed = screen, windowed
        self.clock = Clock()
        self.scene: Scene = ()
        self._prepared: Scene | None = None
        self.pointer: tuple[int, int] | None = None
        self._inputs: deque[Input] = deque()
        self._uncovered = self._pointer_hidden = False
        self._awake_until = 0.0
        self.open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def move(self, screen: int, windowed: bool) -> None:
        if (screen, windowed) != (self.screen, self.windowed):
            monitor_at(screen)
            self.close()
            self.screen, self.windowed = screen, windowed
            self.open()

    def open(self) -> None:
        self.psychopy_number, screen = monitor_at(self.screen)
        share = WINDOWED_SHARE if self.windowed else 1
        logging.console.setLevel(logging.ERROR)
        self._window = visual.Window(
            (int(screen.width * share), int(screen.height * share)),
            screen=self.psychopy_number,
            fullscr=not self.windowed,
            allowGUI=True,
            color=BACKGROUND,
            colorSpace="hex",
            units="norm",
            winType="pyglet",
            title=TITLE,
            checkTiming=False,
            autoLog=False,
        )
        handle = self._handle = self._window.winHandle
        self._is_open = True
        if sys.platform == "linux" and not self.windowed:
            self._settle_on(screen)
        self.size: Size = int(self._window.frameBufferSize[0]), int(self._window.frameBufferSize[1])
        # A Retina screen reports the pointer in points and draws in pixels.
        self._scale = self.size[0] / handle.width
        self.screen_size: Size = round(screen.width * self._scale), round(screen.height * self._scale)
        self._stimuli = Stimuli(self._window, self.size)
        handle.push_handlers(self)
        handle.set_mouse_visible(True)
        handle.activate()
        self.show([])

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._inputs.clear()
            self.pointer = self._prepared = None
            self._window.close()

    def prepare(self, scene: Scene) -> None:
        """Draws the scene out of sight, so that showing it takes only a flip."""
        if self._prepared is not None:
            self._window.clearBuffer()
        for shape in scene:
            self._stimuli.draw(shape)
        gl.glFlush()
        self._prepared = scene

    def show(self, scene: Scene) -> float:
        """Returns the onset: the moment the flip was done."""
        if scene != self._prepared:
            self.prepare(scene)
        self.scene, self._prepared, self._uncovered = scene, None, False
        self._window.flip()
        return self.clock.now()

    def hide_pointer(self) -> None:
        """Until it moves."""
        self._handle.set_mouse_visible(False)
        self._pointer_hidden = True

    @contextmanager
    def making_way(self) -> Iterator[None]:
        """For another program's window. On Windows, a full-screen one would stay on top of it."""
        if sys.platform == "win32":
            self._handle.set_visible(False)
        yield
        if sys.platform == "win32":
            self._handle.set_visible(True)
        self._handle.activate()

    def poll(self) -> Input | None:
        """The next input, or None after a very short wait."""
        if not self._inputs:
            time.sleep(POLL_S)
            self._handle.dispatch_events()
            if self._uncovered and not self._inputs:
                self.show(self.scene)
            if (now := time.monotonic()) > self._awake_until:  # PsychoPy sees to this only when it flips
                platform_specific.sendStayAwake()
                self._awake_until = now + _STAY_AWAKE_S
        return self._inputs.popleft() if self._inputs else None

    def forget_input(self) -> None:
        """Drops what was done before the scene could be seen. A wish to stop is kept."""
        self._handle.dispatch_events()
        self._inputs = deque(event for event in self._inputs if event[1:] == ("escape",))

    def _settle_on(self, screen: Box) -> None:
        """Some X window managers open every full-screen window on the first monitor."""
        handle, corner = self._handle, (screen.left, screen.top)
        if handle.get_location() == corner:
            return
        handle.set_location(*corner)
        deadline = time.monotonic() + _MOVE_S
        while handle.get_location() != corner:
            if time.monotonic() > deadline:
                self.close()
                raise PlaylabError(
                    f"The desktop keeps the window off screen {self.screen}. "
                    "Make that monitor the primary one, and choose screen 0."
                )
            time.sleep(0.01)
        # pyglet ignores a full-screen window's new size, and has no public way to be told.
        handle._width, handle._height = screen.width, screen.height
        handle._update_view_size()
        handle.dispatch_events()
        self._window.viewport = self._window.scissor = (0, 0, screen.width, screen.height)

    def _point(self, x: float, y: float) -> tuple[int, int]:
        return int(x * self._scale), self.size[1] - int(y * self._scale)

    # pyglet calls the handlers below. Returning True keeps PsychoPy's own buffers from growing.

    def on_mouse_press(self, x: float, y: float, button: int, _: int) -> bool:
        self.pointer = self._point(x, y)
        if button == mouse.LEFT:
            self._inputs.append(Click(self.clock.now(), *self.pointer))
        return True

    def on_mouse_motion(self, x: float, y: float, *_: float) -> bool:
        self.pointer = self._point(x, y)
        if self._pointer_hidden:
            self._pointer_hidden = False
            self._handle.set_mouse_visible(True)
        return True

    on_mouse_drag = on_mouse_enter = on_mouse_motion

    def on_mouse_leave(self, *_: float) -> bool:
        self.pointer = None
        return True

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        with suppress(KeyError):
            name = "back_tab" if symbol == key.TAB and modifiers & key.MOD_SHIFT else _KEYS[symbol]
            self._inputs.append(Key(self.clock.now(), name))
        return True

    def on_text(self, text: str) -> bool:
        if text.isprintable():
            self._inputs.append(Typed(self.clock.now(), text))
        return True

    def on_text_motion(self, motion: int) -> bool:
        if motion == key.MOTION_BACKSPACE:  # unlike a key press, this repeats while held
            self._inputs.append(Key(self.clock.now(), "backspace"))
        return True

    def on_close(self) -> bool:
        self._inputs.append(Key(self.clock.now(), "escape"))
        return True

    def on_expose(self) -> None:
        self._uncovered = True
