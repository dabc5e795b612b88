"""What the console and the preview call each screen."""

_TITLES = {
    "starting": "Starting",
    "handover": "Welcome",
    "consent": "Consent form",
    "declined": "Declined to take part",
    "comprehension": "Comprehension question",
    "explanation": "After a wrong answer",
    "calibration": "Before the calibration",
    "gaze_target": "Calibration dot",
    "drift_check": "Before a drift check",
    "fixation": "Fixation cross",
    "pause_over": "Waiting for the participant to go on",
    "stop_question": "After Escape: asking whether to stop",
    "waiting_for_device": "Waiting for a device",
    "waiting_for_others": "Waiting for others",
}
_BY_ENDING = {"_instructions": "Instructions", "ready": "Ready to start", "_result": "Result"}


def screen_title(name: str) -> str:
    if name.startswith("item_"):
        return f"Question {name.removeprefix('item_')}"
    by_ending = (title for ending, title in _BY_ENDING.items() if name.endswith(ending))
    return _TITLES.get(name) or next(by_ending, name.replace("_", " ").capitalize())
