"""This computer's settings, and the doctor's checks."""

import _thread
import json
import signal
import threading

from flask import Blueprint, request
from serial.tools.list_ports import comports

from app.console.lab import the_lab
from app.console.views.enrolment import loaded_name, protocol_choices
from app.console.views.replies import Reply, go, page, refresh
from app.doctor import Finding, device_findings
from app.start.form import StartForm
from app.trackers.spec import TRACKER_KINDS
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.preferences import confirm_station, confirmed_station

routes = Blueprint("station", __name__, url_prefix="/station")


@routes.get("")
def show() -> str:
    station = confirmed_station(the_lab().store)
    kind, _, address = station.tracker.partition(":") if station else ("", "", "")
    return page(
        "station.html",
        confirmed=station is not None,
        values=StartForm.for_station(station or Station(), pilot=False, options={}).values,
        trackers={
            name: (each.caption, each.example.partition(":")[2].lstrip("/"))
            for name, each in TRACKER_KINDS.items()
        },
        tracker=kind,
        address=address.removeprefix("//"),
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
    lab.say("The settings are confirmed. Sessions with a trial keep the sizes they began with.")
    return go(".show")


@routes.post("/check")
def check() -> Reply:
    lab = the_lab()
    with lab.station_alone("Checking"):
        if request.form.get("tracker"):
            confirm_station(lab.store, _typed_station())
        words = lab.words("doctor", "--json", "--protocol", next(filter(loaded_name, protocol_choices())))
        child = lab.launcher.start(words, lab.new_log())
        child.ended.wait()
    lines = [line for line in child.output.splitlines() if line.startswith("{")]
    lab.findings = [Finding(**json.loads(line)) for line in lines]
    if child.error and all(finding.verdict != "problem" for finding in lab.findings):
        lab.findings = []
        raise PlaylabError(child.error)
    return refresh()


@routes.post("/close")
def close() -> Reply:
    """What Ctrl+C does, for a console that the desktop icon started."""
    if any(job.state == "running" for job in the_lab().jobs.listed()):
        raise PlaylabError("A job is still running. Wait for it, or cancel it.")
    threading.Timer(0.2, _thread.interrupt_main, [signal.SIGTERM]).start()  # once this reply has gone
    return {}


def _typed_station() -> Station:
    typed = {name: request.form.get(name, "") for name in Station.model_fields}
    if typed["tracker"] not in ("", "none", "mouse"):
        address = request.form.get("address", "").strip().removeprefix(f"{typed['tracker']}:")
        typed["tracker"] += f":{address}" if address else ""
    return StartForm(typed, pilot=False).station()
