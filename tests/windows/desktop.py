"""A hand on Windows' own mouse and keyboard, with the methods of `tests.support.display.Display`."""

import os
import sys
import time

import pytest

needs_the_desktop = pytest.mark.skipif(
    sys.platform != "win32" or not os.environ.get("PLAYLAB_DESKTOP"),
    reason="it takes over a Windows desktop: scripts/test_windows.py runs it under Wine",
)
if sys.platform == "win32":
    import win32api
    import win32con
    import win32gui


class Desktop:
    def click(self, x, y):
        win32api.SetCursorPos((round(x), round(y)))
        time.sleep(0.03)
        for action in (win32con.MOUSEEVENTF_LEFTDOWN, win32con.MOUSEEVENTF_LEFTUP):
            win32api.mouse_event(action, 0, 0)

    def key(self, *names):
        for name in names:
            code = getattr(win32con, f"VK_{name.upper()}", None) or ord(name.upper())
            for action in (0, win32con.KEYEVENTF_KEYUP):
                win32api.keybd_event(code, win32api.MapVirtualKey(code, 0), action)
                time.sleep(0.02)

    def type(self, text):
        self.key(*text)

    def terminals(self):
        """The titles of the terminal windows that show."""
        windows = []
        win32gui.EnumWindows(lambda window, _: windows.append(window) or True, None)
        shown = filter(win32gui.IsWindowVisible, windows)
        return [win32gui.GetWindowText(each) for each in shown if "Console" in win32gui.GetClassName(each)]
