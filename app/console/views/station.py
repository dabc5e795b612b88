"""This computer's settings, and the doctor's checks."""

import json

from flask import Blueprint, request
from serial.tools.list_ports import comports

from app.console.lab import the_lab
from app.console.views.enrolment import protocol_choices
from app.console.views.replies import Reply, go, page
from app.doctor import Finding, device_findings
from app.session.start_form import StartForm
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.preferences import confirm_station, confirmed_station

routes = Blueprint("station", __name__, url_prefix="/station")
_TRACKERS = {  # how a spec begins: its name, and an example of the rest
    "none": ("No tracker", ""),
    "mouse": ("The mouse pointer, standing in for gaze", ""),
    "asl:": ("ASL, on a serial port", "COM3"),
    "gazepoint://": ("Gazepoint", "127.0.0.1:4242"),
    "lsl:": ("A Lab Streaming Layer stream", "the stream's name"),
    "iohub:": ("Through ioHub, such as EyeLink or Tobii", "eyelink"),
}


@routes.get("")
def show() -> str:
    station = confirmed_station(the_lab().store)
    beginning = next((start for start in _TRACKERS if station and station.tracker.startswith(start)), "")
    return page(
        "station.html",
        confirmed=station is not None,
        values=StartForm.for_station(station or Station(), pilot=False, options={}).values,
        trackers=_TRACKERS,
        tracker=beginning,
        address=station.tracker.removeprefix(beginning) if station else "",
        ports=sorted(port.device for port in comports()),
    )


@routes.post("")
def save() -> Reply:
    lab, station = the_lab(), _typed_station()
    if request.form.get("then") == "try":
        with lab.station_alone("Trying the tracker"):
            findings = list(device_findings(station))
        text = "\n".join(f"{finding.topic}: {finding.text}" for finding in findings)
        return {"error" if any(finding.verdict == "problem" for finding in findings) else "note": text}
    confirm_station(lab.store, station)
    lab.findings = []
    lab.say("The settings are confirmed. Sessions that have begun keep the settings they began with.")
    return go(".show")


@routes.post("/check")
def check() -> Reply:
    lab = the_lab()
    with lab.station_alone("Checking"):
        words = lab.words("doctor", "--json", "--protocol", protocol_choices()[0])
        child = lab.launcher.start(words, lab.new_log())
        child.ended.wait()
    lines = [line for line in child.output.splitlines() if line.startswith("{")]
    lab.findings = [Finding(**json.loads(line)) for line in lines]
    if child.error and all(finding.verdict != "problem" for finding in lab.findings):
        lab.findings = []
        raise PlaylabError(child.error)
    return go(".show")


def _typed_station() -> Station:
    typed = {name: request.form.get(name, "") for name in Station.model_fields}
    if typed["tracker"] not in ("", "none", "mouse"):
        typed["tracker"] += request.form.get("address", "").strip().removeprefix(typed["tracker"])
    return StartForm(typed, pilot=False).station()
