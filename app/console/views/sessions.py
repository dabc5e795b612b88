"""One session's page, and everything that can be done to a session."""

from contextlib import suppress
from typing import cast, get_args

import psutil
from flask import Blueprint, abort, g, request

from app.console.lab import the_lab
from app.console.views.replies import Reply, go, page, refresh
from app.console.watch import Watch
from app.room import managing
from app.session.experimenter import answer_request
from app.start.equipment import check_equipment, with_current_station
from app.start.protocols import with_current_protocol
from app.start.screen_probe import probe_screen
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.enrolment.enrol import dismiss
from participants_db.enrolment.slots import reinstate
from participants_db.notes import MAX_NOTE_LENGTH, add_note, notes_of, typed_text
from participants_db.payments import accounts, ledger
from participants_db.preferences import confirmed_station
from participants_db.recording.writer import ask_session
from participants_db.room.state import read_room
from participants_db.sessions import Dismissal, Session, find_session

routes = Blueprint("sessions", __name__, url_prefix="/sessions/<code>")
_MAX_REASON_LENGTH = 300


@routes.get("")
def show(code: str) -> str:
    lab, session = the_lab(), _session(code)
    watch = Watch(lab.store, session)
    watch.update(session)
    return page(
        "session.html",
        person=session,
        watch=watch,
        starting=session.code in g.starting and session.progress != "running",
        trouble=lab.trouble(session),
        account=accounts(lab.store, [session])[0],
        entries=[entry for entry in ledger(lab.store) if entry.code == session.code],
        notes=notes_of(lab.store, session),
        in_open_room=_in_open_room(session),
        longest_note=MAX_NOTE_LENGTH,
    )


@routes.post("/start")
def start(code: str) -> Reply:
    lab = the_lab()
    if "room" in (session := _session(code)).options:
        if not _in_open_room(session):
            raise PlaylabError(
                f"{session.code} belongs to a room that is closed, or that another computer hosts."
            )
        managing.start(lab.store, [session.uid])
        return refresh()
    with lab.station_alone("Starting"):
        session = _session(code)
        if not session.resumable:
            raise PlaylabError(f"{session.code} has ended, and cannot go on.")
        session, note = with_current_protocol(lab.store, session)
        if today := confirmed_station(lab.store):
            session = with_current_station(lab.store, session, today)
        if note:
            lab.say(note, tone="warning")
        if session.progress == "enrolled":
            check_station(
                Design((session.protocol,)), session.station, session.options.get("windowed", False)
            )
        lab.start(session)
    return refresh()


@routes.post("/ask/<any(pause, stop, carry_on):action>")
def ask(code: str, action: str) -> Reply:
    lab, session = the_lab(), _running(code)
    ask_session(lab.store, session, None if action == "carry_on" else action)
    watch = Watch(lab.store, session)
    watch.update(session)
    if action == "stop" and watch.status and watch.frozen_s and "room" not in session.options:
        _end_process(*watch.status.process)
        lab.acknowledge_crash(session)
    return refresh()


@routes.post("/answer/<call_id>/<option>")
def answer(code: str, call_id: str, option: str) -> Reply:
    ask_session(the_lab().store, _running(code), answer_request(call_id, option))
    return refresh()


@routes.post("/acknowledge")
def acknowledge(code: str) -> Reply:
    if (session := _session(code)).progress != "running":
        the_lab().acknowledge_crash(session)
    return refresh()


@routes.post("/notes")
def note(code: str) -> Reply:
    add_note(the_lab().store, _session(code), request.form["text"])
    return go(".show", code=code)


@routes.post("/dismiss")
def dismiss_person(code: str) -> Reply:
    lab, session, dismissal = the_lab(), _session(code), request.form["dismissal"]
    if dismissal not in get_args(Dismissal):
        abort(400)
    if dismissal == "no_show" and session.progress != "enrolled":
        raise PlaylabError(f"{session.code} has begun, and so did come. Mark them as dropped out.")
    typed = request.form["reason"].strip() or ("Did not come" if dismissal == "no_show" else "")
    dismiss(lab.store, session, cast(Dismissal, dismissal), typed_text(typed, "A reason", _MAX_REASON_LENGTH))
    return refresh()


@routes.post("/reinstate")
def reinstate_person(code: str) -> Reply:
    if _in_open_room(session := _session(code)):
        raise PlaylabError(
            f"The room has gone on without {session.code}. Count them again once it is closed."
        )
    reinstate(the_lab().store, session)
    return refresh()


@routes.post("/replay")
def replay(code: str) -> Reply:
    lab, session = the_lab(), _session(code)
    part = request.form.get("part", "")
    words = [session.code, *([f"--game={part}"] if part else [])]
    if request.form.get("as") == "video":
        video = lab.jobs.new_folder() / f"replay-{session.code}.mp4"  # Windows has no CON.mp4
        lab.jobs.start(
            f"Video of {session.code}",
            video.parent,
            lab.words("replay", *words, "--video", video),
            lambda: [video],
        )
        return refresh()
    with lab.station_alone("Replaying"):
        child = lab.launcher.start(lab.words("replay", *words), lab.new_log())
    child.ended.wait()
    if error := child.error:
        raise PlaylabError(error)
    return {}


def check_station(design: Design, station: Station, windowed: bool) -> None:
    """Finds a missing screen, or a tracker that is switched off, before the participant has sat down."""
    check_equipment(design, station, *probe_screen(station.screen, windowed))


def _end_process(pid: int, created: float) -> None:
    """A frozen session cannot stop itself. What it has committed stays, as after any crash."""
    with suppress(psutil.Error):
        if (process := psutil.Process(pid)).create_time() == created:
            process.kill()
            process.wait(5)


def _in_open_room(session: Session) -> bool:
    return bool((room := read_room(the_lab().store)) and session.uid in room.starts)


def _running(code: str) -> Session:
    if (session := _session(code)).progress != "running":
        raise PlaylabError(f"{session.code} is no longer running.")
    return session


def _session(code: str) -> Session:
    return find_session(the_lab().store, code)
