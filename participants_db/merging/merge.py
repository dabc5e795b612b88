"""Gathering stations' stores into one. A session is known by its uid, and arrives whole or not at all."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, Table, insert, select, update

from experiment_protocols.codes import MAX_LENGTH, clean_code, code_key
from experiment_protocols.errors import PlaylabError
from participants_db import erasure
from participants_db.enrolment.enrol import utc_now
from participants_db.enrolment.slots import free_slot
from participants_db.merging.recordings import Recording, Side, copy_recording, standing
from participants_db.payments import accounts
from participants_db.schema.bookkeeping import erasures, names, notes, payments
from participants_db.schema.recordings import sessions
from participants_db.storage.backup import back_up
from participants_db.store import Store

MAX_SUFFIX_LENGTH = 8
_FURTHER = ("enrolled", "interrupted", "declined", "finished")
_GRAVER = (None, "no_show", "dropped_out", "excluded")


@dataclass(frozen=True)
class Remedies:
    suffix: str = ""  # an incoming session whose code is another person's comes in as CODE-SUFFIX
    replace: Collection[str] = ()  # codes, as the target knows them, for which the source's recording wins


@dataclass
class Outcome:
    """Lists of codes."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    clashing: list[str] = field(default_factory=list)  # left out: the code is another person's here
    diverged: list[str] = field(default_factory=list)  # left as it was: both stores continued the session
    barred: list[str] = field(default_factory=list)  # erased here, and still in the source
    overpaid: list[str] = field(default_factory=list)
    erased: int = 0
    payments: int = 0
    shared_number: int | None = None  # a station number under which both stores handed out orders

    def news(self) -> Iterator[str]:
        yield (
            f"Sessions: {len(self.added)} added, {len(self.updated)} brought up to date, "
            f"{len(self.unchanged)} unchanged, {self.erased} erased. Payments: {self.payments} added."
        )
        if self.renamed:
            yield f"Renamed: {', '.join(f'{old} to {new}' for old, new in self.renamed.items())}."
        if self.barred:
            yield f"Erased here, and so left out: {', '.join(self.barred)}. Erase them in the source too."
        if self.overpaid:
            yield f"Paid in both stores: {', '.join(self.overpaid)}. If one entry is a mistake, take it back."
        if self.shared_number:
            yield (
                f"Two stations hand out orders as number {self.shared_number}. "
                "Give each its own number in its settings, so that codes differ and orders stay level."
            )


def merge(
    target: Store,
    source: Store,
    remedies: Remedies | None = None,
    progress: Callable[[Sequence[Row[Any]]], Iterable[Row[Any]]] = iter,
) -> Outcome:
    """Can be repeated, in either direction, and after a kill. The source is only read."""
    remedies = remedies or Remedies()
    _check(target, source, remedies)
    if remedies.replace and not target.on_server:
        back_up(target, "before-replacing")
    with source.reading() as connection:
        merger = _Merger(target, Side(source, connection), remedies)
        merger.take_erasures()
        for row in progress(merger.sessions_in_order()):
            merger.take_session(row)
    erasure.wipe(target)
    if merger.outcome.erased:
        erasure.back_up_erasures(target)
    merger.outcome.overpaid = [account.session.code for account in accounts(target) if account.owed < 0]
    return merger.outcome


def _check(target: Store, source: Store, remedies: Remedies) -> None:
    if str(source) == str(target):
        raise PlaylabError(f"{source} cannot be merged into itself. Name another station's store.")
    if remedies.suffix and not (remedies.suffix.isalnum() and len(remedies.suffix) <= MAX_SUFFIX_LENGTH):
        raise PlaylabError(f"A suffix is up to {MAX_SUFFIX_LENGTH} letters or digits, such as B.")
    erasure.refuse_while_recording(target, "Merging")


