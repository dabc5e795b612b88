"""The pupil's response to each trial's onset and feedback."""

import numpy as np

from analysis.gaze.pupil import BASELINE_MS, METHOD, WINDOW_MS
from analysis.tables.definition import BLOCK, TRAINING, TRIAL, Coded, Column, Values, table
from analysis.tables.gaze import SOURCE
from analysis.tables.session_data import SessionData

EVENTS = {"onset": "The trial's last onset", "feedback": "The onset of its feedback"}
_UNIT = "see participants.pupil_unit"


@table(
    "pupil_responses",
    f"One row for each trial and event, in sessions with pupil sizes; empty where it is unknown. {METHOD}",
    TRIAL,
    Column("event", "text", "What the pupil responded to", labels=EVENTS),
    Column("baseline", "number", f"The pupil's mean size in the {BASELINE_MS} ms before", _UNIT),
    Column(
        "change",
        "number",
        "Its mean size from {} to {} ms after, minus the baseline".format(*WINDOW_MS),
        _UNIT,
    ),
    Column("change_percent", "number", "That change, of the session's median pupil size", "%"),
    *(TRAINING, SOURCE, BLOCK),
)
def pupil_responses(data: SessionData) -> list[Values] | None:
    if not (data.pupil and data.tracked):
        return None
    parts = []
    for name, epochs in data.pupil.epochs.items():
        trials = data.block(name).trials
        change = np.column_stack([epochs[event].response for event in EVENTS]).ravel()
        parts.append(
            {
                **{column: trials[column].repeat(len(EVENTS)) for column in ("trial", "training")},
                "event": Coded(np.tile(np.arange(len(EVENTS)), len(trials["trial"])), list(EVENTS)),
                "baseline": np.column_stack([epochs[event].baseline for event in EVENTS]).ravel().round(6),
                "change": change.round(6),
                "change_percent": (100 * change / data.pupil.median).round(4),
                "source": data.tracked.source,
                "block": name,
            }
        )
    return parts
