"""A station at which a person sits. Its window stays open between sessions, so nobody sees the desktop."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from app.room.connection import Connection
from app.room.station import StationLoop
from app.screens.inputs import pressed
from app.screens.prose import message_scene
from app.screens.scene import FAINT, Label, unit_of
from app.session.run import run_session
from app.start.equipment import check_equipment, reconnected, with_current_station
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from participants_db.sessions import Session
from participants_db.store import Store

if TYPE_CHECKING:
    from app.screens.psychopy_window import PsychoPyWindow

_IDLE_S = 0.02


class WindowStation(StationLoop):
    def __init__(
        self, store: Store, connection: Connection, window: "PsychoPyWindow", station: Station
    ) -> None:
        super().__init__(store, connection)
        self._window, self._station = window, station
        self._shown: tuple[str, str] | None = None

    def idle(self) -> bool:
        if not self._window.is_open:  # a session was stopped in a game's own window
            self._window.open()
        if (words := self._words()) != self._shown:
            (width, height), unit = self._window.size, unit_of(self._window.size)
            foot = Box(4 * unit, height - 6 * unit, width - 8 * unit, 4 * unit)
            self._window.show([*message_scene((width, height), words[0]), Label(foot, words[1], unit, FAINT)])
            self._shown = words
        if (event := self._window.poll()) is None:
            time.sleep(_IDLE_S)
        return not pressed(event, "ESCAPE")

    def take_part(self, session: Session) -> None:
        window, font, self._shown = self._window, session.protocol.font, None
        if font and not Path(font).is_file():
            raise PlaylabError(f"The protocol's font is missing at this station. Copy it to {font}.")
        session = with_current_station(self.store, session, self._station)
        if session.progress == "enrolled":
            check_equipment(Design((session.protocol,)), session.station, window.screen_size, window.size)
        run_session(
            self.store, reconnected(session, self._station, window.screen_size), window, self.connection
        )

    def _words(self) -> tuple[str, str]:
        """For the participant, and in small print for the experimenter."""
        connection, orders = self.connection, self.connection.orders
        trouble = self.problem or connection.refusal or ("" if connection.connected else "No host just now")
        seat = f"Seat {orders.seat}" if orders else ""
        return orders.waiting_text if orders else "Playlab", " · ".join(filter(None, [seat, trouble]))