class _Merger:
    def __init__(self, target: Store, source: Side, remedies: Remedies) -> None:
        self.outcome = Outcome()
        self._target, self._source, self._remedies = target, source, remedies
        self._their_codes = {row.code_key for row in source.rows(select(sessions.c.code_key))}

    def take_erasures(self) -> None:
        """These go first, since they free codes and slots."""
        with self._target.writing() as connection:
            for row in self._source.rows(select(erasures)):
                self.outcome.erased += erasure.forget(connection, row.uid, row.erased_at)
            self._take_payments(Side(self._target, connection), None, None)

    def sessions_in_order(self) -> list[Row[Any]]:
        """Those that we know go first, since their dismissals free slots."""
        with self._target.reading() as connection:
            known = set(connection.scalars(select(sessions.c.uid)))
        rows = self._source.rows(select(sessions).order_by(sessions.c.id))
        return sorted(rows, key=lambda row: row.uid not in known)

    def take_session(self, row: Row[Any]) -> None:
        theirs = row._asdict() | {"request": None, "merged_at": utc_now()}
        if row.status == "running":
            theirs["status"] = "interrupted"
        with self._target.writing() as connection:
            here = Side(self._target, connection)
            if connection.scalar(select(erasures.c.uid).filter_by(uid=row.uid)):
                self.outcome.barred.append(row.code)
                self._take_payments(here, row.id, None)
            elif ours := connection.execute(select(sessions).filter_by(uid=row.uid)).first():
                self._update(here, theirs, ours)
            elif code := self._code_for(here, row.code):
                self._add(here, theirs | {"code": code, "code_key": code_key(code)})
            else:
                self.outcome.clashing.append(row.code)

    def _code_for(self, here: Side, code: str) -> str | None:
        def taken(code: str) -> bool:
            return bool(here.rows(select(sessions.c.id).filter_by(code_key=code_key(code))))

        if not taken(code):
            return code
        if not (suffix := self._remedies.suffix):
            return None
        other = clean_code(f"{code[: MAX_LENGTH - len(suffix) - 1]}-{suffix}")
        if taken(other) or code_key(other) in self._their_codes:
            return None
        self.outcome.renamed[code] = other
        return other

    def _add(self, here: Side, theirs: dict[str, Any]) -> None:
        their_id = theirs.pop("id")
        if theirs["slot"] is not None and (slot := free_slot(here.connection, theirs)) != theirs["slot"]:
            theirs["slot"] = slot
            if theirs["kind"] == "participant":
                self.outcome.shared_number = theirs["station_number"]
        our_id = here.connection.execute(insert(sessions).returning(sessions.c.id), theirs).scalar_one()
        copy_recording(Recording(self._source, their_id), Recording(here, our_id))
        self._take_books(here, their_id, our_id)
        self.outcome.added.append(theirs["code"])

    def _update(self, here: Side, theirs: dict[str, Any], ours: Row[Any]) -> None:
        their_copy, our_copy = Recording(self._source, theirs["id"]), Recording(here, ours.id)
        place = standing(their_copy, our_copy)
        if place == "diverged" and ours.code_key in map(code_key, self._remedies.replace):
            place = "ahead"
        changes = _ruling(here, theirs, ours._asdict())
        if place == "ahead":
            copy_recording(their_copy, our_copy)
        if place == "ahead" or (place == "same" and _progress(theirs["status"]) > _progress(ours.status)):
            changes |= {
                name: theirs[name] for name in ("status", "geometry", "station", "options", "merged_at")
            }
        if changes:
            here.connection.execute(update(sessions).filter_by(id=ours.id).values(changes))
        changed = self._take_books(here, theirs["id"], ours.id) or changes
        outcome = self.outcome
        listed = (
            outcome.diverged if place == "diverged" else outcome.updated if changed else outcome.unchanged
        )
        listed.append(ours.code)

    def _take_books(self, here: Side, their_id: int, our_id: int) -> int:
        taken = self._take_payments(here, their_id, our_id)
        for table in (notes, names):
            for row in self._source.rows(select(table).filter_by(session_id=their_id)):
                taken += _add_if_missing(here, table, row._asdict() | {"session_id": our_id})
        return taken

    def _take_payments(self, here: Side, their_id: int | None, our_id: int | None) -> int:
        taken = 0
        for row in self._source.rows(select(payments).filter_by(session_id=their_id)):
            owner = {"session_id": our_id} if our_id else erasure.ANONYMOUS | {"paid_at": row.paid_at[:10]}
            taken += _add_if_missing(here, payments, row._asdict() | owner)
        self.outcome.payments += taken
        return taken


def _progress(status: str) -> int:
    return _FURTHER.index("interrupted" if status == "running" else status)


def _ruling(here: Side, theirs: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """A dismissal in either store stands, unless an experimenter has taken it back since."""

    def weight(row: dict[str, Any]) -> tuple[int, int]:
        return row["reinstatements"], _GRAVER.index(row["dismissal"])

    if weight(theirs) <= weight(ours):
        return {}
    ruling = {name: theirs[name] for name in ("reinstatements", "dismissal", "dismissal_reason")}
    if theirs["dismissal"]:
        return ruling | {"slot": None}
    return ruling | ({"slot": free_slot(here.connection, theirs)} if ours["slot"] is None else {})


def _add_if_missing(here: Side, table: Table, row: dict[str, Any]) -> bool:
    key = {column.name: row[column.name] for column in table.primary_key}
    if missing := not here.rows(select(table).filter_by(**key)):
        here.connection.execute(insert(table), row)
    return missing
