"""A station's recording, copied to the host piece by piece while it grows.

Most tables are only added to, so the number of rows that the host holds says what comes next. A batch
names those numbers, and so can be lost or repeated without harm.
"""

import base64
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, Field, FiniteFloat, TypeAdapter
from sqlalchemy import Column, Connection, Select, Table, bindparam, delete, func, insert, select, update

from experiment_protocols.codes import code_key
from experiment_protocols.equipment.gaze import unpack_samples
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.equipment.station import Station
from participants_db.enrolment.enrol import utc_now
from participants_db.merging.recording import RECORDED, Transaction
from participants_db.merging.session import is_code_taken, suffixed
from participants_db.schema import recordings
from participants_db.schema.recordings import sessions
from participants_db.sessions import Progress, Session
from participants_db.store import Store

BATCH_BYTES = 300_000  # a batch ends with the row that takes it past this
_REWRITTEN = {table.name: table for table in (recordings.aois, recordings.games)}
# Events come first, since `verify` looks for a trial's onset among them.
_APPENDED = {
    table.name: table
    for table in sorted(RECORDED, key=lambda table: table is not recordings.events)
    if table.name not in _REWRITTEN
}
_TYPES: dict[type, Any] = {
    int: Annotated[int, Field(ge=-(2**63), lt=2**63)],
    float: FiniteFloat,
    bytes: Base64Bytes,
}

Rows = list[list[Any]]


class Heading(BaseModel):
    """The part of a recording that is rewritten rather than added to."""

    progress: Progress
    station: Station
    geometry: Geometry | None
    tables: dict[Literal["aois", "games"], Rows]


class Batch(BaseModel):
    held: dict[str, int] = {}  # by table: how many rows come before these
    rows: dict[str, Rows] = {}
    heading: Heading | None = None


def session_row(store: Store, uid: str) -> dict[str, Any]:
    """What a station needs to record the session."""
    with store.reading() as connection:
        row = connection.execute(select(sessions).filter_by(uid=uid)).one()._asdict()
    return {name: value for name, value in row.items() if name != "id"}


def adopt(store: Store, row: dict[str, Any]) -> None:
    """Adds a host's session to a station's store, where it takes no slot and may need another code."""
    with store.writing() as connection:
        if connection.scalar(select(sessions.c.id).filter_by(uid=row["uid"])):
            return
        taken = is_code_taken(Transaction(store, connection), row["code"], row["uid"])
        code = suffixed(row["code"], row["uid"][:6]) if taken else row["code"]
        own = {
            "code": code,
            "code_key": code_key(code),
            "slot": None,
            "request": None,
            "merged_at": utc_now(),
        }
        connection.execute(insert(sessions), row | own)


def held_rows(connection: Connection, session: Session) -> dict[str, int]:
    return {name: _count(connection, session, table) for name, table in _APPENDED.items()}


def next_batch(store: Store, session: Session, held: dict[str, int]) -> tuple[Batch, bool]:
    """What follows the rows that the host holds, and whether that is all. Only then is a session finished."""
    batch, room_left = Batch(held=held), BATCH_BYTES
    with store.reading() as connection:
        for name, table in _APPENDED.items():
            with connection.execute(_query(table), {"id": session.id, "skip": held[name]}) as found:
                for row in found:
                    if room_left < 0:
                        break
                    batch.rows.setdefault(name, []).append(values := _encoded(row))
                    room_left -= len(ascii(values))
        own = connection.execute(
            select(*sessions.c["status", "station", "geometry"]).filter_by(id=session.id)
        )
        status, station, geometry = own.one()
        tables = {
            name: list(map(_encoded, connection.execute(_query(table), {"id": session.id, "skip": 0})))
            for name, table in _REWRITTEN.items()
        }
    whole = room_left >= 0
    progress = status if whole or status == "enrolled" else "running"
    batch.heading = Heading(progress=progress, station=station, geometry=geometry, tables=tables)
    return batch, whole


def add_batch(connection: Connection, session: Session, batch: Batch) -> bool:
    """False, with nothing stored, if it does not follow on. Raises ValueError if it is not a recording."""
    if not batch.rows.keys() <= _APPENDED.keys():
        raise ValueError("it names an unknown table")
    if any(batch.held.get(name) != _count(connection, session, _APPENDED[name]) for name in batch.rows):
        return False
    for name, rows in batch.rows.items():
        _insert(connection, session, _APPENDED[name], rows)
    if heading := batch.heading:
        for name, rows in heading.tables.items():
            connection.execute(delete(_REWRITTEN[name]).filter_by(session_id=session.id))
            _insert(connection, session, _REWRITTEN[name], rows)
        counted_as = {"number": session.station.number, "stations": session.station.stations}
        values = heading.model_dump(include={"geometry"}) | {"status": heading.progress}
        values["station"] = heading.station.model_dump() | counted_as
        connection.execute(update(sessions).filter_by(id=session.id).values(values))
    return True


def is_finished(connection: Connection, session: Session) -> bool:
    return connection.scalar(select(sessions.c.status).filter_by(id=session.id)) == "finished"


def _insert(connection: Connection, session: Session, table: Table, rows: Rows) -> None:
    names = [column.name for column in _columns(table)]
    checked = [dict(zip(names, row, strict=True)) for row in _checker(table).validate_python(rows)]
    for row in checked:
        if row.get("block") not in (None, *session.protocol.blocks):
            raise ValueError("it names an unknown block")
        if table is recordings.gaze_chunks:
            unpack_samples([(row["fields"], row["samples"])])
    if checked:
        connection.execute(insert(table), [row | {"session_id": session.id} for row in checked])


def _count(connection: Connection, session: Session, table: Table) -> int:
    return connection.scalar(select(func.count()).where(table.c.session_id == session.id)) or 0


def _encoded(row: Any) -> list[Any]:
    return [base64.b64encode(value).decode() if isinstance(value, bytes) else value for value in row]


def _columns(table: Table) -> list[Column]:
    return [column for column in table.c if column.name not in ("id", "session_id")]


@cache
def _query(table: Table) -> Select[Any]:
    own = select(*_columns(table)).where(table.c.session_id == bindparam("id"))
    return own.order_by(*table.primary_key).offset(bindparam("skip"))


@cache
def _checker(table: Table) -> TypeAdapter:
    kinds = [
        (dict if column.name == "data" else column.type.python_type, column) for column in _columns(table)
    ]
    types = [
        _TYPES.get(kind, kind) | None if column.nullable else _TYPES.get(kind, kind) for kind, column in kinds
    ]
    return TypeAdapter(list[tuple[*types]])  # type: ignore[valid-type]
