"""Who is connected: a small file that the host rewrites for the console, as a session does its status."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout
from pydantic import BaseModel

from participants_db.store import Store


class Seat(BaseModel):
    station: str
    number: int
    bot: bool = False
    connected: bool = False
    arrived: bool = False  # at the first block between people
    awaited: bool = False  # a partner has chosen, and waits for this one
    problem: str | None = None


class Seats(BaseModel):
    link: str = ""
    seats: list[Seat] = []
    problem: str | None = None  # the host's own


def seats_file(store: Store) -> Path:
    return Path(store.lock("host").lock_file).with_suffix(".json")


def read_seats(store: Store) -> Seats:
    """As the host last saw them."""
    for _ in range(3):  # Windows refuses a file that is just being replaced
        with suppress(PermissionError):
            try:
                return Seats.model_validate_json(seats_file(store).read_bytes())
            except (FileNotFoundError, ValueError):
                break
        time.sleep(0.01)
    return Seats()


def host_is_running(store: Store) -> bool:
    try:
        # One probe at a time, or two would take each other for the host.
        with store.lock("probe").acquire(5, poll_interval=0.001), store.lock("host").acquire(blocking=False):
            return False
    except Timeout:
        return True
