"""The PsychoPy window: it shows scenes, and stamps input as it arrives."""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from psychopy import logging, platform_specific, visual
from pyglet import gl
from pyglet.window import key, mouse

from app.clock import Clock
from app.screens.display import POLL_S, TITLE
from app.screens.inputs import EXPERIMENTER_KEY, Click, Drag, Key, Typed, Uncovered
from app.screens.monitors import monitor_at, window_size
from app.screens.refresh import measure_refresh_hz
from app.screens.scene import BACKGROUND, Scene, Size
from app.screens.stimuli import Stimuli
from app.screens.window import Window
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.errors import PlaylabError

_MOVE_S = 3
_STAY_AWAKE_S = 20
_KEY_NAMES = {key.ENTER: "RETURN", key.NUM_ENTER: "KP_ENTER"}
if (
    sys.platform == "linux"
):  # under a layout with no Latin letters, a key is named by its place, as on Windows
    _KEY_NAMES |= {
        key.user_key(keycode): letter
        for first, row in ((24, "QWERTYUIOP"), (38, "ASDFGHJKL"), (52, "ZXCVBNM"))
        for keycode, letter in enumerate(row, first)
    }


class PsychoPyWindow(Window):
    """Scenes are still, so it flips only when one changes and spends the rest of its time listening."""

    def __init__(self, screen: int, windowed: bool) -> None:
        super().__init__(Clock())
        self.screen, self.windowed = screen, windowed
        self._prepared: Scene | None = None
        self._uncovered = self._pointer_hidden = False
        self._awake_until = 0.0
        self.open()
        self.refresh_hz = measure_refresh_hz(self._flip)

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
            self.refresh_hz = measure_refresh_hz(self._flip)

    def open(self) -> None:
        self.psychopy_number, screen = monitor_at(self.screen)
        logging.console.setLevel(logging.ERROR)
        self._window = visual.Window(
            window_size(screen, self.windowed),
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
        self.is_open = self.focused = True
        if sys.platform == "linux":
            self._compose_dead_keys()
            if not self.windowed:
                self._settle_on(screen)
        if sys.platform == "win32" and self.windowed:
            handle._interval = False  # or pyglet waits for the compositor before the swap. See _flip
        self.size = int(self._window.frameBufferSize[0]), int(self._window.frameBufferSize[1])
        # A Retina screen reports the pointer in points and draws in pixels.
        self._scale = self.size[0] / handle.width
        self.screen_size: Size = round(screen.width * self._scale), round(screen.height * self._scale)
        self._stimuli = Stimuli(self._window, self.size)
        handle.push_handlers(self)
        handle.set_mouse_visible(True)
        handle.activate()
        self.show([])

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._inputs.clear()
            self.pointer = self._prepared = None
            self._window.close()

    def prepare(self, scene: Scene) -> None:
        if self._prepared is not None:
            self._window.clearBuffer()
        for shape in scene:
            self._stimuli.get(shape).draw()
        gl.glFlush()
        self._prepared = scene

    def preload(self, shapes: Scene) -> None:
        for shape in shapes:
            self._stimuli.get(shape)

    def show(self, scene: Scene) -> float:
        if scene != self._prepared:
            self.prepare(scene)
        self.scene, self._prepared, self._uncovered = scene, None, False
        for patch in self.next_patch():
            self._stimuli.get(patch).draw()
        self._flip()
        return self.clock.now()

    def hide_pointer(self) -> None:
        self._handle.set_mouse_visible(False)
        self._pointer_hidden = True

    @contextmanager
    def making_way(self) -> Iterator[None]:
        """For another program's window. On Windows and macOS, a full-screen one would stay on top of it."""
        if sys.platform != "linux":
            self._handle.set_visible(False)
        yield
        if sys.platform != "linux":
            self._handle.set_visible(True)
        self._handle.activate()

    def move_pointer(self, x: float, y: float) -> None:
        super().move_pointer(x, y)
        self._handle.set_mouse_position(round(x / self._scale), round((self.size[1] - y) / self._scale))

    def _flip(self) -> None:
        self._window.flip()
        if sys.platform == "win32" and self.windowed:
            ctypes.windll.dwmapi.DwmFlush()  # the compositor shows the swapped picture at its next pass

    def _read_input(self, wait: bool) -> None:
        if wait:
            time.sleep(POLL_S)
        self._handle.dispatch_events()
        # It comes before any input that came with it, which may have been aimed at the other window.
        if self._uncovered:
            self._inputs.appendleft(Uncovered(self.show(self.scene)))
        if (now := time.monotonic()) > self._awake_until:  # PsychoPy sees to this only when it flips
            platform_specific.sendStayAwake()
            self._awake_until = now + _STAY_AWAKE_S

    def _compose_dead_keys(self) -> None:
        """X composes an accent only for the window that its input context names, and pyglet's keys come to a
        child of that one.
        """
        from pyglet.libs.x11 import xlib

        handle, look_up = self._handle, self._handle._event_text_symbol

        def in_own_window(event: Any) -> Any:
            event.xany.window = handle._window
            text, symbol = look_up(event)
            # X puts the composed letter back in the queue, where later keys would overtake it.
            composed = xlib.XEvent()
            if xlib.XCheckTypedWindowEvent(
                handle._x_display, handle._window, xlib.KeyPress, ctypes.byref(composed)
            ):
                if composed.xkey.keycode:
                    xlib.XPutBackEvent(handle._x_display, ctypes.byref(composed))
                else:
                    text, _ = look_up(composed)
            return text, symbol

        handle._event_text_symbol = in_own_window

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
        if not self.focused:  # not every desktop gives the focus to a window that is clicked
            self._handle.activate()
        return True

    def on_mouse_motion(self, x: float, y: float, *_: float) -> bool:
        self.pointer = self._point(x, y)
        if self._pointer_hidden:
            self._pointer_hidden = False
            self._handle.set_mouse_visible(True)
        return True

    on_mouse_enter = on_mouse_motion

    def on_mouse_drag(self, x: float, y: float, *_: float) -> bool:
        if self._inputs and isinstance(self._inputs[-1], Drag):
            self._inputs.pop()
        self._inputs.append(Drag(self.clock.now(), *self._point(x, y)))
        return self.on_mouse_motion(x, y)

    def on_mouse_leave(self, *_: float) -> bool:
        self.pointer = None
        return True

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        time_ms, name = self.clock.now(), _KEY_NAMES.get(symbol) or key.symbol_string(symbol).lstrip("_")
        if symbol == key.TAB and modifiers & key.MOD_SHIFT:
            name = "BACK_TAB"
        elif name == "E" and modifiers & key.MOD_CTRL:
            name = EXPERIMENTER_KEY
        if symbol != key.BACKSPACE:  # see on_text_motion
            self._inputs.append(Key(time_ms, name))
        return True

    def on_text(self, text: str) -> bool:
        if text.isprintable():
            self._inputs.append(Typed(self.clock.now(), text))
        return True

    def on_text_motion(self, motion: int) -> bool:
        if motion == key.MOTION_BACKSPACE:  # unlike a key press, this repeats while held
            self._inputs.append(Key(self.clock.now(), "BACKSPACE"))
        return True

    def on_close(self) -> bool:
        self._inputs.append(Key(self.clock.now(), "ESCAPE"))
        return True

    def on_activate(self) -> None:
        self.focused = True

    def on_deactivate(self) -> None:
        self.focused = False

    def on_expose(self) -> None:
        self._uncovered = True
