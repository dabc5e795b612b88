"""What the PsychoPy window, the Pygame window and the preview's stand-in have in common."""

from abc import ABC, abstractmethod
from collections import deque

from app.clock import Clock
from app.screens.inputs import Input, pressed
from app.screens.scene import Panel, Scene, Size, unit_of
from experiment_protocols.equipment.geometry import Box


class Window(ABC):
    size: Size
    keyboard_only = False  # its pauses are answered by key, because the hands are on the keyboard
    photodiode = False  # whether each change of screen flips a patch between black and white
    refresh_hz: float | None = None  # as measured; None where a flip does not wait for the display

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.scene: Scene = ()
        self.pointer: tuple[int, int] | None = None
        self.focused = True
        self._inputs: deque[Input] = deque()
        self._patch_is_white = False

    @property
    def frame_ms(self) -> float:
        return 1000 / (self.refresh_hz or 60)

    @abstractmethod
    def show(self, scene: Scene) -> float:
        """Returns the onset: the moment the flip was done."""

    @abstractmethod
    def _read_input(self, wait: bool) -> None:
        """Stamps whatever has arrived and adds it to `_inputs`, after a very short wait if asked."""

    def prepare(self, scene: Scene) -> None:  # noqa: B027
        """Draws the scene out of sight, so that showing it takes only a flip."""

    def preload(self, shapes: Scene) -> None:  # noqa: B027
        """Paints shapes that a later scene may hold, so that drawing them is quick."""

    def hide_pointer(self) -> None:  # noqa: B027
        """Until it moves."""

    def move_pointer(self, x: float, y: float) -> None:
        self.pointer = round(x), round(y)

    def next_patch(self) -> list[Panel]:
        """The photodiode's patch in the bottom right corner, in the colour that it did not have last."""
        self._patch_is_white = not self._patch_is_white
        side, (width, height) = 3 * unit_of(self.size) // 2, self.size
        box = Box(width - side, height - side, side, side)
        return [Panel(box, "#ffffff" if self._patch_is_white else "#000000", None)] * self.photodiode

    def poll(self) -> Input | None:
        """The next input, or None after a very short wait."""
        if not self._inputs:
            self._read_input(wait=True)
        return self._inputs.popleft() if self._inputs else None

    def forget_input(self) -> None:
        """Drops what was done before the scene could be seen. Escape is kept."""
        self._read_input(wait=False)
        self._inputs = deque(event for event in self._inputs if pressed(event, "ESCAPE"))
