"""The first page: who is enrolled, and enrolling the next person."""

from io import BytesIO
from pathlib import Path

from flask import Blueprint, Response, request, send_file

from app.console.lab import the_lab
from app.console.views.replies import Reply, go, page, typed_path
from app.console.views.sessions import check_devices
from app.protocols import describe, ready_protocol
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import BUILT_IN, LANGUAGES, load_protocol
from experiment_protocols.protocol.template import protocol_template
from participants_db.enrolment.enrol import CodeTaken, Enrolment, enrol, next_code
from participants_db.payments import accounts
from participants_db.preferences import confirmed_station, recall, remember
from participants_db.sessions import Session, list_sessions

routes = Blueprint("enrolment", __name__)
_RECENT = "recent_protocols"
_MOST_REMEMBERED = 12


@routes.get("/")
def overview() -> str:
    store = the_lab().store
    station, everyone = confirmed_station(store), list_sessions(store)
    people = [session for session in everyone if session.kind in ("participant", "pilot")]
    show_all = "all" in request.args
    return page(
        "overview.html",
        accounts=accounts(store, everyone if show_all else people)[::-1],
        hidden=0 if show_all else len(everyone) - len(people),
        station=station,
        next_code=next_code(store, "participant", station or Station()),
        protocols={choice: Path(choice).name for choice in protocol_choices()},
        built_in=BUILT_IN,
        languages=LANGUAGES,
    )


@routes.post("/enrol")
def enrol_person() -> Reply:
    lab, form = the_lab(), request.form
    pilot, station = "pilot" in form, confirmed_station(lab.store)
    if not (station or pilot):
        raise PlaylabError("Confirm the settings under Station before the first participant.")
    wish = Enrolment(
        ready_protocol(form["protocol"]),
        "pilot" if pilot else "participant",
        station or Station(),
        code=form.get("code", "").strip() or None,
        options={"windowed": "windowed" in form, "skip_intro": pilot and "skip_intro" in form},
    )
    if form.get("then") != "start":
        lab.say(f"{_enrol(wish).code} is enrolled. Start the session when they arrive.")
        return go(".overview")
    with lab.station_alone("Starting"):
        check_devices(wish.protocol, wish.station)
        lab.start(session := _enrol(wish))
    return go("sessions.show", code=session.code)


@routes.post("/protocols")
def add_protocol() -> Reply:
    path = typed_path("path")
    protocol = ready_protocol(path)
    _put_first(str(path))
    the_lab().say(f"{path.name} passed its checks, and is chosen for the next session.", *describe(protocol))
    return go(".overview")


@routes.get("/protocols/summary")
def protocol_summary() -> Reply:
    return {"lines": list(describe(load_protocol(request.args["protocol"])))}


@routes.get("/protocols/template")
def template() -> Response:
    text = protocol_template(request.args["base"], "my-study", request.args["language"])
    return send_file(BytesIO(text.encode()), "text/plain", as_attachment=True, download_name="my-study.toml")


def protocol_choices() -> list[str]:
    """The one used last comes first."""
    return list(dict.fromkeys([*(recall(the_lab().store, _RECENT) or []), *BUILT_IN]))


def _enrol(wish: Enrolment) -> Session:
    try:
        session = enrol(the_lab().store, wish)
    except CodeTaken as error:
        remedy = "Open it in the list to go on, or use" if error.session.resumable else "Use"
        raise PlaylabError(f"The code {error.session.code} is taken. {remedy} another code.") from None
    if wish.kind == "participant":  # a pilot's protocol must not become the next participant's by oversight
        _put_first(request.form["protocol"])
    return session


def _put_first(choice: str) -> None:
    recent = list(dict.fromkeys([choice, *protocol_choices()]))
    remember(the_lab().store, _RECENT, recent[:_MOST_REMEMBERED])
