"""The counterbalancing table."""

from collections import defaultdict
from dataclasses import dataclass, field

from flask import Blueprint

from app.console.lab import the_lab
from app.console.views.replies import page
from experiment_protocols.protocol.counterbalance import Cell
from participants_db.sessions import Session, list_sessions

routes = Blueprint("balance", __name__)


@dataclass
class Tally:
    cell: Cell
    finished: list[Session] = field(default_factory=list)
    pending: list[Session] = field(default_factory=list)
    handed_back: list[Session] = field(default_factory=list)


@dataclass
class Design:
    name: str
    tallies: list[Tally]

    @property
    def most(self) -> int:
        return max(len(tally.finished) for tally in self.tallies)

    @property
    def missing(self) -> int:
        """How many more must finish, in the right orders, to make it level."""
        return sum(self.most - len(tally.finished) for tally in self.tallies)


@routes.get("/balance")
def show() -> str:
    by_design = defaultdict(list)
    for session in list_sessions(the_lab().store, ["participant"]):
        by_design[session.design].append(session)
    return page("balance.html", designs=[_design(sessions) for sessions in reversed(by_design.values())])


def _design(sessions: list[Session]) -> Design:
    protocol = sessions[0].protocol
    tallies = [Tally(cell) for cell in protocol.cells()]
    for session in sessions:
        tally = tallies[session.cell_number]
        counted = tally.finished if session.progress == "finished" else tally.pending
        (tally.handed_back if session.dismissal else counted).append(session)
    return Design(protocol.name, tallies)
