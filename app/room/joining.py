"""From `playlab join` to a running station."""

from app.room.link import Link, station_id
from app.room.station import joined, remembered_link, station_token
from app.screens.display import require_display
from app.start import launch
from app.start.form import StartForm
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.preferences import confirm_station, confirmed_station
from participants_db.sessions import Session
from participants_db.store import Store


def join(store: Store, link: Link | None, bot: bool, settings: dict[str, str], windowed: bool) -> None:
    """`settings` are laid over the station's own, as typed."""
    if not (link := link or remembered_link(store)):
        raise PlaylabError("This station has not joined a host yet. Give the link that the host shows.")
    if bot:
        from app.room.bot import BotStation

        with joined(store, link, bot=True) as connection:
            (seat := BotStation(store, connection)).run()
        if seat.session:
            print(f"{seat.session.code} has {'finished' if seat.session.progress == 'finished' else 'left'}.")
        return
    from app.room.window import WindowStation

    station = _station(store, settings)
    require_display(instead="In a pilot, `playlab join LINK --bot` needs none.")
    with joined(store, link, bot=False) as connection:
        from app.screens.psychopy_window import PsychoPyWindow  # slow to load, so refusals come first

        with PsychoPyWindow(station.screen, windowed) as window:
            print("Between sessions, Escape closes this station.", flush=True)
            WindowStation(store, connection, window, station).run()


def resume_in_room(store: Store, session: Session) -> None:
    """Someone who plays alone can go on without the host, which gets the rest when the station next joins."""
    place = session.options["room"]
    if place["station"] != station_id(station_token(store) or ""):
        raise PlaylabError(
            f"{session.code} is recorded at seat {place['seat']}, and this store has only a copy. "
            "Run `playlab join` at that station, and `playlab host` at the host."
        )
    if session.group or place["bot"]:
        join(store, None, place["bot"], {}, windowed=False)
    else:
        launch.resume(store, session.code)


def _station(store: Store, settings: dict[str, str]) -> Station:
    """They count as confirmed once someone has given the two sizes and the tracker."""
    confirmed = confirmed_station(store)
    form = StartForm.for_station(confirmed or Station(), pilot=False, options={})
    form.values |= settings
    station = form.station()
    if station != confirmed and (
        confirmed or settings.keys() >= {"monitor_inches", "distance_cm", "tracker"}
    ):
        confirm_station(store, station)
    return station
