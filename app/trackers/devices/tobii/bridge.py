"""Reads a tracker through `tobii_research`. It runs on Python 3.10, the only one that the SDK supports."""

import math
import time
from collections import deque
from typing import Any

from app.trackers.devices.bridge import BridgeError, Link, serve

MANAGER = "Tobii Pro Eye Tracker Manager"


def relay(link: Link) -> None:
    """Sends the tracker's description, and then its samples until the session hangs up."""
    import tobii_research as sdk

    tracker = _find(sdk, link.settings["address"])
    if rate_hz := link.settings["rate_hz"]:
        if rate_hz not in (rates := tracker.get_all_gaze_output_frequencies()):
            offered = ", ".join(f"{rate:g}" for rate in rates)
            raise BridgeError(f"The {tracker.model} has no rate of {rate_hz:g} Hz. Choose from {offered}.")
        tracker.set_gaze_output_frequency(rate_hz)
    description = _description(sdk, tracker)
    waiting: deque[dict[str, Any]] = deque()
    tracker.subscribe_to(sdk.EYETRACKER_GAZE_DATA, waiting.append, as_dictionary=True)
    link.send(description=description)
    while link.is_open:
        link.request()
        if samples := [waiting.popleft() for _ in range(len(waiting))]:
            # Read in this order, a pause between the two clocks makes the sample seem later, never earlier.
            age_s = (sdk.get_system_time_stamp() - samples[-1]["system_time_stamp"]) / 1e6
            link.send_samples([sample_row(sample) for sample in samples], time.perf_counter() - age_s)
    tracker.unsubscribe_from(sdk.EYETRACKER_GAZE_DATA)


def sample_row(sample: dict[str, Any]) -> list[float]:
    """One of the SDK's gaze dictionaries, as `Link.send_samples` takes it."""
    row = [sample["device_time_stamp"] / 1000, math.nan, math.nan, math.nan]
    for eye in "left", "right":
        seen, measured = sample[f"{eye}_gaze_point_validity"], sample[f"{eye}_pupil_validity"]
        row += sample[f"{eye}_gaze_point_on_display_area"] if seen else (math.nan, math.nan)
        row.append(sample[f"{eye}_pupil_diameter"] if measured else math.nan)
    return row


def _find(sdk: Any, address: str) -> Any:
    if "://" in address:
        try:
            return sdk.EyeTracker(address)
        except Exception as error:  # the SDK's errors have no common class
            raise BridgeError(
                f"No Tobii tracker answers at {address}. Check its cable, and its address in {MANAGER}."
            ) from error
    found = sdk.find_all_eyetrackers()
    matching = [tracker for tracker in found if address.lower() in ("", tracker.serial_number.lower())]
    if len(matching) == 1:
        return matching[0]
    if not found:
        raise BridgeError(f"No Tobii tracker was found. Check its cable, and that {MANAGER} shows it.")
    problem = "Several Tobii trackers were found" if matching else f"No Tobii has the serial number {address}"
    names = ", ".join(f"tobii:{tracker.serial_number} ({tracker.model})" for tracker in found)
    raise BridgeError(f"{problem}. Name one of these: {names}.")


def _description(sdk: Any, tracker: Any) -> dict[str, Any]:
    area = tracker.get_display_area()
    if not area.width:
        raise BridgeError(
            f"The {tracker.model} does not know its screen. Do the display set-up in {MANAGER}."
        )
    settings = {name: getattr(tracker, name) for name in ("model", "serial_number", "firmware_version")}
    settings |= {
        "mode": tracker.get_eye_tracking_mode(),
        "display_area_mm": [area.width, area.height],
        "sdk_version": sdk.__version__,
    }
    rate_hz = tracker.get_gaze_output_frequency()
    return {"eyes": "both", "pupil_unit": "mm", "rate_hz": rate_hz, "settings": settings}


if __name__ == "__main__":
    serve(relay)
