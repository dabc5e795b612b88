"""The screen, the tracker and the trigger box, before a session starts or goes on."""

from dataclasses import replace

from app.screens.scene import Size
from app.trackers.check import check_tracker
from app.trackers.spec import parse_spec
from app.trackers.triggers import check_trigger_box
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.dilemma.layout import lay_out
from participants_db.enrolment.enrol import Enrolment
from participants_db.sessions import Session


def check_equipment(wish: Enrolment, screen_px: Size, window_px: Size) -> None:
    """Finds a screen that is too small or a wrong port while no slot has been taken."""
    if "dilemma" in wish.protocol.tasks:
        geometry = wish.station.geometry(screen_px, window_px)
        lay_out(wish.protocol.dilemma, geometry, cooperation_label=1)
        check_tracker(parse_spec(wish.station.tracker), geometry)
        if wish.station.trigger_port:
            check_trigger_box(wish.station.trigger_port)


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
