"""What a session needs of its room's host."""

from typing import NamedTuple, Protocol

from app.clock import Clock
from experiment_protocols.protocol.groups import Move


class Reply(NamedTuple):
    other_move: Move
    substitute: bool  # a program plays in the other's seat, and the task must make its move


class HostConnection(Protocol):
    """No call waits. Rounds count from 0 in each block."""

    def group_has_begun(self) -> bool:
        """Asking also tells the host that this participant is ready."""

    def meets_substitute(self, block: str, round: int) -> bool: ...

    def send_move(self, block: str, round: int, move: Move, clock: Clock) -> None: ...

    def reply(self) -> Reply | None:
        """To the move that was sent last, once both are stored."""
