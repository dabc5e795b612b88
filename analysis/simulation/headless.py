"""Sessions without a window: scripted participants, models and agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.tasks.dilemma.layout import Layout, lay_out
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.recording.recorder import Recorder
from participants_db.sessions import Session
from participants_db.store import Store

SCREEN_PX = (1920, 1080)


class HeadlessSession(NamedTuple):
    session: Session
    recorder: Recorder
    geometry: Geometry
    layout: Layout


@contextmanager
def headless_session(store: Store, wish: Enrolment) -> Iterator[HeadlessSession]:
    """Enrols, records from 0 ms on an imagined screen, and marks the session finished at the end."""
    session = enrol(store, wish)
    geometry = wish.station.geometry(SCREEN_PX, SCREEN_PX)
    layout = lay_out(wish.protocol.dilemma, geometry, session.cell.cooperation_label)
    with Recorder(store, session) as recorder:
        recorder.sitting(0.0)
        recorder.screen(geometry, layout.aois if "dilemma" in wish.protocol.tasks else {})
        yield HeadlessSession(session, recorder, geometry, layout)
        recorder.end_as("finished")
