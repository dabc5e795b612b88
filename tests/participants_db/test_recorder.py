import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from sqlalchemy import event

from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import GameLog, KeyEvent
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.dilemma.match import Match
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.recording.recorder import Recorder
from participants_db.recording.writer import ask_session
from participants_db.records import last_time_ms, read_gaze, read_record
from participants_db.sessions import find_session
from participants_db.store import open_store
from tests.support.display import wait_for
from tests.support.protocols import record_round
from tests.support.shared import CHECKOUT


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        yield store


@pytest.fixture
def session(store):
    return enrol(store, Enrolment(load_protocol("full"), "participant", code="P1"))


def gaze(start, count):
    samples = blank_samples(count)
    samples["time_ms"] = np.arange(start, start + count)
    return samples


def test_a_decision_is_readable_once_it_is_reported_saved(store, session):
    match = Match(session.blocks[0])
    with Recorder(store, session) as recorder:
        recorder.block = "dilemma"
        for trial in range(1, 6):
            stored = record_round(recorder, match, 1, trial, trial + 0.5, click_x=3, click_y=4)
            assert recorder.saved().wait(30)
            assert read_record(store, session).trials[-1] == stored
        assert find_session(store, "P1").status == "running"
    assert find_session(store, "P1").status == "interrupted"
    assert last_time_ms(store, session) == 5.5


def test_a_locked_store_is_named_and_costs_nothing(store, session):
    with Recorder(store, session) as recorder, closing(sqlite3.connect(store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        recorder.gaze(gaze(0, 10), "mouse")
        saved = recorder.saved()
        assert "locked" in wait_for(lambda: recorder.writer.failure, "the failure")
        recorder.gaze(gaze(10, 10), "mouse")
        assert not saved.is_set()
        other.rollback()
        assert saved.wait(30)
        wait_for(lambda: recorder.writer.failure is None, "the recovery")
    assert read_gaze(store, session).samples["time_ms"].tolist() == list(range(20))


def test_a_full_disk_is_named_and_costs_nothing(store, session):
    room = {"pages": store.path.stat().st_size // 4096 + 20}

    @event.listens_for(store.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {room['pages']}")

    with Recorder(store, session) as recorder:
        recorder.gaze(gaze(0, 5000), "mouse")
        assert "is full" in wait_for(lambda: recorder.writer.failure, "the failure")
        room["pages"] = 10**6
        assert recorder.saved().wait(30)
    assert len(read_gaze(store, session).samples) == 5000


def test_leaving_with_unsaved_data_says_so(store, session):
    complaint = pytest.raises(PlaylabError, match=r"locked.*resume P1")
    with closing(sqlite3.connect(store.path)) as other, complaint, Recorder(store, session):
        other.execute("BEGIN IMMEDIATE")
    assert find_session(store, "P1").resumable


def test_keys_keep_their_order_across_a_resume(store, session):
    keys = [KeyEvent(20.0, 1, key, "down") for key in "DAW"]
    with Recorder(store, session) as recorder:
        recorder.block = "platformer"
        recorder.game_started(0, "OG")
        recorder.game_progress(1, GameLog(keys[:2], ticks=5))
    with Recorder(store, session) as recorder:
        recorder.game_resumed(100, 1)
        recorder.game_progress(1, GameLog(keys[2:], ticks=9, outcome="won"))
    (game,) = read_record(store, session).games
    assert (game.interruptions, game.log) == (1, GameLog(keys, ticks=9, outcome="won"))


def test_one_session_records_once_but_two_may_share_a_store(store, session):
    other = enrol(store, Enrolment(session.protocol, "pilot"))
    with Recorder(store, session) as first, Recorder(store, other) as second:
        with pytest.raises(PlaylabError, match="another window"):
            Recorder(store, session).__enter__()
        for number in range(50):
            first.event(number, "tick", by="first")
            second.event(number, "tick", by="second")
        first.end_as("finished")
    assert [e.data["by"] for e in read_record(store, other).events] == ["second"] * 50
    with pytest.raises(PlaylabError, match="has ended"):
        Recorder(store, session).__enter__()


def test_the_consoles_request_arrives_and_does_not_outlast_a_resume(store, session):
    with Recorder(store, session) as recorder:
        ask_session(store, session, "stop")
        assert wait_for(lambda: recorder.writer.request, "the request") == "stop"
    with Recorder(store, session) as recorder:
        assert recorder.saved().wait(30)
        assert recorder.writer.request is None


def statuses_seen(path):
    with open_store(path) as store:
        return {find_session(store, "P1").status for _ in range(500)}


def test_watchers_do_not_take_each_other_for_a_crashed_session(store, session):
    with Recorder(store, session):
        pass
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE sessions SET status = 'running'")
    watch = f"from tests.participants_db.test_recorder import *; print(statuses_seen({str(store.path)!r}))"
    start = partial(subprocess.Popen, [sys.executable, "-c", watch], cwd=CHECKOUT, stdout=subprocess.PIPE)
    for watcher in [start(), start(), start()]:
        assert watcher.communicate()[0].strip() == b"{'interrupted'}"
