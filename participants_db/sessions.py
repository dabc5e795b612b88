"""Who is in the store, and how far each has come."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from filelock import Timeout
from sqlalchemy import ColumnElement, Row, select

from experiment_protocols.codes import code_key
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.counterbalance import Cell
from experiment_protocols.protocol.groups import Membership
from experiment_protocols.protocol.resolved import Protocol
from participants_db.schema.recordings import sessions
from participants_db.store import Store

Kind = Literal["participant", "pilot", "simulated", "model"]
Progress = Literal["enrolled", "running", "interrupted", "declined", "finished"]
Dismissal = Literal["no_show", "dropped_out", "excluded"]
_PROBE_WAIT_S = 5


@dataclass(frozen=True)
class Session:
    id: int
    uid: str
    code: str
    kind: Kind
    progress: Progress
    enrolled_at: str
    protocol: Protocol
    seed: int
    design: str
    slot: int | None
    cell_number: int
    station: Station
    options: dict[str, Any]  # how it was started, or a model's name and parameters
    geometry: Geometry | None
    dismissal: Dismissal | None
    dismissal_reason: str | None
    request: str | None  # from the console to the running session
    merged_at: str | None  # when it came from the store that recorded it
    group: Membership | None = None

    @property
    def status(self) -> str:
        return self.dismissal or self.progress

    @property
    def resumable(self) -> bool:
        return self.kind in ("participant", "pilot") and self.status in (
            "enrolled",
            "interrupted",
            "declined",
        )

    @property
    def cell(self) -> Cell:
        return self.protocol.cells[self.cell_number]

    @cached_property
    def blocks(self) -> list[AssignedBlock]:
        """In the order in which this participant meets them."""
        return self.protocol.assign(self.cell_number, self.seed, self.group)

    def blocks_of(self, task: str) -> list[AssignedBlock]:
        return [block for block in self.blocks if block.task == task]


def list_sessions(store: Store, kinds: Collection[str] | None = None) -> list[Session]:
    """In order of enrolment; all kinds unless some are named."""
    return _select(store, *([] if kinds is None else [sessions.c.kind.in_(kinds)]))


def session_or_none(store: Store, code: str) -> Session | None:
    return next(iter(_select(store, sessions.c.code_key == code_key(code))), None)


def sessions_by_uid(store: Store, uids: Collection[str]) -> list[Session]:
    return _select(store, sessions.c.uid.in_(uids)) if uids else []


def find_session(store: Store, code: str) -> Session:
    if session := session_or_none(store, code):
        return session
    raise PlaylabError(f"There is no session {code.strip()!r} in {store}. Check the code and the store.")


def _select(store: Store, *conditions: ColumnElement[bool]) -> list[Session]:
    with store.reading() as connection:
        rows = connection.execute(select(sessions).where(*conditions).order_by(sessions.c.id))
        return [_session(store, row) for row in rows]


def _session(store: Store, row: Row[Any]) -> Session:
    crashed = row.status == "running" and not _is_recording(store, row.uid)
    return Session(
        id=row.id,
        uid=row.uid,
        code=row.code,
        kind=row.kind,
        progress="interrupted" if crashed else row.status,
        enrolled_at=row.enrolled_at,
        protocol=_protocol(row.protocol),
        seed=row.seed,
        design=row.design,
        slot=row.slot,
        cell_number=row.cell,
        station=Station(**row.station),
        options=row.options,
        geometry=row.geometry and Geometry(**row.geometry),
        dismissal=row.dismissal,
        dismissal_reason=row.dismissal_reason,
        request=row.request,
        merged_at=row.merged_at,
        group=row.membership and Membership(**row.membership),
    )


@lru_cache(maxsize=128)
def _protocol(stored: str) -> Protocol:
    return Protocol.model_validate_json(stored)


def _is_recording(store: Store, uid: str) -> bool:
    lock = store.lock(uid)
    if not Path(lock.lock_file).exists():
        return False
    try:
        # One probe at a time, or two would take each other for a recording.
        with store.lock("probe").acquire(_PROBE_WAIT_S, poll_interval=0.001), lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy, in which nothing records
        return False
