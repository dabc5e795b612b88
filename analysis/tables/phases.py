"""What was on the screen at each moment of a session, from its stored events."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.gaze.tracking import Floats
from participants_db.records import Event, Record

PHASES = {
    "cross": "The fixation cross before a trial",
    "decision": "From a trial's onset to the response or the deadline",
    "interrupted": "A showing of a trial that was cut short and repeated",
    "response": "From the response until the screen changed",
    "question": "A question about the trial",
    "confirmation": "The response was confirmed, without feedback",
    "feedback": "The trial's feedback",
    "waiting": "Waiting for the other player's move",
    "blank": "An empty screen after the trial",
}
NO_PHASE = -1
_CODES = {phase: code for code, phase in enumerate(PHASES)}
_BEGUN_BY = {phase: phase for phase in ("confirmation", "feedback", "blank")} | {
    "fixation": "cross",
    "trial_onset": "interrupted",  # unless it is the stored trial's own onset
}
_ENDED_BY = ("screen", "paused", "stopped", "sitting")


class Timeline(NamedTuple):
    """Each phase lasts until the next begins. The first is NO_PHASE, from the beginning of time."""

    start_ms: Floats
    phase: NDArray[np.int64]  # a place in PHASES, or NO_PHASE
    trial: Floats  # NaN with NO_PHASE

    def at(self, times_ms: Floats) -> tuple[NDArray[np.int64], Floats]:
        """The phase and its trial at each time."""
        place = np.searchsorted(self.start_ms, times_ms, "right") - 1
        return self.phase[place], self.trial[place]

    def first_showing(self, phase: str, trials: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """When each trial's phase began and ended; NaN if the trial had none."""
        ends = np.append(self.start_ms[1:], np.inf)
        places = np.flatnonzero(self.phase == _CODES[phase])[::-1]
        spans = {self.trial[place]: (self.start_ms[place], ends[place]) for place in places}
        start, end = np.reshape([spans.get(trial, (np.nan, np.nan)) for trial in trials], (-1, 2)).T
        return start, end


def timeline(record: Record, block: str) -> Timeline:
    """The block's phases. Instructions, pauses, calibrations and other blocks have none."""
    trials = [trial for trial in record.trials if trial.block == block]
    stored: list[tuple[float, str | None, float]] = [
        change
        for trial in trials
        for change in ((trial.onset_ms, "decision", trial.trial), (trial.end_ms, "response", trial.trial))
    ]
    onsets = {trial.onset_ms for trial in trials}
    events = [event for event in record.events if event.name != "trial_onset" or event.time_ms not in onsets]
    # At equal times, what follows a response comes after it, and a trial's onset after everything.
    ordered: list[tuple[float, int, Event | tuple[str | None, float]]] = [
        *((time, 2 * (phase == "decision"), (phase, trial)) for time, phase, trial in stored),
        *((event.time_ms, 1, event) for event in events),
    ]
    changes: list[tuple[float, str | None, float]] = [(-np.inf, None, np.nan)]
    paused = changes[0]
    for time_ms, _, cause in sorted(ordered, key=lambda each: each[:2]):
        _, phase, trial = changes[-1]
        if not isinstance(cause, Event):
            changes.append((time_ms, *cause))
        elif cause.name in _BEGUN_BY and cause.block == block and "trial" in cause.data:
            changes.append((time_ms, _BEGUN_BY[cause.name], cause.data["trial"]))
        elif cause.name == "continued":
            changes.append((time_ms, *paused[1:]))
        elif phase in ("response", "waiting", "question") and cause.block == block and (page := _page(cause)):
            changes.append((time_ms, page, trial))
        elif cause.name in _ENDED_BY or cause.name in _BEGUN_BY:
            paused = changes[-1] if cause.name == "paused" else paused
            changes.append((time_ms, None, np.nan))
    start_ms, phases, numbers = zip(*changes, strict=True)
    codes = [NO_PHASE if phase is None else _CODES[phase] for phase in phases]
    return Timeline(np.array(start_ms), np.array(codes), np.array(numbers, float))


def _page(event: Event) -> str | None:
    """The phase of a page that can come between a response and its feedback."""
    name = event.data["name"] if event.name == "screen" else ""
    return "question" if name.startswith("item_") else "waiting" if name == "waiting_for_others" else None
