"""Shapes as PsychoPy stimuli."""

from collections import OrderedDict

from psychopy import visual

from app.screens.painting import patch
from app.screens.scene import Shape, Size

_KEPT = 200  # more than the fullest page holds


class Stimuli:
    """Keeps the latest ones, and gives the oldest a new picture: a dropped one holds its memory for long."""

    def __init__(self, window: visual.Window, size: Size) -> None:
        self._window, self._size = window, size
        self._kept: OrderedDict[Shape, visual.ImageStim] = OrderedDict()

    def get(self, shape: Shape) -> visual.ImageStim:
        if shape not in self._kept:
            self._kept[shape] = self._stimulus_for(shape)
        self._kept.move_to_end(shape)
        return self._kept[shape]

    def _stimulus_for(self, shape: Shape) -> visual.ImageStim:
        box, pixels = patch(shape)
        if len(self._kept) < _KEPT:
            stimulus = visual.ImageStim(self._window, pixels, autoLog=False)
        else:
            _, stimulus = self._kept.popitem(last=False)
            stimulus.image = pixels
        (x, y), (width, height) = box.centre, self._size
        stimulus.pos = 2 * x / width - 1, 1 - 2 * y / height
        stimulus.size = 2 * box.width / width, 2 * box.height / height
        return stimulus
