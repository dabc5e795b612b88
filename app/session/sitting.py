from dataclasses import dataclass

from app.clock import Clock
from experiment_protocols.protocol.resolved import Protocol
from participants_db.recording.recorder import Recorder
from participants_db.sessions import Session


class Stopped(Exception):
    """Someone chose to stop the session. It can be resumed."""


@dataclass(frozen=True)
class Sitting:
    """One stretch of a session, from a start or a resume to a stop or the end."""

    session: Session
    recorder: Recorder
    clock: Clock
    skip_intro: bool

    @property
    def protocol(self) -> Protocol:
        return self.session.protocol

    def note(self, name: str, /, **data: object) -> None:
        self.recorder.event(self.clock.now(), name, **data)
