"""The screen, the tracker and the trigger box, before a session starts or goes on."""

from dataclasses import replace

from app.screens.scene import Size
from app.session.run import rests_on_its_screen
from app.trackers.check import check_tracker
from app.trackers.spec import parse_spec
from app.trackers.triggers import check_trigger_box
from experiment_protocols.equipment.geometry import Geometry
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.enrolment.slots import replace_station
from participants_db.records import read_record
from participants_db.sessions import Session, find_session
from participants_db.store import Store


def check_screen(design: Design, geometry: Geometry) -> None:
    """Raises if any block of any condition does not fit."""
    for protocol in design.conditions:
        for block in protocol.assign():
            block.rules.aois(block, geometry)


def uses_tracker(design: Design) -> bool:
    return any(
        block.settings.eye_tracking for protocol in design.conditions for block in protocol.blocks.values()
    )


def check_equipment(design: Design, station: Station, screen_px: Size, window_px: Size) -> None:
    """Finds a screen that is too small or a wrong port while no slot has been taken."""
    geometry = station.geometry(screen_px, window_px)
    check_screen(design, geometry)
    if uses_tracker(design):
        check_tracker(parse_spec(station.tracker), geometry)
    if station.trigger_port:
        check_trigger_box(station.trigger_port)


def with_current_station(store: Store, session: Session, today: Station) -> Session:
    """A session takes over as much of today's settings as its data allows."""
    taken = {"screen": today.screen}
    if session.progress == "enrolled":
        taken = today.model_dump()
    elif not rests_on_its_screen(read_record(store, session, keys=False)):
        taken |= today.model_dump(include={"monitor_inches", "distance_cm"})
    if (station := session.station.model_copy(update=taken)) != session.station:
        replace_station(store, session, station)
    return find_session(store, session.code)


def reconnected(session: Session, today: Station, screen_px: Size) -> Session:
    """The session with its devices' ports of today: one that was plugged in again may have another.

    The kind of tracker never changes, since a session's gaze has one source.
    """
    station, ports = session.station, {}
    if station.trigger_port and today.trigger_port:
        ports["trigger_port"] = today.trigger_port
    own, offered = parse_spec(station.tracker), parse_spec(today.tracker)
    if own != offered and own.source == offered.source:
        try:
            check_tracker(own, station.geometry(screen_px, screen_px))
        except PlaylabError:
            ports["tracker"] = today.tracker
    return replace(session, station=station.model_copy(update=ports))
