"""The first page: who is enrolled, and enrolling the next person."""

import re
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from flask import Blueprint, Response, request, send_file

from app.console.lab import the_lab
from app.console.views.replies import Reply, go, page, refresh, typed_path
from app.console.views.sessions import check_station
from app.start.protocols import describe, protocol_option, ready_design
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_design
from experiment_protocols.protocol.template import protocol_template
from experiment_protocols.protocol.wording import LANGUAGES
from experiment_protocols.studies import BUILT_IN
from participants_db.enrolment.enrol import CodeTaken, Enrolment, enrol, next_code, refuse_without_group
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
    enrolment = Enrolment(
        ready_design(form["protocol"]),
        "pilot" if pilot else "participant",
        station or Station(),
        code=form.get("code", "").strip() or None,
        options={
            "windowed": "windowed" in form,
            "photodiode": "photodiode" in form,
            "skip_intro": pilot and "skip_intro" in form,
        }
        | protocol_option(form["protocol"]),
    )
    refuse_without_group(enrolment.design)
    if form.get("then") != "start":
        lab.say(f"{_enrol(enrolment).code} is enrolled. Start the session when they arrive.")
        return go(".overview")
    with lab.station_alone("Starting"):
        check_station(enrolment.design, enrolment.station, "windowed" in form)
        lab.start(session := _enrol(enrolment))
    return go("sessions.show", code=session.code)


@routes.post("/protocols")
def add_protocol() -> Reply:
    path = typed_path("path")
    design = ready_design(path, strict=True)
    _refuse_shared_name(path, design.name)
    put_first(str(path))
    the_lab().say(f"{path.name} passed its checks, and is chosen for the next session.", *describe(design))
    return go(".overview")


@routes.get("/protocols/summary")
def protocol_summary() -> Reply:
    return {"lines": list(describe(load_design(request.args["protocol"])))}


@routes.get("/protocols/template")
def template() -> Response:
    text = protocol_template(request.args["base"], request.args["language"])
    name = re.sub(r"[^\w-]+", "-", request.args.get("name", "")).strip("-")[:60] or "my-study"
    return send_file(BytesIO(text.encode()), "text/plain", as_attachment=True, download_name=f"{name}.toml")


@routes.post("/protocols/preview")
def preview() -> Reply:
    jobs, choice = the_lab().jobs, request.form["protocol"]
    name = load_design(choice).name
    out = jobs.new_folder() / f"{Path(choice).stem}-preview.html"
    jobs.start(
        f"Preview of {name}",
        out.parent,
        ["protocol", "preview", "--out", str(out), "--", choice],
        lambda: [out],
    )
    return refresh()


def protocol_choices() -> list[str]:
    """The one used last comes first."""
    return list(dict.fromkeys([*(recall(the_lab().store, _RECENT) or []), *BUILT_IN]))


def _enrol(enrolment: Enrolment) -> Session:
    try:
        session = enrol(the_lab().store, enrolment)
    except CodeTaken as error:
        remedy = "Open it in the list to go on, or use" if error.session.resumable else "Use"
        raise PlaylabError(f"The code {error.session.code} is taken. {remedy} another code.") from None
    if (
        enrolment.kind == "participant"
    ):  # a pilot's protocol must not become the next participant's by oversight
        put_first(request.form["protocol"])
    return session


def _refuse_shared_name(path: Path, name: str) -> None:
    """Two studies of one name would share a counterbalancing."""
    for other in protocol_choices():
        if other != str(path) and loaded_name(other) == name:
            raise PlaylabError(
                f"The protocol {other} is named {name} too. Give this study its own: put "
                f'name = "…" at the top of its file.'
            )


def loaded_name(choice: str) -> str | None:
    """None if its file has moved or has a mistake."""
    with suppress(PlaylabError):
        return load_design(choice).name
    return None


def put_first(choice: str) -> None:
    recent = list(dict.fromkeys([choice, *protocol_choices()]))
    remember(the_lab().store, _RECENT, recent[:_MOST_REMEMBERED])
