import pytest

from app.console.auth import TokenAuth
from app.console.lab import Lab
from app.console.launcher import Launcher
from app.console.site import create_app
from experiment_protocols.equipment.station import Station
from participants_db.preferences import confirm_station
from participants_db.store import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "лаб 1" / "lab.db", create=True) as store:
        confirm_station(store, Station())
        yield store


@pytest.fixture
def auth():
    return TokenAuth()


@pytest.fixture
def stranger(store, auth, monkeypatch):
    """A client without the token, of a console that has no display."""
    monkeypatch.delenv("DISPLAY", raising=False)
    with Launcher() as launcher:
        yield create_app(Lab(store, launcher), auth).test_client()


@pytest.fixture
def client(stranger, auth):
    stranger.get("/", query_string={"token": auth.token})
    return stranger


@pytest.fixture
def send(client):
    """Posts a form as the page's script does."""
    return lambda url, **form: client.post(url, data=form, headers={"Accept": "application/json"}).json
