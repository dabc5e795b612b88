"""What a store remembers about its station."""

from sqlalchemy import delete, insert, select

from experiment_protocols.station import Station
from participants_db.schema import preferences
from participants_db.store import Store


def confirmed_station(store: Store) -> Station | None:
    """None until an experimenter has confirmed the settings."""
    with store.reading() as connection:
        saved = connection.scalar(select(preferences.c.value).filter_by(name="station"))
    return None if saved is None else Station(**saved)


def confirm_station(store: Store, station: Station) -> None:
    with store.writing() as connection:
        connection.execute(delete(preferences).filter_by(name="station"))
        connection.execute(insert(preferences).values(name="station", value=station.model_dump()))
