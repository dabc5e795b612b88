"""From a command to a running session, and what the experimenter is told afterwards."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from app.screens.display import require_display
from app.session.experimenter import HOW_TO_ANSWER
from app.session.run import run_session
from app.start.equipment import check_equipment, reconnected, with_current_station
from app.start.form import StartForm
from app.start.protocols import with_current_protocol
from app.trackers.spec import parse_spec
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import Enrolment, enrol, next_code, refuse_taken_code, resume_command
from participants_db.payments import accounts
from participants_db.preferences import confirm_station, confirmed_station
from participants_db.recording.compaction import join_gaze
from participants_db.records import read_record
from participants_db.sessions import Session, find_session
from participants_db.storage.backup import back_up
from participants_db.store import Store

if TYPE_CHECKING:
    from app.screens.psychopy_window import PsychoPyWindow


def start_at_once(store: Store, form: StartForm) -> None:
    enrolment = form.enrolment()
    with _open_window(enrolment.station.screen, form.options["windowed"]) as window:
        session = _enrol(store, window, enrolment)
        _run(store, session, window)
    _print_summary(store, session)


def start_by_asking(store: Store, form: StartForm) -> None:
    from app.screens.monitors import monitors
    from app.start.screen import StartScreen

    notice = (
        f"The next free code is {next_code(store, 'participant', confirmed_station(store) or Station())}."
    )
    if not form.values["tracker"]:
        notice += " Measure the monitor's diagonal and the viewing distance, and choose a tracker."
    screen = int(form.values["screen"])
    with _open_window(screen if screen < len(monitors()) else 0, form.options["windowed"]) as window:
        session = StartScreen(window, store, form, notice).run(
            partial(_begin, store, window), partial(_resume_by_form, store, window, form)
        )
        if session is None:
            return
        _run(store, session, window)
    _print_summary(store, session)


def resume(store: Store, code: str) -> None:
    session = find_session(store, code)
    if not session.resumable:
        state = session.status.replace("_", " ") if session.kind in ("participant", "pilot") else session.kind
        raise PlaylabError(f"{session.code} cannot be resumed: it is {state}. Check the code.")
    require_display()
    session = _for_today(store, session)
    with _open_window(session.station.screen, session.options.get("windowed", False)) as window:
        _run(store, _reconnected(store, session, window), window)
    _print_summary(store, session)


def _open_window(screen: int, windowed: bool) -> "PsychoPyWindow":
    from app.screens.psychopy_window import (
        PsychoPyWindow,  # PsychoPy takes seconds to load, so refusals come first
    )

    return PsychoPyWindow(screen, windowed)


def _begin(store: Store, window: "PsychoPyWindow", form: StartForm) -> Session:
    enrolment = form.enrolment()
    refuse_taken_code(store, enrolment.code)
    window.move(enrolment.station.screen, window.windowed)
    session = _enrol(store, window, enrolment)
    confirm_station(store, enrolment.station)
    return session


def _resume_by_form(store: Store, window: "PsychoPyWindow", form: StartForm, code: str) -> Session:
    if form.values["tracker"]:
        confirm_station(store, form.station())
    if "room" in (session := find_session(store, code)).options:
        raise PlaylabError(f"{session.code} belongs to a room. Quit, and run `playlab join` at its station.")
    return _reconnected(store, _for_today(store, session), window)


def _for_today(store: Store, session: Session) -> Session:
    session, note = with_current_protocol(store, session)
    if note:
        print(note)
    today = confirmed_station(store)
    return with_current_station(store, session, today) if today else session


def _enrol(store: Store, window: "PsychoPyWindow", enrolment: Enrolment) -> Session:
    check_equipment(enrolment.design, enrolment.station, window.screen_size, window.size)
    return enrol(store, enrolment)


def _run(store: Store, session: Session, window: "PsychoPyWindow") -> None:
    window.move(session.station.screen, session.options.get("windowed", False))
    print(f"Session {session.code} is being recorded in {store}", flush=True)
    if parse_spec(session.station.tracker).follows_eye or session.station.trigger_port:
        print(HOW_TO_ANSWER, flush=True)
    run_session(store, session, window)


def _reconnected(store: Store, session: Session, window: "PsychoPyWindow") -> Session:
    today = confirmed_station(store)
    return reconnected(session, today, window.screen_size) if today else session


def _print_summary(store: Store, session: Session) -> None:
    session = find_session(store, session.code)
    payment = session.protocol.payment
    [account] = accounts(store, [session])
    if session.progress == "finished":
        rest = f", since {payment.written(account.paid)} is already paid" if account.paid else ""
        pay = f" Pay {payment.written(max(0, account.owed))}{rest}." if session.kind == "participant" else ""
        print(f"{session.code} has finished.{pay}")
    elif session.progress == "declined":
        print(f"{session.code} did not consent. Mark them as dropped out to free their place in the design.")
    else:
        earned = payment.written(payment.due(account.points))
        print(f"{session.code} was stopped, with {earned} earned. To go on: {resume_command(store, session)}")
    for event in read_record(store, session, keys=False).named("tracker_file"):
        if problem := event.data["problem"]:
            print(f"playlab: {problem}", file=sys.stderr)
    try:
        if session.progress == "finished" and "room" not in session.options:  # its host counts the chunks
            join_gaze(store, session)
        print(f"Backed up to {back_up(store)}")
    except (PlaylabError, OSError) as error:
        print(f"playlab: The session is saved, but no backup was made: {error}", file=sys.stderr)
