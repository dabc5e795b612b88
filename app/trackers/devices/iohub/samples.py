"""ioHub's sample events and set-up results, which differ a little from plug-in to plug-in."""

import math
from typing import Any

# ioHub's EyeTrackerConstants
EYE_CODES = {21: "left", 22: "right"}
PUPIL_UNITS = {70: "arbitrary area", 71: "arbitrary diameter", 77: "mm"}
LOST_STATUSES = {"left": (20, 22), "right": (2, 22)}
# pylink's results. The plug-in's own table of them is wrong.
EYELINK_PROBLEMS = {-1: "failed", 1: "gave a poor calibration", 27: "was cancelled"}
MISSING = [math.nan] * 3


def eyes_of(event: dict[str, Any]) -> str:
    """Left, right, both or unknown."""
    return "both" if "left_gaze_x" in event else EYE_CODES.get(event["eye"], "unknown")


def pupil_unit_of(event: dict[str, Any]) -> str:
    code = event["left_pupil_measure1_type" if "left_gaze_x" in event else "pupil_measure1_type"]
    return PUPIL_UNITS.get(code, "arbitrary")


def sample_row(event: dict[str, Any], eyes: str, device_class: str, size_px: tuple[int, int]) -> list[float]:
    """A sample as `Link.send_samples` takes it. ioHub counts pixels from the centre, with y upwards."""

    def gaze(prefix: str, seen: bool) -> list[float]:
        x, y, pupil = (event[prefix + name] for name in ("gaze_x", "gaze_y", "pupil_measure1"))
        return [0.5 + x / size_px[0], 0.5 - y / size_px[1], pupil] if seen else MISSING

    # Tobii's plug-in passes on its SDK's microseconds, where the others give seconds.
    row = [event["device_time"] * (0.001 if "tobii" in device_class else 1000)]
    for eye in "unknown", "left", "right":
        if "left_gaze_x" in event and eye in LOST_STATUSES:
            row += gaze(
                f"{eye}_", event["status"] in (0, 2, 20) and event["status"] not in LOST_STATUSES[eye]
            )
        else:
            row += gaze("", event["status"] == 0) if eye == eyes else MISSING
    return row


def set_up_problem(outcome: Any) -> str | None:
    """What `runSetupProcedure` returned, in words; None if it passed. On a fault, it returns a number."""
    if not isinstance(outcome, dict):
        what: str | None = None if outcome is True else "failed"
    elif isinstance(result := outcome.get("result", outcome.get("RESULT")), str):
        what = (
            "was cancelled" if "ABORT" in result.upper() else "failed" if "FAIL" in result.upper() else None
        )
    else:
        what = EYELINK_PROBLEMS.get(result or 0)
    return what and f"The tracker's own set-up {what}."
