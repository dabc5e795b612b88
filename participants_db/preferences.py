"""What a store remembers about its station. A merge leaves this behind."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from experiment_protocols.equipment.station import Station
from participants_db.schema.bookkeeping import preferences
from participants_db.store import Store


def confirmed_station(store: Store) -> Station | None:
    """None until an experimenter has confirmed the settings."""
    saved = recall(store, "station")
    return None if saved is None else Station(**saved)


def confirm_station(store: Store, station: Station) -> None:
    remember(store, "station", station.model_dump())


def recall(store: Store, name: str) -> Any:
    """A preference's value, or None."""
    with store.reading() as connection:
        return read_preference(connection, name)


def remember(store: Store, name: str, value: object) -> None:
    """Sets a preference to anything that JSON can hold."""
    with store.writing() as connection:
        write_preference(connection, name, value)


def read_preference(connection: Connection, name: str) -> Any:
    return connection.scalar(select(preferences.c.value).filter_by(name=name))


def write_preference(connection: Connection, name: str, value: object) -> None:
    connection.execute(delete(preferences).filter_by(name=name))
    connection.execute(insert(preferences).values(name=name, value=value))
