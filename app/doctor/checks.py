"""Every check in turn."""

import platform
import shutil
from collections.abc import Callable, Iterator
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from app.doctor.disk import folder_finding, space_finding, speed_finding
from app.doctor.finding import Finding
from app.doctor.screen import measure_display, size_finding, timing_findings
from app.screens.scene import Size
from app.trackers.check import check_tracker
from app.trackers.spec import parse_spec
from app.trackers.triggers import check_trigger_box
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.preferences import confirmed_station
from participants_db.storage.engines import SQLITE_VERSION
from participants_db.storage.files import size_of
from participants_db.storage.integrity import refuse_if_moved
from participants_db.store import open_store

USUAL_SCREEN_PX = (1920, 1080)  # for trying a tracker where no window is open


def examine(path: Path, design: Design) -> Iterator[Finding]:
    """Covers the participant's screen for a few seconds."""
    yield from _system_findings()
    confirmed = None
    try:
        refuse_if_moved(path)
        if path.exists():
            with open_store(path, write=True) as store:
                confirmed = confirmed_station(store)
        yield Finding("Store", "ok", f"{path} {'is sound' if path.exists() else 'will be made when needed'}.")
    except PlaylabError as error:
        yield Finding("Store", "problem", str(error))
    folder = next((parent for parent in path.parents if parent.exists()), None)
    if folder is None:
        raise PlaylabError(f"There is no disk {path.anchor}. Plug it in, or check --db.")
    yield folder_finding(folder)
    yield space_finding(shutil.disk_usage(folder).free, size_of(path) if path.exists() else 0)
    yield speed_finding(folder)
    yield _settings_finding(confirmed)
    station, screen_px = confirmed or Station(), USUAL_SCREEN_PX
    try:
        display = measure_display(station.screen)
        screen_px = display.screen_px
        yield size_finding(station, screen_px, design)
        yield from timing_findings(display)
    except PlaylabError as error:
        yield Finding("Screen", "problem", str(error))
    if confirmed:
        yield from device_findings(station, screen_px)


def device_findings(station: Station, screen_px: Size = USUAL_SCREEN_PX) -> Iterator[Finding]:
    """Tries the tracker and the trigger box."""

    def tracker() -> str:
        spec = parse_spec(station.tracker)
        if spec.kind == "none":
            return "None, as chosen. No gaze will be recorded."
        return f"{spec}: {check_tracker(spec, station.geometry(screen_px, screen_px))}."

    def trigger_box() -> str:
        check_trigger_box(station.trigger_port)
        return f"{station.trigger_port} opens."

    yield _tried("Tracker", tracker)
    if station.trigger_port:
        yield _tried("Trigger box", trigger_box)


def _system_findings() -> Iterator[Finding]:
    """What a methods section cites."""
    packages = {"Playlab": "playlab", "PsychoPy": "psychopy-lib", "pyglet": "pyglet", "Pygame": "pygame-ce"}
    versions = [f"{name} {version(package)}" for name, package in packages.items()]
    versions += [f"Python {platform.python_version()}", f"SQLite {SQLITE_VERSION}"]
    hardware = f"{psutil.cpu_count()} logical cores, {psutil.virtual_memory().total / 2**30:.0f} GB of memory"
    yield Finding("Checked", "ok", f"{datetime.now():%d %b %Y, %H:%M}.")
    yield Finding("Software", "ok", f"{', '.join(versions)}.")
    yield Finding("Computer", "ok", f"{platform.platform()}, {hardware}.")


def _tried(topic: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(topic, "ok", check())
    except PlaylabError as error:
        return Finding(topic, "problem", str(error))


def _settings_finding(station: Station | None) -> Finding:
    if station is None:
        remedy = (
            "Enter the monitor's size, the viewing distance and the tracker in the console, under Station."
        )
        return Finding("Settings", "warning", f"Not confirmed yet, so no tracker was tried. {remedy}")
    return Finding(
        "Settings",
        "ok",
        f"Station {station.number} of {station.stations}: a {station.monitor_inches:g}-inch monitor, "
        f"seen from {station.distance_cm:g} cm.",
    )
