"""Windows' display scaling, which would put clicks, AOIs and gaze in different pixels."""

import ctypes
import sys

_PER_MONITOR_DPI = 2


def use_real_pixels() -> None:
    """Before any window opens. Neither PsychoPy nor Pygame keeps Windows from stretching what they draw."""
    if sys.platform == "win32":
        ctypes.windll.shcore.SetProcessDpiAwareness(_PER_MONITOR_DPI)
