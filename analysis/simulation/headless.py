"""Sessions without a window: scripted participants, models and agents."""

from collections.abc import Iterator
from contextlib import contextmanager

from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.recording.recorder import Recorder
from participants_db.sessions import Session
from participants_db.store import Store

SCREEN_PX = (1920, 1080)


@contextmanager
def headless_session(store: Store, enrolment: Enrolment) -> Iterator[Recorder]:
    """Enrols, records from 0 ms on an imagined screen, and marks the session finished at the end.

    The session is `recorder.record.session`. Set `recorder.block` before recording a block.
    """
    with headless_recorder(store, enrol(store, enrolment)) as recorder:
        yield recorder


@contextmanager
def headless_recorder(store: Store, session: Session) -> Iterator[Recorder]:
    """`headless_session` for someone who is enrolled already."""
    geometry = session.station.geometry(SCREEN_PX, SCREEN_PX)
    with Recorder(store, session) as recorder:
        recorder.started(0.0)
        recorder.screen(geometry, {block.name: block.rules.aois(block, geometry) for block in session.blocks})
        yield recorder
        recorder.end_as("finished")
