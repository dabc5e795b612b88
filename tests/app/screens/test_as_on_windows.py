"""What Windows needs, with its answers mocked: none of this has run there."""

import ctypes
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pyglet.canvas
import pytest
import serial

from app.screens.display import require_display
from app.screens.monitors import monitors
from app.trackers.ports import open_port
from experiment_protocols.errors import PlaylabError


def test_a_scaled_desktop_does_not_stretch_the_windows(monkeypatch):
    monkeypatch.setattr(ctypes, "windll", Mock(), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    require_display()
    ctypes.windll.shcore.SetProcessDpiAwareness.assert_called_once_with(2)


def test_the_main_monitor_is_screen_0_wherever_pyglet_lists_it(monkeypatch):
    screens = [SimpleNamespace(x=x, y=0, width=1920, height=1080) for x in (-1920, 0, 1920)]
    monkeypatch.setattr(pyglet.canvas, "get_display", lambda: Mock(get_screens=lambda: screens))
    monkeypatch.setattr(sys, "platform", "win32")
    assert [monitor.psychopy_number for monitor in monitors()] == [1, 0, 2]


def test_a_busy_port_is_recognised_in_any_language(monkeypatch):
    refusal = f"could not open port 'COM3': {PermissionError(13, 'Erişim engellendi.')!r}"
    monkeypatch.setattr(serial, "serial_for_url", Mock(side_effect=serial.SerialException(refusal)))
    with pytest.raises(PlaylabError, match="another program is using it"):
        open_port("COM3", 57_600, 0)
