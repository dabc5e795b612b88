"""What Playlab changes in ioHub's EyeLink plug-in. It runs in ioHub's server.

Left alone, the plug-in sends its defaults (250 Hz, the right eye and a screen of 500 x 281 mm) over what the
lab set on the Host PC, and puts the EDF file beside the script.
"""

import re
from contextlib import chdir
from pathlib import Path
from typing import Any

REPLY_MS = 300
YES, NO = ("1", "YES", "ON", "TRUE", "DIAMETER"), ("0", "NO", "OFF", "FALSE", "AREA")
EYES = {0: "left", 1: "right", 2: "both"}
FILTERS = {0: "off", 1: "standard", 2: "extra"}


def extend(plug_in: Any) -> None:
    """Stops the class from sending its defaults, and gives it the methods that the bridge calls."""
    plug_in._send_runtime_settings = plug_in._setRuntimeSettings
    plug_in._setRuntimeSettings = plug_in._eyelinkSetScreenPhysicalData = lambda *_: None
    plug_in.prepare, plug_in.describe, plug_in.fetch_edf = prepare, describe, fetch_edf


def prepare(tracker: Any, settings: dict[str, Any]) -> str | None:
    """Sends the screen and the lab's own settings, and opens the EDF file. Returns a problem, if any."""
    link, config = tracker._eyelink, settings["config"]
    if link.getDummyMode() and not config.get("enable_interface_without_connection"):
        return "The EyeLink did not connect. Check that its Host program is running."
    if settings["edf"] and link.openDataFile(settings["edf"]["on_host"]):
        return "The EyeLink cannot open an EDF file. Free some space on its Host PC."
    _send_screen(link, tracker._display_device.getBounds(), settings["screen_mm"])
    chosen = dict(config.get("runtime_settings", {}))
    rate_hz = chosen.pop("sampling_rate", None)
    # The rates depend on the number of eyes, so that is changed at a rate which every mode has.
    tracker._send_runtime_settings({"sampling_rate": 500, **chosen} if "track_eyes" in chosen else chosen)
    if rate_hz:
        tracker._send_runtime_settings({"sampling_rate": rate_hz})
    else:
        _choose_full_rate(tracker)
    return None


def describe(tracker: Any) -> dict[str, Any]:
    """The settings in force, by the tracker's own account. It must be recording."""
    link = tracker._eyelink
    eye, rate_hz, corneal_reflection, file_filter, link_filter = link.getModeData()
    diameter = _read(tracker, "pupil_size_diameter")
    measure = " diameter" if diameter in YES else " area" if diameter in NO else ""
    return {
        "eyes": EYES.get(eye, "unknown"),
        "pupil_unit": f"arbitrary{measure}",
        "rate_hz": rate_hz if rate_hz > 0 else None,
        "settings": {
            "version": link.getTrackerVersionString(),
            "mode": "pupil-CR" if corneal_reflection else "pupil only",
            "file_filter": FILTERS.get(file_filter),
            "link_filter": FILTERS.get(link_filter),
            "ellipse_fit": _read(tracker, "use_ellipse_fitter") in YES,
        },
    }


def fetch_edf(tracker: Any, on_host: str, path: str) -> str | None:
    """Ends the recording and copies its file from the Host PC. Returns a problem, if any."""
    link, target = tracker._eyelink, Path(path)
    draft = target.with_name(on_host)
    try:
        tracker.setRecordingState(False)
        link.setOfflineMode()
        link.closeDataFile()
        target.parent.mkdir(parents=True, exist_ok=True)
        with chdir(target.parent):  # the maker's library takes paths only in ASCII on some systems
            size = link.receiveDataFile(on_host, on_host)
        if size <= 0 or draft.stat().st_size != size:
            return "the transfer was incomplete"
        draft.replace(target)
    except (RuntimeError, OSError) as error:
        return str(error)
    finally:
        draft.unlink(missing_ok=True)
    return None


def _send_screen(link: Any, bounds: tuple[int, int, int, int], screen_mm: list[float] | None) -> None:
    left, top, right, bottom = bounds
    link.sendCommand(f"screen_pixel_coords = 0 0 {right - left - 1} {bottom - top - 1}")
    link.sendMessage(f"DISPLAY_COORDS 0 0 {right - left - 1} {bottom - top - 1}")
    if screen_mm:
        x, y, distance = screen_mm[0] / 2, screen_mm[1] / 2, screen_mm[2]
        link.sendCommand(f"screen_phys_coords = {-x:.1f}, {y:.1f}, {x:.1f}, {-y:.1f}")
        link.sendCommand(f"screen_distance = {distance:.0f}")


def _choose_full_rate(tracker: Any) -> None:
    """The highest that the tracker lists for its number of eyes, and then accepts."""
    binocular = _read(tracker, "binocular_enabled") in YES
    modes = re.findall(r"(\d+)([A-Z]*)", _read(tracker, "read_mode_list"))
    for rate in sorted({int(rate) for rate, marks in modes if ("B" in marks) == binocular}, reverse=True):
        tracker._eyelink.sendCommand(f"sample_rate = {rate}")
        if _read(tracker, "sample_rate") == str(rate):
            return


def _read(tracker: Any, name: str) -> str:
    reply = tracker._readResultFromTracker(name, REPLY_MS)
    return reply.strip().upper() if isinstance(reply, str) else ""
