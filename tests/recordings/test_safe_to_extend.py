"""What a later Playlab may add without splitting a study, restarting its counter, or losing its data."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from analysis.verification import verify_store
from app.preview.dry_run import dry_run
from experiment_protocols.equipment import gaze
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.task import find_task
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.recording.recorder import Recorder
from participants_db.records import read_gaze, read_record
from participants_db.sessions import find_session
from participants_db.store import open_store
from tests.support.protocols import design_with
from tests.support.revisions import FIRST_RELEASE

TASKS = "dilemma", "platformer", "questionnaire"


def p007s_design():
    """The protocol file that P007 ran under, as today's Playlab reads it."""
    return design_with(
        None,
        name="short",
        dilemma={"games_per_index": 2, "training_games": 5, "feedback_s": 0.3},
        platformer={"time_limit_s": 3, "play": ["OG", "NG"]},
    )


@pytest.fixture
def file(tmp_path):
    return shutil.copyfile(FIRST_RELEASE, tmp_path / "lab.db")


@pytest.fixture
def store(file):
    with open_store(file, write=True) as store:
        yield store


def test_a_study_of_the_first_release_goes_on_with_its_fingerprints_and_its_next_order(store):
    old, new = find_session(store, "P007"), enrol(store, Enrolment(p007s_design(), "participant"))
    assert (new.design, new.slot, new.cell.levels["platformer"]["game_order"]) == (
        old.design,
        1,
        ("NG", "OG"),
    )
    assert [fingerprint(new.protocol, task) for task in TASKS] == ["d-5faafaed", "p-05b92f98", "q-c56c2925"]
    assert wording_fingerprint(new.protocol) == wording_fingerprint(old.protocol)


def test_an_unfinished_session_of_the_first_release_resumes(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("PRAGMA foreign_keys = ON")
        (stopped_ms,) = connection.execute(
            "SELECT onset_ms FROM trials WHERE session_id = 1 AND trial = 4"
        ).fetchone()
        connection.execute("DELETE FROM events WHERE session_id = 1 AND time_ms >= ?", [stopped_ms])
        connection.execute("DELETE FROM trials WHERE session_id = 1 AND trial >= 4")
        for table in ("key_events", "checkpoints", "games", "answers"):
            connection.execute(f"DELETE FROM {table} WHERE session_id = 1")
        connection.execute("UPDATE sessions SET status = 'interrupted' WHERE id = 1")
    with open_store(file, write=True) as store:
        session = find_session(store, "P007")
        before = read_record(store, session).trials
        with Recorder(store, session) as recorder:
            shown = [screen.name for screen in dry_run(session, (1024, 768), recorder)]
        after = read_record(store, find_session(store, "P007"))
    assert shown[:3] == ["handover", "dilemma_ready", "trial"] and shown[-1] == "debrief"
    assert (after.trials[:3], len(after.trials), after.session.status) == (before, 10, "finished")
    assert after.points == after.trials[-1].data["total_points"]


def test_a_new_key_with_a_default_changes_no_fingerprint(store, monkeypatch):
    task, stored = find_task("dilemma"), find_session(store, "P007").protocol.model_dump_json()

    class LaterSettings(task.settings_type):
        plays_a_tone: bool = False

    monkeypatch.setattr(task, "settings_type", LaterSettings)
    old, new = Protocol.model_validate_json(stored), p007s_design().conditions[0]
    assert old.settings("dilemma").plays_a_tone is False
    assert fingerprint(old, "dilemma") == fingerprint(new, "dilemma") == "d-5faafaed"
    assert fingerprint(design_with("dilemma", dilemma={"plays_a_tone": True}).conditions[0], "dilemma") != (
        fingerprint(design_with("dilemma").conditions[0], "dilemma")
    )


def test_a_new_variable_restarts_no_counter_until_it_varies(store, monkeypatch):
    task, counter = find_task("dilemma"), find_session(store, "P007").design
    today = task.counterbalance
    monkeypatch.setattr(task, "counterbalance", lambda settings: {**today(settings), "tone": ["off"]})
    assert p007s_design().counter_name == counter
    monkeypatch.setattr(task, "counterbalance", lambda settings: {**today(settings), "tone": ["off", "on"]})
    assert p007s_design().counter_name != counter


def test_a_new_field_of_a_sample_is_missing_in_old_gaze_and_changes_no_other(store, monkeypatch):
    session = find_session(store, "P007")
    before = read_gaze(store, session).samples
    monkeypatch.setattr(gaze, "SAMPLE", np.dtype([("head_cm", "<f4"), *gaze.SAMPLE.descr]))
    after = read_gaze(store, session).samples
    assert len(after) == 547 and np.isnan(after["head_cm"]).all()
    for name in before.dtype.names:
        np.testing.assert_array_equal(after[name], before[name])


@pytest.mark.parametrize("task", TASKS)
def test_later_rules_call_no_old_session_damaged_and_earlier_ones_ask_for_an_update(store, monkeypatch, task):
    monkeypatch.setattr(find_task(task), "rules_version", 2)
    assert verify_store(store) == 4
    monkeypatch.setattr(find_task(task), "rules_version", 0)
    with pytest.raises(PlaylabError, match="Update Playlab"):
        verify_store(store)
