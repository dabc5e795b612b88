"""What a restore kept and what is gone, in words for the experimenter."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from participants_db.erasure.rows import erased_sessions
from participants_db.merging.session import SessionResult
from participants_db.payments import ledger
from participants_db.sessions import list_sessions
from participants_db.storage.copies import made_at
from participants_db.storage.damage import Damage, missing_in_words
from participants_db.storage.register import read_register
from participants_db.store import Store


@dataclass
class RestoreReport:
    path: Path
    backup: Path | None
    set_aside: Path | None = None
    results: list[SessionResult] = field(default_factory=list)
    payments: int = 0  # entries that the backup lacked
    damage: list[Damage] = field(default_factory=list)
    store_was_read: bool = False
    lost_codes: dict[str, str] = field(default_factory=dict)  # by uid, of the sessions that are gone
    losses: list[str] = field(default_factory=list)  # a sentence or two each

    def add(self, results: list[SessionResult], damage: Damage | None) -> None:
        """Takes note of one file that was merged into the backup."""
        self.results += results
        self.payments += sum(result.payments for result in results)
        self.damage += [damage] if damage else []

    def lines(self) -> Iterator[str]:
        if self.backup:
            made = f"{made_at(self.backup):%d %b %Y, %H:%M}"
            yield f"Restored {self.path} from the backup of {made}: {self.backup}"
        else:
            yield f"Rebuilt {self.path} from what could be read in it. There was no sound backup."
        if kept := dict.fromkeys(r.code for r in self.results if r.outcome in ("added", "updated")):
            entries = f"{self.payments} ledger {'entry' if self.payments == 1 else 'entries'}"
            yield f"Also recovered: {', '.join(kept)}, with {entries}."
        for result in self.results:
            if result.renamed_from:
                yield f"Two people had the code {result.renamed_from}. The later one is now {result.code}."
        yield "These are gone:" if self.losses else "Nothing is gone."
        yield from (f"  - {loss}" for loss in self.losses)
        if self.set_aside:
            yield f"The old file is kept as {self.set_aside}"


def find_losses(restored: Store, report: RestoreReport) -> None:
    """Fills in the report's `losses` and `lost_codes`, from the register and from the damage that was met."""
    register, erased = read_register(report.path), erased_sessions(restored)
    held = {session.uid: session.code for session in list_sessions(restored)}
    unreadable = {uid: code for damage in report.damage for uid, code in damage.unreadable.items()}
    lost = {uid: code for uid, code in (unreadable | register.codes).items() if uid not in held | erased}
    report.lost_codes = {uid: code for uid, code in lost.items() if code}
    receipts = {entry.receipt for entry in ledger(restored)}
    losses = report.losses

    for code in lost.values():
        losses.append(
            f"The whole session {code}. Its code will not be used again, and its order is handed out anew."
            if code
            else "A whole session, whose code cannot be read."
        )
    for result in report.results:
        if result.missing:
            losses.append(
                f"Part of {result.code}: {missing_in_words(result.missing)}. "
                "The rest is kept, and the session counts as excluded."
            )
        elif result.outcome == "diverged":
            losses.append(
                f"The store's recording of {result.code}, which differs from the backup's. To take it "
                f"after all, merge the old file with --replace {result.code}."
            )
    for uid, amounts in register.receipts.items():
        for receipt in sorted(amounts.keys() - receipts):
            losses.append(_lost_entry(receipt, amounts[receipt], register.codes.get(uid), uid in held))
    losses += _possible_losses(report, held, unreadable)


def _lost_entry(receipt: str, amount: str, code: str | None, has_session: bool) -> str:
    entry = f"The ledger entry {receipt}, of {amount} for {code or 'someone who was erased'}."
    if not has_session:
        return f"{entry} Keep the paper receipt for the accounts."
    if amount.startswith("-"):
        return f"{entry} It took a payment back, so take that back again."
    return f"{entry} They show as unpaid: record the payment again, but hand over no money."


def _possible_losses(
    report: RestoreReport, held: dict[str, str], unreadable: Collection[str]
) -> Iterator[str]:
    """What the register does not list, and so cannot be named."""
    since = "since the backup" if report.backup else "in the unreadable part"
    if not report.store_was_read:
        yield (
            f"Any other change {since}, because the store was missing or wholly unreadable. Check "
            "exclusions, resumed sessions, notes and settings, and merge the other stations again."
        )
        return
    if codes := [code for uid, code in held.items() if uid in unreadable]:
        yield f"Any exclusion {since} of {', '.join(codes)}. Check their status."
    noted = {
        uid for damage in report.damage for uid, tables in damage.incomplete.items() if "notes" in tables
    }
    if codes := [code for uid, code in held.items() if uid in noted]:
        yield f"Any notes {since} on {', '.join(codes)}."
    tables = {table for damage in report.damage for table in damage.tables}
    for table, loss in _UNNAMED_LOSSES.items():
        if table in tables:
            yield loss.format(since)


_UNNAMED_LOSSES = {
    "sessions": "Any sessions that were merged from another station {}. Merge it again.",
    "payments": "Any other payments {}. Check the ledger against the receipts before you pay anyone.",
    "erasures": "The record of any erasure {}. If someone who was erased is back, erase them again.",
    "preferences": "Any change to the station's settings {}. Check them in the console, under Station.",
}
