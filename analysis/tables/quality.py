"""How well a session was recorded, and what disturbed it."""

import json

from analysis.tables.definition import BLOCK, Column, Values, by_column, table
from analysis.tables.session_data import SessionData

TIME = Column("time_ms", "number", "When, on the session's clock", "ms")
DECISIONS = {"accept": "Accepted", "repeat": "Repeated", "no_gaze": "Went on without gaze"}
EVENTS = {
    "sitting": "The session was started or resumed",
    "paused": "The session was paused",
    "continued": "It went on after a pause",
    "stopped": "It was stopped",
    "feedback": "A trial's feedback was shown",
    "confirmation": "A response was confirmed, without feedback",
    "fixation": "A fixation cross was shown",
    "fixation_missed": "The cross was not looked at in time",
    "blank": "The screen went blank",
    "early_press": "A press came too soon after the onset to count",
    "screen_changed": "It went on with another screen, before its first trial",
    "game_resumed": "An interrupted game went on",
    "tracker_connected": "The tracker connected",
    "tracker_lost": "The tracker fell silent",
    "tracker_gap": "A gap in the samples ended",
    "tracker_dropped": "The tracker dropped samples",
    "tracker_clock_fault": "The tracker's clock stopped or jumped",
    "tracker_abandoned": "The session went on without gaze",
    "trigger": "A marker was sent to the trigger box",
    "triggers_abandoned": "The session went on without the trigger box",
    "drift_decision": "What was done after a failed drift check",
    "trigger_missed": "A marker could not be sent",
}
_CALIBRATION = ("attempt", "accuracy_deg", "precision_deg", "worst_deg", "passed", "problem")


@table(
    "calibrations",
    "One row a calibration with its validation",
    Column("attempt", "integer", "The attempt, from 1"),
    TIME,
    Column("accuracy_deg", "number", "The mean error at the validation points", "degrees"),
    Column("precision_deg", "number", "The scatter of the samples at those points", "degrees"),
    Column("worst_deg", "number", "The largest error at a validation point", "degrees"),
    Column("passed", "flag", "It met the protocol's threshold"),
    Column("problem", "text", "Why it could not be measured", private=True),
    Column("decision", "text", "What was done next", labels=DECISIONS),
    BLOCK,
)
def calibrations(data: SessionData) -> Values | None:
    rows: list[Values] = []
    for time_ms, name, details, block in data.record.events:
        if name == "calibration":
            rows.append(
                {key: details.get(key) for key in _CALIBRATION}
                | {"time_ms": time_ms, "decision": None, "block": block}
            )
        elif name == "calibration_decision" and rows:
            rows[-1]["decision"] = details["decision"]
    return by_column(rows)


@table(
    "drift_checks",
    "One row a drift check",
    Column("trial", "integer", "The trial that came next"),
    TIME,
    Column("error_deg", "number", "The distance from the dot; empty if no eye was found", "degrees"),
    Column("passed", "flag", "It met the protocol's threshold"),
    BLOCK,
)
def drift_checks(data: SessionData) -> Values | None:
    return by_column(
        [
            event.data | {"time_ms": event.time_ms, "block": event.block}
            for event in data.record.named("drift_check")
        ]
    )


@table(
    "timing",
    "One row for each figure that a task measured of its own frames and input",
    Column("task", "text", "The task"),
    Column("position", "integer", "The game's place in the order, for a task of games"),
    TIME,
    Column("figure", "text", "What was measured; a name that ends in _ms is in milliseconds"),
    Column("value", "number", "The figure's value"),
    BLOCK,
)
def timing(data: SessionData) -> Values | None:
    return by_column(
        [
            {
                "task": details["task"],
                "position": details.get("position"),
                "time_ms": time_ms,
                "figure": figure,
                "value": float(value),
                "block": block,
            }
            for time_ms, _, details, block in data.record.named("timing")
            for figure, value in details.items()
            if figure != "position" and isinstance(value, int | float)
        ]
    )


@table(
    "events",
    "One row for each start, pause, feedback, tracker fault and trigger",
    TIME,
    Column("event", "text", "What happened", labels=EVENTS),
    Column("trial", "integer", "The trial that it belongs to"),
    Column("details", "text", "Its cause, date or other details", "JSON", private=True),
    BLOCK,
)
def events(data: SessionData) -> Values | None:
    rows = []
    for time_ms, name, details, block in data.record.events:
        if name in EVENTS:
            rest = {key: value for key, value in details.items() if key != "trial"}
            written = json.dumps(rest, ensure_ascii=False) if rest else None
            rows.append(
                {
                    "time_ms": time_ms,
                    "event": name,
                    "trial": details.get("trial"),
                    "details": written,
                    "block": block,
                }
            )
    return by_column(rows)


@table(
    "comprehension",
    "One row for each answer to a comprehension question",
    Column("task", "text", "The task that the question is about"),
    Column("question", "integer", "The question's number within the task"),
    Column("attempt", "integer", "1 for the first answer to this question"),
    Column("answer", "text", "The option that was clicked"),
    Column("correct", "flag", "The answer was right"),
    Column("time_ms", "number", "When it was given, on the session's clock", "ms"),
    BLOCK,
)
def comprehension(data: SessionData) -> Values | None:
    rows, asked = [], []
    for event in data.record.named("comprehension"):
        asked.append((event.block, event.data["question"]))
        rows.append(
            event.data | {"attempt": asked.count(asked[-1]), "time_ms": event.time_ms, "block": event.block}
        )
    return by_column(rows)


TABLES = comprehension, calibrations, drift_checks, timing, events
