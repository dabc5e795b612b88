"""A copy of the store's file alone holds every commit, and no reader holds up a recording."""

import shutil
import subprocess
import sys
import threading
from itertools import count

import pytest
from filelock import Timeout
from sqlalchemy import event, func, select

from participants_db.notes import add_note
from participants_db.recording.recorder import Recorder
from participants_db.schema.recordings import sessions
from participants_db.sessions import list_sessions
from participants_db.storage.backup import back_up
from participants_db.storage.files import log_size
from participants_db.store import open_store
from tests.support.damage import commits_held_in_the_log
from tests.support.shared import CHECKOUT
from tests.support.stations import all_rows, enrolled, finished, pay_up

RECORD_UNTIL_KILLED = """
import sys
from participants_db.store import open_store
from tests.support.stations import Recorder, enrolled, finished, pay_up

store = open_store(sys.argv[1], create=True)
pay_up(store, finished(store).code, "A Name")
with Recorder(store, enrolled(store)) as recorder:
    for number in range(12):
        recorder.event(number, "decision")
        recorder.saved().wait()
    print("saved", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def hand_copy(tmp_path):
    """Copies in another process, since closing the file in this one would drop SQLite's locks."""
    numbers = count()

    def rows_in_a_copy(path):
        copy = tmp_path / f"by hand {next(numbers)}.db"
        script = "import shutil, sys; shutil.copy(*sys.argv[1:])"
        subprocess.run([sys.executable, "-IS", "-c", script, path, copy], check=True)
        with open_store(copy) as opened:
            return all_rows(opened)

    return rows_in_a_copy


def test_after_a_kill_the_file_alone_holds_everything(tmp_path):
    command = [sys.executable, "-c", RECORD_UNTIL_KILLED, tmp_path / "lab.db"]
    with subprocess.Popen(command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
        assert session.stdout.readline().strip() == b"saved"
        session.kill()
    copy = shutil.copy(tmp_path / "lab.db", tmp_path / "by hand.db")
    with open_store(copy) as copied, open_store(tmp_path / "lab.db") as store:
        assert all_rows(copied) == all_rows(store)
        assert [row.name for row in all_rows(copied)["events"]].count("decision") == 12


def test_a_long_reader_holds_up_no_commit_and_completes_the_file_when_it_ends(one, hand_copy):
    session = enrolled(one)
    with open_store(one.path) as export, export.reading() as connection:
        connection.scalar(select(func.count(sessions.c.id)))
        with Recorder(one, session) as recorder:
            recorder.event(0, "decision")
            assert recorder.saved().wait(30) and recorder.writer.failure is None
        expected = all_rows(one)
        assert log_size(one.path)
    assert hand_copy(one.path) == expected


def test_a_backup_holds_up_no_commit_and_completes_the_file_when_it_ends(one, hand_copy):
    session = finished(one)
    back_up(one, on_progress=lambda _: pay_up(one, session.code, "A Name"))
    assert len(hand_copy(one.path)["payments"]) == 1


def test_what_another_program_held_back_reaches_the_file_at_the_next_read(one, hand_copy):
    with commits_held_in_the_log(one.path):
        finished(one)
    list_sessions(one)
    assert hand_copy(one.path) == all_rows(one)


def test_no_checkpoint_can_overlap_a_commit(one):
    """That is what SQLite's WAL-reset bug needs. SQLite must start none of its own either."""
    session, seen = enrolled(one), []

    def trace(statement):
        if "wal_checkpoint" in statement or (statement == "COMMIT" and writing.is_set()):
            try:
                with one.lock("write").acquire(blocking=False):
                    seen.append((statement, "unlocked"))
            except Timeout:
                seen.append((statement, "locked"))

    writing = threading.Event()
    event.listen(one.engine, "checkout", lambda connection, *_: connection.set_trace_callback(trace))
    with commits_held_in_the_log(one.path):
        writing.set()
        add_note(one, session, "A note")
        writing.clear()
    back_up(one)
    checkpoint = ("PRAGMA wal_checkpoint(TRUNCATE)", "locked")
    assert seen == [("COMMIT", "locked"), checkpoint, checkpoint]
    with one.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
