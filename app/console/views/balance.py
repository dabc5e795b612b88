"""The table of conditions and counterbalancing."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

from flask import Blueprint

from app.console.lab import the_lab
from app.console.views.replies import page
from experiment_protocols.protocol.counterbalance import Level, crossed
from participants_db.sessions import Session, list_sessions

routes = Blueprint("balance", __name__)

MOST_CELLS_LISTED = 100


@dataclass
class Tally:
    levels: dict[str, Level]
    finished: list[Session] = field(default_factory=list)
    pending: list[Session] = field(default_factory=list)
    handed_back: list[Session] = field(default_factory=list)

    def add(self, session: Session) -> None:
        counted = self.finished if session.progress == "finished" else self.pending
        (self.handed_back if session.dismissal else counted).append(session)


@dataclass
class BalanceTable:
    name: str
    noun: str  # what a row is
    tallies: list[Tally]
    by_group: bool = False

    def count(self, tally: Tally) -> int:
        """Those who have finished, or their groups where conditions are assigned by group."""
        return len({each.group.name if each.group else each.uid for each in tally.finished})

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(name for tally in self.tallies for name in tally.levels))

    @property
    def most(self) -> int:
        return max(map(self.count, self.tallies))

    @property
    def missing(self) -> int:
        """How many more must finish, in the right rows, to make it level."""
        return sum(self.most - self.count(tally) for tally in self.tallies)


@routes.get("/balance")
def show() -> str:
    by_design = defaultdict(list)
    for session in list_sessions(the_lab().store, ["participant"]):
        by_design[session.design].append(session)
    return page(
        "balance.html",
        tables=[table for sessions in reversed(by_design.values()) for table in _tables(sessions)],
    )


def _tables(sessions: list[Session]) -> list[BalanceTable]:
    """One of the conditions if there are any, and one of the cells if they say more."""
    first, met = (
        sessions[0].protocol,
        {session.protocol.condition_number: session.protocol for session in sessions},
    )
    by_group = any(session.group for session in sessions)
    conditions = [
        Tally(dict(zip(first.factors, levels, strict=True))) for levels in product(*first.factors.values())
    ]
    cells = []
    for number, condition in enumerate(conditions):
        variables = met.get(number, first).variables
        names = [name + " " * place for place, (name, _) in enumerate(variables)]  # two may share a name
        cells.append(
            [Tally(condition.levels | dict(zip(names, levels, strict=True))) for levels in crossed(variables)]
        )
    for session in sessions:
        conditions[session.protocol.condition_number].add(session)
        cells[session.protocol.condition_number][session.cell_number].add(session)
    every_cell = [tally for row in cells for tally in row]
    if by_group:
        return [BalanceTable(first.name, "condition", conditions, by_group)]
    if not first.factors:
        return [BalanceTable(first.name, "order", every_cell)]
    finer = len(conditions) < len(every_cell) <= MOST_CELLS_LISTED
    return [
        BalanceTable(first.name, "condition", conditions),
        *[BalanceTable(f"{first.name}, by cell", "cell", every_cell)] * finer,
    ]
