"""One start or resume of a session in a real window."""

import gc
import sys
from typing import TYPE_CHECKING

from app.clock import Clock
from app.screens.painting import using_font
from app.session.devices import Devices
from app.session.host import HostConnection
from app.session.pages import Pages
from app.session.sequence import Sequence
from app.session.state import SessionState, Stopped
from app.session.status import StatusWriter, status_file
from app.session.task import runner_for
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.atomic import remove
from participants_db.recording.recorder import Recorder
from participants_db.records import Record, last_time_ms
from participants_db.sessions import Session
from participants_db.storage.files import device_folder
from participants_db.store import Store

if TYPE_CHECKING:  # importing PsychoPy takes a display
    from app.screens.psychopy_window import PsychoPyWindow

RESUME_GAP_MS = 10_000  # the session's clock skips this much, however long the break really was
_SWITCH_INTERVAL_S = 0.0002  # by default another thread could keep an input waiting for 5 ms


def run_session(
    store: Store, session: Session, window: "PsychoPyWindow", host: HostConnection | None = None
) -> None:
    """Returns when the session has finished or been stopped."""
    with Recorder(store, session) as recorder, using_font(session.protocol.font):
        remove(status_file(store, session.uid))  # left by a crash
        reached_ms = last_time_ms(store, session)
        clock = window.clock = Clock(0.0 if reached_ms is None else reached_ms + RESUME_GAP_MS)
        window.photodiode = session.options.get("photodiode", False)
        geometry = geometry_for(recorder.record, session.station.geometry(window.screen_size, window.size))
        aois = {block.name: block.rules.aois(block, geometry) for block in session.blocks}
        state = SessionState(session, recorder, clock, geometry, window, polled_ms=clock.now(), host=host)
        recorder.started(clock.now())
        state.log("display", refresh_hz=window.refresh_hz)
        if geometry != session.geometry:
            recorder.screen(geometry, aois)
            if session.geometry:
                state.log("screen_changed")
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        gc.freeze()  # a sweep through all of PsychoPy's objects would cost several frames
        pages = Pages(state)
        devices = Devices(pages, window, device_folder(store.path) / session.uid)
        with StatusWriter(status_file(store, session.uid), state, devices), devices:
            try:
                Sequence(pages, devices).run()
            except Stopped:
                state.log("stopped")


def rests_on_its_screen(record: Record) -> bool:
    """Whether it holds clicks or gaze that only its stored screen and AOIs explain."""
    tracked = {name for name, block in record.session.protocol.blocks.items() if block.settings.eye_tracking}
    return bool(record.played_blocks & {*record.aois, *tracked})


def geometry_for(record: Record, today: Geometry) -> Geometry:
    """Today's, unless the session rests on its stored one. Raises if it cannot go on in today's window."""
    session, began = record.session, record.session.geometry
    if began is None or not rests_on_its_screen(record):
        return today
    if (began.width_px, began.height_px) != (today.width_px, today.height_px):
        for block in session.blocks:
            progress = runner_for(block).progress(record.of(block))
            if progress.done < progress.total and (block.name in record.aois or block.settings.eye_tracking):
                raise PlaylabError(
                    f"{session.code} began in a window of {began.width_px} x "
                    f"{began.height_px} pixels, and this "
                    f"one has {today.width_px} x {today.height_px}. Set the screen back, then resume."
                )
    return began
