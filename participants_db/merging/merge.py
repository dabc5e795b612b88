"""Gathering a station's whole store into another."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from sqlalchemy import select

from experiment_protocols.errors import PlaylabError
from participants_db.erasure.people import apply_erasures, refuse_while_recording
from participants_db.erasure.rows import erased_sessions
from participants_db.merging.recording import Transaction
from participants_db.merging.session import (
    MergeOptions,
    Outcome,
    SessionResult,
    is_code_taken,
    merge_anonymous_payments,
    merge_session,
    suffixed,
)
from participants_db.payments import paid_twice
from participants_db.schema.recordings import sessions
from participants_db.storage.backup import back_up
from participants_db.store import Store

MAX_SUFFIX_LENGTH = 8

Progress = Callable[[Sequence[str]], Iterable[str]]  # wraps the uids, to show a bar


@dataclass
class MergeReport:
    results: list[SessionResult] = field(default_factory=list)
    erased: int = 0  # sessions of the target that the source had erased
    payments: int = 0
    paid_twice: list[str] = field(default_factory=list)
    free_suffix: str = ""  # one with which every clashing session would come in
    unreadable: list[str] = field(default_factory=list)  # what a damaged source could not give, in words

    def codes(self, outcome: Outcome) -> list[str]:
        return [result.code for result in self.results if result.outcome == outcome and result.code]

    @property
    def unchanged(self) -> list[str]:
        return self.codes("unchanged")

    @property
    def shared_number(self) -> int | None:
        """A station number under which both stores handed out orders."""
        return next((result.shared_number for result in self.results if result.shared_number), None)

    def lines(self) -> Iterator[str]:
        """What was done. Clashes and diverged sessions are left to the caller, which knows the remedy."""
        added, updated, unchanged = len(self.codes("added")), len(self.codes("updated")), len(self.unchanged)
        yield (
            f"Sessions: {added} added, {updated} brought up to date, {unchanged} unchanged, "
            f"{self.erased} erased. Payments: {self.payments} added."
        )
        if renamed := [f"{r.renamed_from} to {r.code}" for r in self.results if r.renamed_from]:
            yield f"Renamed: {', '.join(renamed)}."
        if erased_here := self.codes("erased"):
            yield f"Erased here, and so left out: {', '.join(erased_here)}. Erase them in the source too."
        if self.paid_twice:
            codes = ", ".join(self.paid_twice)
            yield f"Paid in both stores: {codes}. If one entry is a mistake, take it back."
        if self.shared_number:
            yield (
                f"Two stations hand out orders as number {self.shared_number}. "
                "Give each its own number in its settings, so that codes differ and orders stay level."
            )

    def damage_warning(self) -> str | None:
        if not self.unreadable:
            return None
        return (
            f"The file is damaged, and these could not be merged: {', '.join(self.unreadable)}. "
            "Make a new backup at its station, and merge that."
        )


def merge(
    target: Store, source: Store, options: MergeOptions | None = None, progress: Progress = iter
) -> MergeReport:
    """Can be repeated, in either direction, and after a kill. The source is only read."""
    options = options or MergeOptions()
    _check(target, source, options)
    if options.replace and not target.on_server:
        back_up(target, "before-replacing")
    # Erasures go first, since they free codes and slots.
    report = MergeReport(erased=apply_erasures(target, erased_sessions(source)))
    report.payments = merge_anonymous_payments(target, source)
    report.results = merge_sessions(target, source, options, progress)
    report.payments += sum(result.payments for result in report.results)
    report.paid_twice = paid_twice(target)
    report.unreadable = [*report.codes("damaged"), *_unreadable(source)]
    if clashing := report.codes("clashing"):
        report.free_suffix = _free_suffix(target, source, clashing)
    return report


def merge_sessions(
    target: Store, source: Store, options: MergeOptions, progress: Progress = iter
) -> list[SessionResult]:
    """Those that the target knows go first, since their dismissals free slots."""
    known = set(_uids(target))
    in_order = sorted(_uids(source), key=lambda uid: uid not in known)
    return [merge_session(target, source, uid, options) for uid in progress(in_order)]


def _uids(store: Store) -> Sequence[str]:
    with store.reading() as connection:
        return connection.scalars(select(sessions.c.uid).order_by(sessions.c.id)).all()


def _check(target: Store, source: Store, options: MergeOptions) -> None:
    if str(source) == str(target):
        raise PlaylabError(f"{source} cannot be merged into itself. Name another station's store.")
    if options.suffix and not (options.suffix.isalnum() and len(options.suffix) <= MAX_SUFFIX_LENGTH):
        raise PlaylabError(f"A suffix is up to {MAX_SUFFIX_LENGTH} letters or digits, such as B.")
    refuse_while_recording(target, "Merging")


def _unreadable(source: Store) -> list[str]:
    if source.damage is None:
        return []
    codes = [code for code in source.damage.unreadable.values() if code]
    tables = source.damage.tables & {"payments", "notes", "erasures", *([] if codes else ["sessions"])}
    return [*codes, *(f"some {table}" for table in sorted(tables))]


def _free_suffix(target: Store, source: Store, clashing: list[str]) -> str:
    with target.reading() as ours, source.reading() as theirs:
        sides = Transaction(target, ours), Transaction(source, theirs)
        return next(
            suffix
            for suffix in chain("BCDEFGH", map(str, count(2)))
            if not any(is_code_taken(side, suffixed(code, suffix)) for side in sides for code in clashing)
        )
