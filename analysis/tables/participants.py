"""One row a session: who, in which cell and on which station, how far they came, and what is due."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.tables.definition import PARTICIPANT, Column, Scope, TableDefinition, Values
from analysis.tables.session_data import SessionData
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint
from participants_db.payments import amount_due
from participants_db.sessions import Session

if TYPE_CHECKING:
    from analysis.task import TaskAnalysis

KINDS = {
    "participant": "A real participant",
    "pilot": "A try-out by a person",
    "simulated": "A scripted participant",
    "model": "A cognitive model or an agent",
}
STATUSES = {
    "finished": "Finished",
    "running": "Running at the time of the export",
    "interrupted": "Stopped before the end",
    "enrolled": "Not started",
    "declined": "Did not consent",
    "no_show": "Did not come",
    "dropped_out": "Dropped out",
    "excluded": "Excluded by the experimenter",
}
KIND = Column("kind", "text", "What made the record", labels=KINDS)
STATUS = Column("status", "text", "How far the session came", labels=STATUSES)
WORDING = Column(
    "wording", "text", "Fingerprint of the protocol's name, language and own texts. Pool only equal ones"
)
RECORDED_EYES = Column(
    "recorded_eyes", "text", "The eyes that the tracker sent: left, right, both or unknown"
)
PUPIL_UNIT = Column("pupil_unit", "text", "The unit of the session's pupil sizes, as the tracker named it")
_SCREEN = ("width_px", "height_px", "width_cm", "height_cm")


def settings_column(task: str) -> Column:
    return Column(f"{task}_settings", "text", f"Fingerprint of the {task}'s settings. Pool only equal ones")


def participants_table(scope: Scope, analyses: Mapping[str, "TaskAnalysis"]) -> TableDefinition:
    decimals = max((session.protocol.payment.decimals for session in scope.sessions), default=2)
    columns = (
        PARTICIPANT,
        KIND,
        STATUS,
        Column("protocol", "text", "The protocol's name", private=True),
        Column("points", "integer", "Paid points won in all tasks", "points"),
        Column(
            "payment",
            "money",
            "The amount due, with the show-up fee; empty for a no-show. Only real participants are paid",
            "currency",
            private=True,
            stored_as=pa.decimal128(18, decimals),
        ),
        Column("currency", "text", "The payment's currency", private=True),
        Column("exclusion_reason", "text", "Why the experimenter dismissed the session", private=True),
        Column("enrolled_at", "text", "When the session was set up, in UTC", "ISO 8601", private=True),
        Column("language", "text", "The language of the participant's screens", private=True),
        *map(settings_column, analyses),
        *(column for analysis in analyses.values() for column in analysis.participant_columns()),
        Column("sittings", "integer", "Times the session was started or resumed"),
        Column("station", "integer", "The number of the lab's station", private=True),
        Column("tracker", "text", "The tracker set for the station", private=True),
        Column("width_px", "integer", "The width of the window", "px"),
        Column("height_px", "integer", "The height of the window", "px"),
        Column("width_cm", "number", "The width of the window", "cm"),
        Column("height_cm", "number", "The height of the window", "cm"),
        Column("distance_cm", "number", "From the eye to the screen", "cm"),
        Column("model_options", "text", "A model's name and parameters", "JSON", private=True),
        WORDING,
        Column("block_order", "text", "The blocks in the assigned order, joined by spaces"),
        RECORDED_EYES,
        PUPIL_UNIT,
        Column("refresh_hz", "number", "The display's measured refresh rate; empty if unknown", "Hz"),
    )

    def row(data: SessionData) -> Values:
        values = (
            dict.fromkeys(column.name for column in columns) | identity(data.session, analyses) | _row(data)
        )
        for analysis in analyses.values():
            values |= analysis.participant_values(data)
        return values

    return TableDefinition("participants", "One row a session", columns, row)


def identity(session: Session, tasks: Iterable[str]) -> Values:
    fingerprints = {f"{task}_settings": fingerprint(session.protocol, task) for task in tasks}
    return {"kind": session.kind, "wording": wording_fingerprint(session.protocol), **fingerprints}


def tracker_values(data: SessionData) -> Values:
    facts = data.tracker_facts
    return {RECORDED_EYES.name: facts.get("eyes"), PUPIL_UNIT.name: facts.get("pupil_unit")}


def _row(data: SessionData) -> Values:
    session, record = data.session, data.record
    protocol, payment = session.protocol, session.protocol.payment
    screen = asdict(session.geometry) if session.geometry else {}
    due = amount_due(replace(session, kind="participant"), record.points)
    return {
        "protocol": protocol.name,
        "points": record.points,
        "payment": None if session.status == "no_show" else payment.amount(due),
        "currency": payment.currency,
        "exclusion_reason": session.dismissal_reason or None,
        "enrolled_at": session.enrolled_at,
        "language": protocol.language,
        "block_order": " ".join(session.cell.order),
        **tracker_values(data),
        "refresh_hz": data.refresh_hz,
        "sittings": len(record.named("sitting")),
        "station": session.station.number,
        "tracker": session.station.tracker,
        **{name: screen.get(name) and round(screen[name], 3) for name in _SCREEN},
        "distance_cm": session.station.distance_cm,
        "model_options": json.dumps(session.options, ensure_ascii=False) if session.kind == "model" else None,
    }
