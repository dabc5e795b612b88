"""The ledger. An entry never changes but by an erasure, and amounts are minor units such as cents."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from experiment_protocols.errors import PlaylabError
from participants_db.notes import typed_text
from participants_db.schema.bookkeeping import payments
from participants_db.schema.recordings import games, sessions, trials
from participants_db.sessions import Session, find_session, list_sessions
from participants_db.storage.register import register_payment
from participants_db.store import Store

MAX_NAME_LENGTH = 120
_TAKEN_BACK = "-BACK"  # the same in every store, so that a merge never takes a payment back twice


class Entry(NamedTuple):
    """A payment, or the cancellation of one."""

    receipt: str
    paid_at: str  # local time where it was paid; only the day, once the person is erased
    currency: str
    decimals: int
    minor_units: int
    points: int | None
    code: str | None  # None once the person is erased
    name: str | None
    taken_back: bool

    @property
    def amount(self) -> Decimal:
        return Decimal(self.minor_units).scaleb(-self.decimals)

    @property
    def day(self) -> date:
        """The same in every time zone, and after an erasure."""
        return date.fromisoformat(self.paid_at[:10])

    @property
    def active(self) -> bool:
        """Whether this is a payment that has not been taken back."""
        return self.minor_units > 0 and not self.taken_back


class Account(NamedTuple):
    """What one session has earned, and what was paid for it."""

    session: Session
    points: int
    paid: int
    merged: bool  # the store that recorded the session may have paid since

    @property
    def due(self) -> int:
        return amount_due(self.session, self.points)

    @property
    def owed(self) -> int:
        """Below 0 where more was paid than has been earned."""
        return self.due - self.paid

    @property
    def payable(self) -> bool:
        return self.owed > 0 and self.session.progress != "running"


def amount_due(session: Session, points: int) -> int:
    """Whoever came earns the show-up fee and their points so far, even if they left or were excluded."""
    came = session.progress != "enrolled" or session.dismissal in ("dropped_out", "excluded")
    came &= bool(points) or session.dismissal != "no_show"  # in a room, an empty seat may have been started
    return session.protocol.payment.due(points) if session.kind == "participant" and came else 0


def accounts(store: Store, of: Iterable[Session] | None = None) -> list[Account]:
    """Of these sessions, or of all."""
    everyone = list_sessions(store) if of is None else of
    with store.reading() as connection:
        return _accounts(connection, everyone)


def pay(store: Store, code: str, minor_units: int, name: str = "") -> Entry:
    """Records what is still owed. `minor_units` is the sum that the payer saw, and must still be right."""
    session = find_session(store, code)
    terms, name = session.protocol.payment, name.strip() and typed_text(name, "A name", MAX_NAME_LENGTH)
    if session.kind != "participant":
        raise PlaylabError(f"{session.code} is of the kind {session.kind}. Only participants are paid.")
    if session.progress == "running":
        raise PlaylabError(f"{session.code} is still playing. Let the session end, or stop it.")
    with store.writing() as connection:
        [account] = _accounts(connection, [session])
        _check_sum(account, minor_units)
        now = _local_now()
        receipt = f"{now[:10].replace('-', '')}-{secrets.token_hex(4).upper()}"
        row = {"receipt": receipt, "session_id": session.id, "paid_at": now, "points": account.points}
        money = {"currency": terms.currency, "decimals": terms.decimals, "amount": minor_units}
        connection.execute(insert(payments), row | money | {"name": name or None})
    return _register(store, receipt)


def take_back(store: Store, receipt: str) -> None:
    """Cancels a payment that was entered by mistake or handed back, with an entry of the opposite sum."""
    with store.writing() as connection:
        found = connection.execute(
            select(payments).where(payments.c.receipt.in_([receipt, receipt + _TAKEN_BACK]))
        )
        rows = found.all()
        if len(rows) != 1 or rows[0].amount < 0:
            raise PlaylabError(f"The payment {receipt} is not in the ledger, or was taken back already.")
        opposite = {"receipt": receipt + _TAKEN_BACK, "paid_at": _local_now(), "amount": -rows[0].amount}
        connection.execute(insert(payments), rows[0]._asdict() | opposite)
    _register(store, receipt + _TAKEN_BACK)


def ledger(store: Store) -> list[Entry]:
    """Oldest first."""
    ours = payments.c
    query = (
        select(ours.receipt, ours.paid_at, ours.currency, ours.decimals, ours.amount, ours.points)
        .add_columns(sessions.c.code, ours.name)
        .select_from(payments.outerjoin(sessions))
    )
    with store.reading() as connection:
        rows = sorted(connection.execute(query), key=lambda row: (row.paid_at, row.points or 0, row.receipt))
    receipts = {row.receipt for row in rows}
    return [Entry._make((*row, row.receipt + _TAKEN_BACK in receipts)) for row in rows]


def find_entry(store: Store, receipt: str) -> Entry:
    for entry in ledger(store):
        if entry.receipt == receipt:
            return entry
    raise PlaylabError(f"There is no receipt {receipt} in the ledger. Check the number.")


def paid_twice(store: Store) -> list[str]:
    """Codes whose payments add up to more than had been earned at the last of them.

    One store never allows that, so two stores have both paid.
    """
    by_code: dict[str, list[Entry]] = defaultdict(list)
    for entry in ledger(store):
        if entry.code and entry.active:
            by_code[entry.code].append(entry)
    return [
        code
        for code, entries in by_code.items()
        if len(entries) > 1
        and sum(entry.minor_units for entry in entries)
        > find_session(store, code).protocol.payment.due(max(entry.points or 0 for entry in entries))
    ]


def totals(entries: Iterable[Entry]) -> dict[str, Decimal]:
    """By currency."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for entry in entries:
        sums[entry.currency] += entry.amount
    return dict(sums)


def _register(store: Store, receipt: str) -> Entry:
    entry = find_entry(store, receipt)
    if entry.code:
        uid = find_session(store, entry.code).uid
        register_payment(store, uid, entry.code, receipt, f"{entry.amount} {entry.currency}")
    return entry


def _local_now() -> str:
    return datetime.now().astimezone().isoformat(timespec="microseconds")


def _check_sum(account: Account, minor_units: int) -> None:
    code, written = account.session.code, account.session.protocol.payment.written
    if account.owed <= 0:
        cause = f"has been paid {written(account.paid)} already" if account.paid else "has earned nothing"
        raise PlaylabError(f"{code} {cause}. No payment was recorded.")
    if minor_units != account.owed:
        raise PlaylabError(
            f"{code} is owed {written(account.owed)}, not {written(minor_units)}. No payment was recorded."
        )


def _accounts(connection: Connection, of: Iterable[Session]) -> list[Account]:
    of_trials, of_games = (
        select(func.coalesce(func.sum(table.c.paid_points), 0)).where(table.c.session_id == sessions.c.id)
        for table in (trials, games)
    )
    paid = select(func.sum(payments.c.amount)).where(payments.c.session_id == sessions.c.id)
    query = select(
        sessions.c.id,
        of_trials.scalar_subquery() + of_games.scalar_subquery(),
        paid.scalar_subquery(),
        sessions.c.merged_at,
    )
    found = {
        id: (int(points), int(paid or 0), bool(merged))
        for id, points, paid, merged in connection.execute(query)
    }
    return [Account(session, *found[session.id]) for session in of if session.id in found]
