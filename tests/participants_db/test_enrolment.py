from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import CodeTaken, Enrolment, dismiss, enrol
from participants_db.enrolment.slots import reinstate
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session, list_sessions
from participants_db.store import open_store
from tests.support.protocols import design_with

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
    assert [session.cell.levels["platformer"]["game_order"] for session in people] == FULL.settings(
        "platformer"
    ).orders()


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


FACTORS = {"frame": {"a": {}, "b": {"texts": {"computer": "Other"}}}, "pace": {"x": {}, "y": {}, "z": {}}}
CROSSED = design_with("dilemma", factors=FACTORS, dilemma={"counterbalance_labels": True})


def spread(sessions, key, count):
    counts = Counter(key(session) for session in sessions if not session.dismissal)
    return max(counts.values(), default=0) - (min(counts.values()) if len(counts) == count else 0)


@settings(max_examples=6)
@given(st.lists(st.booleans(), min_size=12, max_size=30))
def test_conditions_and_cells_stay_level_through_drop_outs(tmp_path_factory, leaves):
    with open_store(tmp_path_factory.mktemp("level") / "lab.db", create=True) as store:
        for leaving in leaves:
            session = enrol(store, Enrolment(CROSSED, "participant"))
            if leaving:
                dismiss(store, session, "dropped_out", "")
        sessions = list_sessions(store)
    assert spread(sessions, lambda each: each.protocol.condition_name, 6) <= 1
    assert spread(sessions, lambda each: (each.protocol.condition_name, each.cell_number), 12) <= 1


def test_conditions_come_in_shuffled_blocks_and_level_out_across_stations(store):
    def enrolled(number, count):
        station = Station(number=number, stations=2)
        return [enrol(store, Enrolment(CROSSED, "participant", station)) for _ in range(count)]

    first, second = enrolled(1, 21), enrolled(2, 3)
    blocks = [[each.protocol.condition_number for each in first[start : start + 6]] for start in (0, 6, 12)]
    assert all(sorted(block) == list(range(6)) for block in blocks)
    assert len(set(map(tuple, blocks))) > 1
    assert spread(first[:3] + second, lambda each: each.protocol.condition_name, 6) == 0


def test_someone_who_counts_again_keeps_their_condition_and_the_next_people_make_up_for_it(store):
    first = enrol(store, Enrolment(CROSSED, "participant"))
    dismiss(store, first, "no_show", "")
    assert enrol(store, Enrolment(CROSSED, "participant")).protocol == first.protocol
    reinstate(store, first)
    for _ in range(22):
        enrol(store, Enrolment(CROSSED, "participant"))
    assert find_session(store, first.code).protocol == first.protocol
    assert (
        spread(list_sessions(store), lambda each: (each.protocol.condition_name, each.cell_number), 12) == 0
    )
