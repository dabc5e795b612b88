"""One row a session: who, in which cell and on which station, how far they came, and what is due."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

import pyarrow as pa

from analysis.tables.definition import PARTICIPANT, Column, TableDefinition, Values
from analysis.tables.fingerprints import PARTS, fingerprint
from analysis.tables.session_data import SessionData
from participants_db.payments import amount_due
from participants_db.sessions import Session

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
SETTINGS = {
    part: Column(f"{part}_settings", "text", f"Fingerprint of the {part}'s settings. Pool only equal ones")
    for part in PARTS
}
_SCREEN = ("width_px", "height_px", "width_cm", "height_cm")


def participants_table(sessions: Sequence[Session]) -> TableDefinition:
    decimals = max((session.protocol.payment.decimals for session in sessions), default=2)
    columns = (
        PARTICIPANT,
        KIND,
        STATUS,
        Column("protocol", "text", "The protocol's name", private=True),
        Column("points", "integer", "Paid points won in the dilemma", "points"),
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
        *SETTINGS.values(),
        Column("game_order", "text", "The platformer's versions in the assigned order, joined by spaces"),
        Column("cooperation_label", "integer", "The button, 1 or 2, that cooperated in the dilemma"),
        Column("trials", "integer", "Decisions made in the dilemma"),
        Column("sittings", "integer", "Times the session was started or resumed"),
        Column("station", "integer", "The number of the lab's station", private=True),
        Column("tracker", "text", "The tracker set for the station", private=True),
        Column("width_px", "integer", "The width of the dilemma's window", "px"),
        Column("height_px", "integer", "The height of the dilemma's window", "px"),
        Column("width_cm", "number", "The width of the dilemma's window", "cm"),
        Column("height_cm", "number", "The height of the dilemma's window", "cm"),
        Column("distance_cm", "number", "From the eye to the screen", "cm"),
        Column("model_options", "text", "A model's name and parameters", "JSON", private=True),
    )
    return TableDefinition("participants", "One row a session", columns, _row)


def identity(session: Session) -> Values:
    fingerprints = {column.name: fingerprint(session, part) for part, column in SETTINGS.items()}
    return {"kind": session.kind, "status": session.status, **fingerprints}


def _row(data: SessionData) -> Values:
    session, outline = data.session, data.outline
    protocol, payment, cell = session.protocol, session.protocol.payment, session.cell
    screen = asdict(session.geometry) if session.geometry else {}
    due = amount_due(replace(session, kind="participant"), outline.points)
    return identity(session) | {
        "protocol": protocol.name,
        "points": outline.points,
        "payment": None if session.status == "no_show" else payment.amount(due),
        "currency": payment.currency,
        "exclusion_reason": session.dismissal_reason or None,
        "enrolled_at": session.enrolled_at,
        "language": protocol.language,
        "game_order": " ".join(cell.games) or None,
        "cooperation_label": cell.cooperation_label if "dilemma" in protocol.tasks else None,
        "trials": len(outline.trials),
        "sittings": len(outline.named("sitting")),
        "station": session.station.number,
        "tracker": session.station.tracker,
        **{name: screen.get(name) and round(screen[name], 3) for name in _SCREEN},
        "distance_cm": session.station.distance_cm,
        "model_options": json.dumps(session.options, ensure_ascii=False) if session.kind == "model" else None,
    }
