"""`playlab join --bot`, but passing for a person, so that a test can follow a room's real payments."""

import sys

from app.cli.main import main
from app.room import joining
from app.room.connection import Connection
from app.room.station import joined
from experiment_protocols.equipment.station import Station
from participants_db.preferences import confirm_station


def joined_as_a_person(store, link, bot):
    confirm_station(store, Station())
    return joined(store, link, bot=False)


if __name__ == "__main__":
    joining.joined, Connection._reading = joined_as_a_person, lambda *_: None
    sys.exit(main())
