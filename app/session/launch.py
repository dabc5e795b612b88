"""From a command to a conducted session, and what the experimenter is told afterwards."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from app.screens.display import require_display
from app.session.equipment import check_equipment, reconnected
from app.session.start_form import StartForm
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import Enrolment, enrol, next_code, refuse_taken_code
from participants_db.enrolment.slots import take_current_equipment
from participants_db.payments import accounts
from participants_db.preferences import confirm_station, confirmed_station
from participants_db.recording.compaction import join_gaze
from participants_db.sessions import Session, find_session
from participants_db.storage.backup import back_up
from participants_db.store import Store

if TYPE_CHECKING:
    from app.screens.window import Window


def start_at_once(store: Store, form: StartForm) -> None:
    wish = form.enrolment()
    with _open_window(wish.station.screen, form.options["windowed"]) as window:
        session = _enrol(store, window, wish)
        _conduct(store, session, window)
    _sum_up(store, session)


def start_by_asking(store: Store, form: StartForm) -> None:
    from app.screens.monitors import monitors
    from app.screens.start import StartScreen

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
        _conduct(store, session, window)
    _sum_up(store, session)


def resume(store: Store, code: str) -> None:
    session = find_session(store, code)
    if not session.resumable:
        state = session.status.replace("_", " ") if session.kind in ("participant", "pilot") else session.kind
        raise PlaylabError(f"{session.code} cannot be resumed: it is {state}. Check the code.")
    require_display()
    with _open_window(session.station.screen, session.options.get("windowed", False)) as window:
        _conduct(store, _for_today(store, window, session), window)
    _sum_up(store, session)


def _open_window(screen: int, windowed: bool) -> "Window":
    from app.screens.window import Window  # PsychoPy takes seconds to load, so refusals come first

    return Window(screen, windowed)


def _begin(store: Store, window: "Window", form: StartForm) -> Session:
    wish = form.enrolment()
    refuse_taken_code(store, wish.code)
    window.move(wish.station.screen, window.windowed)
    session = _enrol(store, window, wish)
    confirm_station(store, wish.station)
    return session


def _resume_by_form(store: Store, window: "Window", form: StartForm, code: str) -> Session:
    if form.values["tracker"]:
        confirm_station(store, form.station())
    return _for_today(store, window, find_session(store, code))


def _for_today(store: Store, window: "Window", session: Session) -> Session:
    today = confirmed_station(store)
    if today is None:
        return session
    take_current_equipment(store, session, today)
    return reconnected(find_session(store, session.code), today, window.screen_size)


def _enrol(store: Store, window: "Window", wish: Enrolment) -> Session:
    check_equipment(wish, window.screen_size, window.size)
    return enrol(store, wish)


def _conduct(store: Store, session: Session, window: "Window") -> None:
    from app.session.manager import conduct

    window.move(session.station.screen, session.options.get("windowed", False))
    print(f"Session {session.code} is being recorded in {store}", flush=True)
    conduct(store, session, window)


def _sum_up(store: Store, session: Session) -> None:
    session = find_session(store, session.code)
    payment = session.protocol.payment
    [account] = accounts(store, [session])
    if session.progress == "finished":
        rest = f", since {payment.written(account.paid)} is already paid" if account.paid else ""
        pay = f" Pay {payment.written(max(0, account.owed))}{rest}." if session.kind == "participant" else ""
        print(f"{session.code} has finished.{pay}")
    elif session.progress == "declined":
        print(f"{session.code} did not consent. Mark them as dropped out to free their order of games.")
    else:
        earned = payment.written(payment.due(account.points))
        print(f"{session.code} was stopped, with {earned} earned. To go on: playlab resume {session.code}")
    try:
        if session.progress == "finished":
            join_gaze(store, session)
        print(f"Backed up to {back_up(store)}")
    except (PlaylabError, OSError) as error:
        print(f"playlab: The session is saved, but no backup was made: {error}", file=sys.stderr)
