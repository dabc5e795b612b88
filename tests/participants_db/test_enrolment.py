from concurrent.futures import ThreadPoolExecutor

import pytest

from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import CodeTaken, Enrolment, dismiss, enrol
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session, list_sessions
from participants_db.store import open_store

FULL = load_protocol("full")


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        yield store


def add(store, kind="participant", **values):
    return enrol(store, Enrolment(FULL, kind, **values))


def test_pilots_take_no_order_from_participants(store):
    pilots = [add(store, "pilot") for _ in range(3)]
    people = [add(store) for _ in range(6)]
    assert [session.code for session in (pilots[-1], people[0])] == ["PILOT003", "P001"]
    assert [session.cell.games for session in people] == FULL.platformer.orders()


def test_a_code_is_refused_twice_and_resuming_is_offered(store):
    first = add(store, code="P007")
    with pytest.raises(CodeTaken, match="playlab resume P007"):
        add(store, "pilot", code="p007 ")
    assert list_sessions(store) == [first]


def test_only_a_dismissal_hands_an_order_back(store):
    crashed, leaver, _ = (add(store) for _ in range(3))
    with Recorder(store, crashed):
        pass
    assert add(store).slot == 3
    dismiss(store, leaver, "dropped_out", "felt ill")
    assert add(store).cell == leaver.cell
    assert add(store).slot == 4
    left = find_session(store, leaver.code)
    assert (left.status, left.cell, left.resumable) == ("dropped_out", leaver.cell, False)


def test_a_running_session_cannot_be_dismissed(store):
    session = add(store)
    with Recorder(store, session), pytest.raises(PlaylabError, match="is running"):
        dismiss(store, session, "excluded", "asleep")


def test_simultaneous_starts_share_no_slot_or_code(store):
    def start(_):
        with open_store(store.path, write=True) as own:
            return add(own)

    with ThreadPoolExecutor(4) as pool:
        sessions = list(pool.map(start, range(12)))
    assert sorted(session.slot for session in sessions) == list(range(12))
    assert len({session.code for session in sessions}) == 12


def test_stations_suggest_different_codes_and_start_at_different_orders(store):
    first, second = (add(store, station=Station(number=number, stations=2)) for number in (1, 2))
    assert (first.code, first.cell_number, second.code, second.cell_number) == ("P1-001", 0, "P2-001", 3)


def test_a_session_keeps_its_protocol_when_the_file_changes(store, tmp_path):
    (tmp_path / "own.toml").write_text("[payment]\nper_point = 0.01")
    enrol(store, Enrolment(load_protocol(tmp_path / "own.toml"), "participant", code="A"))
    (tmp_path / "own.toml").unlink()
    assert find_session(store, "a").protocol.payment.due(100) == 100
