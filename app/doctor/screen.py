"""The participant's screen: its size, its refresh, and how promptly input is read."""

from collections.abc import Iterator, Sequence
from statistics import median, quantiles
from typing import NamedTuple

from app.doctor.finding import Finding
from app.screens.display import require_display
from app.screens.refresh import intervals_ms
from app.screens.scene import Size
from app.start.equipment import check_screen
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design

LEAST_REFRESH_HZ = 58
SLOW_POLL_MS = 2
_FRAMES, _POLLS = 180, 3000


class Display(NamedTuple):
    """What was measured in the real windows."""

    screen_px: Size
    graphics: str
    refresh_hz: float | None
    game_refresh_hz: float | None
    frame_intervals_ms: Sequence[float]
    poll_intervals_ms: Sequence[float]


def measure_display(screen: int) -> Display:
    require_display(instead="Run this at the lab's computer.")
    from pyglet.gl import gl_info

    from app.screens.game_window import GameWindow
    from app.screens.prose import message_scene
    from app.screens.psychopy_window import PsychoPyWindow  # PsychoPy takes seconds to load

    with PsychoPyWindow(screen, windowed=False) as window:
        scene = message_scene(window.size, "# Checking the screen\nThis takes a few seconds.")
        window.show(scene)
        frames, polls = intervals_ms(lambda: window.show(scene), _FRAMES), intervals_ms(window.poll, _POLLS)
        graphics = f"{gl_info.get_renderer()}, OpenGL {gl_info.get_version()}"
        with GameWindow(window.clock, screen, windowed=False, vsync=bool(window.refresh_hz)) as game_window:
            window.close()
            return Display(
                window.screen_size, graphics, window.refresh_hz, game_window.refresh_hz, frames, polls
            )


def timing_findings(display: Display) -> Iterator[Finding]:
    yield Finding("Graphics", "ok", f"{display.graphics}.")
    yield _refresh_finding(display)
    period, intervals = 1000 / (display.refresh_hz or 60), display.frame_intervals_ms
    dropped = sum(interval > 1.5 * period for interval in intervals)
    text = f"{dropped} of {len(intervals)} came late; the longest took {max(intervals):.0f} ms."
    if dropped > 0.01 * len(intervals):
        yield Finding("Dropped frames", "warning", f"{text} Close other programs, and check again.")
    else:
        yield Finding("Dropped frames", "ok", text)
    polls = display.poll_intervals_ms
    usual, slow = median(polls), quantiles(polls, n=100)[-1]
    text = f"Read every {usual:.2f} ms (median; 99th percentile {slow:.2f}, longest {max(polls):.1f})."
    if slow > SLOW_POLL_MS:
        yield Finding("Input", "warning", f"{text} Close other programs, and turn off power saving.")
    else:
        yield Finding("Input", "ok", text)


def _refresh_finding(display: Display) -> Finding:
    remedy = "Turn on vertical sync in the graphics driver, and do not work over a remote desktop."
    if display.refresh_hz is None:
        text = "Pictures are not timed by the screen's refresh, so onsets may be a frame off."
        return Finding("Refresh", "warning", f"{text} {remedy}")
    rate = f"{display.refresh_hz:g} Hz."
    if display.refresh_hz < LEAST_REFRESH_HZ:
        return Finding(
            "Refresh", "warning", f"{rate} Set the screen to 60 Hz or more, or the games will stutter."
        )
    if display.game_refresh_hz is None:
        return Finding(
            "Refresh", "warning", f"{rate} The games' window does not wait for it, and may tear. {remedy}"
        )
    return Finding("Refresh", "ok", rate)


def size_finding(station: Station, screen_px: Size, design: Design) -> Finding:
    geometry = station.geometry(screen_px, screen_px)
    text = "{} x {} pixels, {:.0f} to a degree of visual angle.".format(*screen_px, geometry.px_per_degree)
    try:
        check_screen(design, geometry)
    except PlaylabError as error:
        return Finding("Screen", "problem", f"{text} {error}")
    return Finding("Screen", "ok", text)
