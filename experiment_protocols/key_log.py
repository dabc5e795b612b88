"""What is stored of a game that runs in ticks: its timed keys, and enough of the result to check a replay."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

TICKS_PER_SECOND = 60

Outcome = Literal["won", "timeout"]


class KeyEvent(NamedTuple):
    time_ms: float  # on the game's clock, which starts at 0 and stands still during pauses
    tick: int  # the tick that the event acts in: `tick_at(time_ms)`
    key: str  # the US name of the physical key
    action: str  # "down" or "up"


class Checkpoint(NamedTuple):
    tick: int
    digest: int  # of every input and state before this tick; fits a signed 32-bit column


@dataclass
class GameLog:
    """A whole game, or the events and checkpoints since the last hand-over with the totals so far."""

    events: list[KeyEvent] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    ticks: int = 0
    deaths: int = 0
    digest: int = 0
    outcome: Outcome | None = None


def tick_at(time_ms: float) -> int:
    return int(time_ms * TICKS_PER_SECOND / 1000)
