import pytest

from app.start.equipment import reconnected
from app.trackers.emulators.lines import SocketLine
from app.trackers.emulators.units import AslUnit
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.store import open_store
from tests.support.trackers import emulating


@pytest.fixture
def resumed(tmp_path):
    def station_after(before, today):
        with open_store(tmp_path / "lab.db", create=True) as store:
            session = enrol(store, Enrolment(load_protocol("dilemma"), "pilot", station=before))
        return reconnected(session, today, (1920, 1080)).station

    return station_after


def test_a_resumed_session_takes_new_ports_and_nothing_else(resumed, tmp_path):
    before = Station(tracker=f"asl:{tmp_path / 'gone'}", trigger_port="COM5")
    ports = {"tracker": "asl:COM4", "trigger_port": "COM6"}
    assert resumed(before, Station(distance_cm=90, screen=1, **ports)) == Station(**ports)
    assert resumed(before, Station(tracker="mouse")) == before
    assert resumed(Station(), Station(**ports)) == Station()


def test_a_tracker_that_still_answers_is_kept(resumed):
    with emulating(AslUnit(), SocketLine(0)) as line:
        before = Station(tracker=f"asl:{line.address}")
        assert resumed(before, Station(tracker="asl:COM4")) == before
