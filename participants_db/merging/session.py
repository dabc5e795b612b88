"""Bringing one session, known by its uid, from a source into a target in one transaction."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, insert, select, update

from experiment_protocols.codes import MAX_LENGTH, clean_code, code_key
from participants_db.enrolment.enrol import utc_now
from participants_db.enrolment.slots import free_slot
from participants_db.erasure.rows import ANONYMOUS
from participants_db.merging.recording import (
    Recording,
    Transaction,
    add_readable_rows,
    compare,
    copy_recording,
    trials_differ,
)
from participants_db.schema.bookkeeping import erasures, notes, payments
from participants_db.schema.pairs import exchanges
from participants_db.schema.recordings import events, sessions
from participants_db.storage.damage import RowCounts, mark_as_damaged
from participants_db.storage.register import read_register
from participants_db.store import Store

_PROGRESS_ORDER = ("enrolled", "interrupted", "declined", "finished")
_DISMISSAL_ORDER = (None, "no_show", "dropped_out", "excluded")
_DISMISSAL = ("reinstatements", "dismissal", "dismissal_reason")
_OUR_OWN = ("id", "uid", "code", "code_key", "slot", *_DISMISSAL)  # these do not follow the recording

Values = dict[str, Any]
Outcome = Literal[
    "added",
    "updated",
    "unchanged",
    "clashing",  # left out: the code is another person's in the target
    "diverged",  # left as it was: both stores continued the session
    "erased",  # left out: erased in the target, or just now in the source
    "damaged",  # its recording is left out: the source has lost part of it
]


@dataclass(frozen=True)
class MergeOptions:
    suffix: str = ""  # an incoming session whose code is another person's comes in as CODE-SUFFIX
    replace: Collection[str] = ()  # codes, as the target knows them, for which the source's recording wins
    restoring: bool = False  # the source is a later state of the target itself, and so wins a tie
    take_damaged: bool = False  # a recording that has lost rows comes in too, marked as excluded


@dataclass
class SessionResult:
    outcome: Outcome
    code: str  # in the target, if the session is there
    renamed_from: str | None = None
    payments: int = 0  # how many entries the ledger gained
    shared_number: int | None = None  # a station number under which both stores handed out this order
    missing: RowCounts = field(default_factory=dict)  # with `take_damaged`: rows that neither store holds


def merge_session(
    target: Store, source: Store, uid: str, options: MergeOptions | None = None
) -> SessionResult:
    """Brings the recording, notes, payments and dismissal. It can be repeated, and only reads the source."""
    with target.writing() as ours, source.reading() as theirs:
        merger = _SessionMerger(
            Transaction(target, ours), Transaction(source, theirs), options or MergeOptions()
        )
        return merger.merge(uid)


def merge_anonymous_payments(target: Store, source: Store) -> int:
    """Brings those of erased people, which belong to no session. Returns how many were new."""
    with target.writing() as ours, source.reading() as theirs:
        return _copy_payments(ours, Transaction(source, theirs), None, None)


def suffixed(code: str, suffix: str) -> str:
    return clean_code(f"{code[: MAX_LENGTH - len(suffix) - 1]}-{suffix}")


def is_code_taken(store: Transaction, code: str, uid: str | None = None) -> bool:
    """Whether the code is that of anyone but `uid`, even of someone whom the store has lost."""
    holders = {row.uid for row in store.rows(select(sessions.c.uid).filter_by(code_key=code_key(code)))}
    registered = read_register(store.store.path).codes
    holders |= {other for other in registered if code_key(registered[other]) == code_key(code)}
    return bool(holders - {uid})


class _SessionMerger:
    def __init__(self, target: Transaction, source: Transaction, options: MergeOptions) -> None:
        self._target, self._source, self._options = target, source, options
        self._connection = target.connection

    def merge(self, uid: str) -> SessionResult:
        query = select(sessions).filter_by(uid=uid)
        if not (found := self._source.rows(query)):
            return SessionResult("erased", "")
        theirs: Values = found[0]._asdict() | {"request": None}
        if not self._options.restoring:
            theirs["merged_at"] = utc_now()
        if theirs["status"] == "running":
            theirs["status"] = "interrupted"
        if self._connection.scalar(select(erasures.c.uid).filter_by(uid=uid)):
            taken = _copy_payments(self._connection, self._source, theirs["id"], None)
            return SessionResult("erased", theirs["code"], payments=taken)
        damage = self._source.store.damage
        expected = damage.recording_of(uid) if damage else {}
        if ours := self._connection.execute(query).first():
            return self._update(theirs, ours._asdict(), expected)
        if expected and not self._options.take_damaged:
            return SessionResult("damaged", theirs["code"])
        if code := self._free_code(theirs["code"], uid):
            return self._add(theirs, code, expected)
        return SessionResult("clashing", theirs["code"])

    def _free_code(self, code: str, uid: str) -> str | None:
        if not is_code_taken(self._target, code, uid):
            return code
        if not self._options.suffix:
            return None
        other = suffixed(code, self._options.suffix)
        return (
            None if any(is_code_taken(side, other, uid) for side in (self._target, self._source)) else other
        )

    def _add(self, theirs: Values, code: str, expected: RowCounts) -> SessionResult:
        result = SessionResult("added", code, theirs["code"] if code != theirs["code"] else None)
        row: Values = {name: theirs[name] for name in theirs if name != "id"} | {
            "code": code,
            "code_key": code_key(code),
        }
        if row["slot"] is not None:
            row["slot"] = free_slot(self._connection, row)
            if row["slot"] != theirs["slot"] and row["kind"] == "participant":
                result.shared_number = row["station_number"]
        our_id = self._connection.execute(insert(sessions).returning(sessions.c.id), row).scalar_one()
        copies = Recording(self._source, theirs["id"]), Recording(self._target, our_id)
        if expected:
            result.missing = add_readable_rows(*copies, expected)
        else:
            copy_recording(*copies)
        self._finish(result, theirs["id"], our_id)
        return result

    def _update(self, theirs: Values, ours: Values, expected: RowCounts) -> SessionResult:
        result = SessionResult("unchanged", ours["code"])
        if expected:
            take_row = self._update_from_damaged(result, theirs, ours, expected)
        else:
            take_row = self._update_recording(result, theirs, ours)
        changes = {name: theirs[name] for name in theirs if name not in _OUR_OWN} if take_row else {}
        if self._their_dismissal_wins(theirs, ours):
            changes |= {name: theirs[name] for name in _DISMISSAL}
        if changes := {name: value for name, value in changes.items() if value != ours[name]}:
            self._change_row(ours, changes, theirs["slot"])
        if (self._finish(result, theirs["id"], ours["id"]) or changes) and result.outcome == "unchanged":
            result.outcome = "updated"
        return result

    def _update_recording(self, result: SessionResult, theirs: Values, ours: Values) -> bool:
        """Returns whether their copy is the later one, so that the session's own row follows it."""
        copies = Recording(self._source, theirs["id"]), Recording(self._target, ours["id"])
        comparison = compare(*copies)
        if comparison == "diverged" and ours["code_key"] not in map(code_key, self._options.replace):
            result.outcome = "diverged"
        elif comparison in ("ahead", "diverged"):
            copy_recording(*copies)
            result.outcome = "updated"
            return True
        lead = _progress(theirs) - _progress(ours)
        return comparison == "same" and (lead > 0 or (lead == 0 and self._options.restoring))

    def _update_from_damaged(
        self, result: SessionResult, theirs: Values, ours: Values, expected: RowCounts
    ) -> bool:
        their_copy, our_copy = Recording(self._source, theirs["id"]), Recording(self._target, ours["id"])
        # Each start of a session adds events, so equal events show that nothing was recorded since.
        if ours["status"] == "finished" or (
            ours["status"] != "running"
            and events.name not in expected
            and their_copy.count(events) <= our_copy.count(events)
        ):
            return False
        if not self._options.take_damaged:
            result.outcome = "damaged"
        elif trials_differ(their_copy, our_copy):
            result.outcome = "diverged"
        else:
            result.outcome, result.missing = "updated", add_readable_rows(their_copy, our_copy, expected)
        return result.outcome == "updated"

    def _their_dismissal_wins(self, theirs: Values, ours: Values) -> bool:
        """A dismissal in either store stands, unless an experimenter has taken it back since."""
        if theirs["reinstatements"] != ours["reinstatements"]:
            return theirs["reinstatements"] > ours["reinstatements"]
        graver = _DISMISSAL_ORDER.index(theirs["dismissal"]) > _DISMISSAL_ORDER.index(ours["dismissal"])
        return graver or (self._options.restoring and theirs["dismissal"] is not None)

    def _change_row(self, ours: Values, changes: Values, their_slot: int | None) -> None:
        row = ours | changes
        if row["dismissal"] or row["membership"]:  # a group holds one slot for all its members
            changes = changes | {"slot": None}
        elif ours["slot"] is None or changes.keys() & {"design", "station_number", "cell"}:
            changes = changes | {"slot": free_slot(self._connection, row | {"slot": their_slot})}
        self._connection.execute(update(sessions).filter_by(id=ours["id"]).values(changes))

    def _finish(self, result: SessionResult, their_id: int, our_id: int) -> bool:
        """Brings notes, payments and partners, and marks a damaged recording. Returns whether any is new."""
        result.payments = _copy_payments(self._connection, self._source, their_id, our_id)
        held = set(self._connection.scalars(select(notes.c.uid).filter_by(session_id=our_id)))
        new = [
            row
            for row in self._source.rows(select(notes).filter_by(session_id=their_id))
            if row.uid not in held
        ]
        for row in new:
            self._connection.execute(insert(notes), row._asdict() | {"session_id": our_id})
        if result.missing:
            mark_as_damaged(self._connection, our_id, result.missing)
        return bool(self._copy_exchanges(their_id, our_id) or result.payments or new)

    def _copy_exchanges(self, their_id: int, our_id: int) -> int:
        """Only a host's store has these, so they stay when a station's longer recording comes in."""
        theirs = self._source.rows(select(exchanges).filter_by(session_id=their_id))
        if not theirs:
            return 0
        key = select(exchanges.c.block, exchanges.c.round).filter_by(session_id=our_id)
        held = set(map(tuple, self._connection.execute(key)))
        erased = set(self._connection.scalars(select(erasures.c.uid)))
        new = [
            row._asdict() | {"session_id": our_id, "partner": None if row.partner in erased else row.partner}
            for row in theirs
            if (row.block, row.round) not in held
        ]
        if new:
            self._connection.execute(insert(exchanges), new)
        return len(new)


def _progress(row: Values) -> int:
    return _PROGRESS_ORDER.index("interrupted" if row["status"] == "running" else row["status"])


def _copy_payments(target: Connection, source: Transaction, their_id: int | None, our_id: int | None) -> int:
    """Without `our_id` they arrive anonymous. Returns how many were new."""
    added = 0
    for row in source.rows(select(payments).filter_by(session_id=their_id)):
        owner = {"session_id": our_id} if our_id else ANONYMOUS | {"paid_at": row.paid_at[:10]}
        held = target.execute(select(payments.c.session_id).filter_by(receipt=row.receipt)).first()
        if held is None:
            target.execute(insert(payments), row._asdict() | owner)
            added += 1
        elif our_id and held.session_id is None:  # it was salvaged without its session, which is now back
            target.execute(update(payments).filter_by(receipt=row.receipt).values(row._asdict() | owner))
    return added
