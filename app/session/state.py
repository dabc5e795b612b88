"""What the parts of a running session share, and what its status reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from app.clock import Clock
from app.screens.fields import Field
from app.screens.window import Window
from app.session.host import HostConnection
from experiment_protocols.equipment.geometry import Box, Geometry
from experiment_protocols.protocol.blocks import AssignedBlock
from participants_db.recording.recorder import Recorder
from participants_db.sessions import Session


class Stopped(Exception):
    """Someone chose to stop the session. It can be resumed."""


class Screen(NamedTuple):
    """What the participant has in front of them, and how it can be answered."""

    name: str
    targets: Mapping[Any, Box | str] = {}  # boxes to click, or keys to press
    field: Field | None = None  # a question's
    deadline_s: float = 0


class Call(NamedTuple):
    """A decision that waits for the experimenter."""

    id: str
    text: str
    options: Mapping[str, str]


@dataclass
class SessionState:
    """Lasts from a start or a resume to a stop or the end."""

    session: Session
    recorder: Recorder
    clock: Clock
    geometry: Geometry
    window: Window  # the one in front
    block: AssignedBlock | None = None
    screen: Screen = field(default_factory=lambda: Screen("starting"))
    call: Call | None = None
    pause_reason: str | None = None
    polled_ms: float = 0.0  # when input was last looked for
    mirror_state: Any = None  # for a task that draws without scenes; see `TaskRunner.mirror`
    host: HostConnection | None = None  # in a room

    @property
    def skip_intro(self) -> bool:
        return self.session.options.get("skip_intro", False)

    def text(self, key: str, /, **values: object) -> str:
        return (self.block or self.session.protocol).text(key, **values)

    def log(self, name: str, /, **data: object) -> None:
        """Records an event that happens now."""
        self.recorder.event(self.clock.now(), name, **data)

    def enter_block(self, block: AssignedBlock | None) -> None:
        self.block, self.recorder.block = block, block.name if block else None
