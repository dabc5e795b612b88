"""Adding a session, with its counterbalancing slot, and handing the slot back."""

import secrets
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Integer, cast, func, insert, select, update

from experiment_protocols.codes import clean_code, code_key
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.groups import Membership
from experiment_protocols.protocol.resolved import Protocol
from participants_db.enrolment.retired_codes import highest_retired_number, refuse_retired_code
from participants_db.enrolment.slots import place_in_group, take_slot
from participants_db.schema.recordings import sessions
from participants_db.sessions import Dismissal, Kind, Session, find_session, session_or_none, sessions_by_uid
from participants_db.storage.register import register_codes
from participants_db.store import Store, default_target

CODE_PREFIXES = {"participant": "P", "pilot": "PILOT", "simulated": "SIM", "model": "MODEL"}


@dataclass(frozen=True)
class Enrolment:
    protocol: Design | Protocol
    kind: Kind
    station: Station = field(default_factory=Station)
    code: str | None = None  # None takes the next free one for the kind
    seed: int | None = None  # None draws one
    options: dict[str, Any] = field(default_factory=dict)
    group: Membership | None = None  # where people play each other; see `new_group`

    @property
    def design(self) -> Design:
        return self.protocol if isinstance(self.protocol, Design) else Design((self.protocol,))


class CodeTaken(PlaylabError):
    def __init__(self, store: Store, session: Session) -> None:
        remedy = (
            f"Continue it with `{resume_command(store, session)}`, or use" if session.resumable else "Use"
        )
        status = session.status.replace("_", " ")
        super().__init__(f"The code {session.code} is taken ({status}). {remedy} another code.")
        self.session = session


def resume_command(store: Store, session: Session) -> str:
    is_default = store.path == full_path(default_target())
    return f"playlab resume {session.code}" + ("" if is_default else f' --db "{store.path}"')


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def enrol(store: Store, enrolment: Enrolment) -> Session:
    """The code is checked and the slot taken in one transaction, so two starts never share either."""
    with store.writing() as connection:
        uid = enrol_in(store, connection, enrolment)
    return enrolled(store, [uid])[0]


def enrol_in(store: Store, connection: Connection, enrolment: Enrolment) -> str:
    """Within the caller's transaction, after which it must call `enrolled`. Returns the session's uid."""
    design, kind, station = enrolment.design, enrolment.kind, enrolment.station
    if not enrolment.group:
        refuse_without_group(design)
    code = (
        _free_code(store, connection, kind, station) if enrolment.code is None else clean_code(enrolment.code)
    )
    if connection.scalar(select(sessions.c.id).where(sessions.c.code_key == code_key(code))):
        if taken := session_or_none(store, code):
            raise CodeTaken(store, taken)
        raise PlaylabError(f"The code {code} is given twice. Give each person their own.")
    refuse_retired_code(store, connection, code)
    if enrolment.group:
        place = place_in_group(connection, design, kind, station, enrolment.group)
    else:
        place = take_slot(connection, design, kind, station)
    uid = uuid.uuid4().hex
    row = place | {
        "uid": uid,
        "code": code,
        "code_key": code_key(code),
        "status": "enrolled",
        "enrolled_at": utc_now(),
        "seed": secrets.randbits(53) if enrolment.seed is None else enrolment.seed,
        "station": station.model_dump(),
        "options": enrolment.options,
    }
    connection.execute(insert(sessions), row)
    return uid


def enrolled(store: Store, uids: list[str]) -> list[Session]:
    """The sessions that `enrol_in` added, once their codes are in the register beside the store."""
    found = sessions_by_uid(store, uids)
    if codes := {session.uid: session.code for session in found if session.kind in ("participant", "pilot")}:
        register_codes(store, codes)
    return found


def refuse_without_group(design: Design) -> None:
    if design.in_groups:
        raise PlaylabError(
            f"In {design.name} people play each other, so it needs a room. Open Room in the console, or run "
            "`playlab host --protocol P --seats N` here and `playlab join LINK` at each station."
        )


def refuse_taken_code(store: Store, code: str | None) -> None:
    """Spares the experimenter the wait for windows and devices; `enrol` has the last word."""
    if code and (session := session_or_none(store, code)):
        raise CodeTaken(store, session)


def next_code(store: Store, kind: Kind, station: Station) -> str:
    with store.reading() as connection:
        return _free_code(store, connection, kind, station)


def dismiss(store: Store, session: Session, dismissal: Dismissal, reason: str) -> None:
    """Marks a no-show, drop-out or exclusion. The data stays, and the next person gets this slot."""
    if find_session(store, session.code).progress == "running":
        raise PlaylabError(f"The session {session.code} is running. Stop it first.")
    with store.writing() as connection:
        change = update(sessions).values(slot=None, dismissal=dismissal, dismissal_reason=reason)
        connection.execute(change.where(sessions.c.id == session.id))


def _free_code(store: Store, connection: Connection, kind: Kind, station: Station) -> str:
    """In a lab of several stations the code holds the station's number, so that merged codes differ."""
    prefix = CODE_PREFIXES[kind] + (f"{station.number}-" if station.stations > 1 else "")
    key = code_key(prefix)
    number = cast(func.substr(sessions.c.code_key, len(key) + 1), Integer)
    highest = connection.scalar(select(func.max(number)).where(sessions.c.code_key.startswith(key))) or 0
    return f"{prefix}{max(highest, highest_retired_number(store, connection, key)) + 1:03d}"
