"""One session's page, and everything that can be done to a session."""

from typing import cast, get_args

from flask import Blueprint, abort, g, request

from app.console.lab import the_lab
from app.console.views.replies import Reply, download, go, page
from app.console.watch import Watch
from app.doctor import device_findings
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import Protocol
from participants_db.enrolment.enrol import dismiss
from participants_db.enrolment.slots import reinstate, take_current_equipment
from participants_db.notes import MAX_NOTE_LENGTH, add_note, notes_of, typed_text
from participants_db.payments import accounts, ledger
from participants_db.preferences import confirmed_station
from participants_db.recording.recorder import ask_session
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
        longest_note=MAX_NOTE_LENGTH,
    )


@routes.post("/start")
def start(code: str) -> Reply:
    lab = the_lab()
    with lab.station_alone("Starting"):
        session = _session(code)
        if not session.resumable:
            raise PlaylabError(f"{session.code} has ended, and cannot go on.")
        if session.progress == "enrolled":
            station = confirmed_station(lab.store) or session.station
            check_devices(session.protocol, station)
            take_current_equipment(lab.store, session, station)
        lab.start(session)
    return go(".show", code=code)


@routes.post("/ask/<any(pause, stop, carry_on):wish>")
def ask(code: str, wish: str) -> Reply:
    if (session := _session(code)).progress != "running":
        raise PlaylabError(f"{session.code} is no longer running.")
    ask_session(the_lab().store, session, None if wish == "carry_on" else wish)
    return go(".show", code=code)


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
    return go(".show", code=code)


@routes.post("/reinstate")
def reinstate_person(code: str) -> Reply:
    reinstate(the_lab().store, _session(code))
    return go(".show", code=code)


@routes.post("/replay")
def replay(code: str) -> Reply:
    lab, session = the_lab(), _session(code)
    part = request.form.get("part", "")
    words = [session.code, *([f"--game={part}"] if part else [])]
    if request.form.get("as") == "video":
        video = lab.new_folder() / f"replay-{session.code}.mp4"  # Windows has no CON.mp4
        lab.run("replay", *words, "--video", video)
        return download(video)
    with lab.station_alone("Replaying"):
        child = lab.launcher.start(lab.words("replay", *words), lab.new_log())
    child.ended.wait()
    if error := child.error:
        raise PlaylabError(error)
    return {}


def check_devices(protocol: Protocol, station: Station) -> None:
    """Finds a tracker that is switched off before the participant has sat down."""
    for finding in device_findings(station) if "dilemma" in protocol.tasks else ():
        if finding.verdict == "problem":
            raise PlaylabError(finding.text)


def _session(code: str) -> Session:
    return find_session(the_lab().store, code)
