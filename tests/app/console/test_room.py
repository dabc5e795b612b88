"""The Room page's decisions before the start, with a real host and scripted seats."""

from dataclasses import replace

import psutil
import pytest

from app.room.seats import host_is_running, read_seats
from participants_db.payments import amount_due
from participants_db.room.state import read_room
from participants_db.sessions import find_session, list_sessions
from tests.support.display import wait_for
from tests.support.protocols import among_people, protocol_file, protocol_with
from tests.support.room import check_stores
from tests.support.stations import enrolled


@pytest.fixture(autouse=True)
def nothing_left_running(stranger):
    before = set(psutil.Process().children(recursive=True))
    yield
    for process in set(psutil.Process().children(recursive=True)) - before:
        process.kill()


def test_a_no_show_an_odd_number_and_a_pause(store, client, send, tmp_path):
    def page():
        return client.get("/room").text

    def statuses():
        return [session.status for session in list_sessions(store)]

    protocol = protocol_file(tmp_path, None, **among_people(supergames=6, supergame_rounds=2, feedback_s=0.2))
    assert "needs a room" in send("/enrol", protocol=protocol, then="start")["error"]
    assert "no longer has" in send("/room/open", protocol=protocol, address="192.0.2.1")["error"]
    send("/room/open", protocol=protocol, address="127.0.0.1", pilot="on")
    wait_for(lambda: "playlab join playlab://127.0.0.1:" in page(), "the link")
    assert "while a room is open" in send("/room/new-link")["error"]
    assert "from 1 to 60" in send("/room/bots", count="ten")["error"]
    send("/room/bots", count="4")
    wait_for(lambda: len(read_seats(store).seats) == 4, "the seats")
    assert "given twice" in send("/room/enrol", seat=[1, 2], **{"code-1": "A", "code-2": "a"})["error"]
    assert "no longer free" in send("/room/enrol", seat=[1, 5])["error"] and not statuses()
    send("/room/enrol", seat=[1, 2, 3, 4], **{"code-4": "Absent"})
    send("/room/release/Absent", dismissal="no_show", reason="")
    assert "3 is an odd number" in page() and "changed" in send("/room/start")["error"]
    send("/room/ask/pause")
    send("/room/start", people=3)
    wait_for(lambda: page().count('class="badge paused"') == 3, "the pause")
    wait_for(lambda: client.get("/live/PILOT001/screen.png?tile=1").status_code == 200, "the mirror")
    assert sum("tile" in each for each in client.get("/live?tiles=1").json["sessions"]) == 3
    assert "has gone on without" in send("/sessions/Absent/reinstate")["error"]
    send("/sessions/PILOT001/ask/stop")
    wait_for(lambda: find_session(store, "PILOT001").status == "interrupted", "the stop")
    send("/sessions/PILOT001/start")
    send("/room/ask/carry_on")
    wait_for(lambda: statuses().count("finished") == 3, "the end")
    send("/room/close")
    wait_for(lambda: not (read_room(store) or host_is_running(store)), "the host to close")
    rounds = check_stores(store.path, [])
    assert rounds.groupby("trial")["substitute"].sum().tolist() == [1] * 12 and len(rounds) == 36
    assert "Open a room" in page()


def test_an_empty_seat_that_was_started_earns_nothing(store):
    session = replace(
        enrolled(store, protocol=protocol_with(payment={"show_up_fee": 5})), progress="interrupted"
    )
    assert [amount_due(replace(session, dismissal=each), 0) for each in ("no_show", "dropped_out")] == [
        0,
        500,
    ]
