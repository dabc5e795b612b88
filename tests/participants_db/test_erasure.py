import io
import random
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import insert

from app.cli.main import main
from experiment_protocols.errors import PlaylabError
from participants_db import erasure
from participants_db.enrolment.enrol import dismiss
from participants_db.erasure import erase, erase_from_backups, leftovers, postpone_erasure, scratch_folder
from participants_db.merging.merge import merge
from participants_db.notes import add_note
from participants_db.payments import ledger
from participants_db.recording.recorder import Recorder
from participants_db.schema.recordings import events
from participants_db.sessions import find_session, list_sessions
from participants_db.storage import engines
from participants_db.storage.backup import back_up
from participants_db.storage.copies import backups_of
from participants_db.storage.files import backup_folder, device_folder
from participants_db.store import open_store
from tests.support.revisions import FIRST_RELEASE
from tests.support.stations import all_rows, enrolled, files_holding, finished, gaze, pay_up, play, recordings

SECRET = "Zdravka"


def person(store, code=f"{SECRET}-7"):
    session = play(store, enrolled(store, code).code, answer=f"{SECRET}'s job")
    add_note(store, session, f"{SECRET} wears glasses")
    pay_up(store, code, f"{SECRET} Petrova")
    return session


def test_no_byte_of_the_person_is_left_and_nobody_else_is_touched(one):
    finished(one)
    session = enrolled(one, f"{SECRET}-7")
    samples = gaze(0, 1000, 40, x_px=1234.5678)
    with Recorder(one, session) as recorder:
        recorder.gaze(samples, "simulated")
    dismiss(one, session, "excluded", f"{SECRET} asked")
    other = person(one, f"{SECRET}-8")
    finished(one)
    expected = {uid: record for uid, record in recordings(one).items() if uid not in (session.uid, other.uid)}
    assert files_holding(one.path.parent, SECRET)

    erase(one, session)
    erase(one, other)

    assert not files_holding(one.path.parent, SECRET)
    assert not any(
        samples[:1].tobytes() in file.read_bytes() for file in one.path.parent.glob("*.db*") if file.is_file()
    )
    assert recordings(one) == expected


def test_no_copy_stays_in_the_gaps_of_pages_that_were_shared_with_others(one):
    rng, people = random.Random(1), [enrolled(one) for _ in range(3)]
    rows = [
        {
            "session_id": who.id,
            "name": f"{who.code}{SECRET}" * rng.randint(1, 30),
            "time_ms": 0,
            "data": {},
        }
        for who in rng.choices(people, k=3000)
    ]
    with one.writing() as connection:
        connection.execute(insert(events), rows)
    for who in people[:2]:
        erase(one, who)
        assert not files_holding(one.path.parent, f"{who.code}{SECRET}")


def test_the_payment_stays_without_anything_that_leads_to_the_person(one):
    session = person(one)
    [paid] = ledger(one)
    erase(one, session)
    assert ledger(one) == [paid._replace(code=None, name=None, points=None, paid_at=paid.paid_at[:10])]
    assert {name for name, rows in all_rows(one).items() if rows} == {"payments", "erasures"}


def test_the_order_is_handed_out_again_and_the_code_is_not(one):
    finished(one)
    gone = finished(one)
    erase(one, gone)
    assert not files_holding(one.path.parent, gone.code)
    successor = enrolled(one)
    assert (successor.cell, successor.code) == (gone.cell, "P003")
    with pytest.raises(PlaylabError, match="erased or lost"):
        enrolled(one, "p002")


def test_backups_that_hold_the_person_are_listed_and_can_be_cleaned(one, tmp_path):
    finished(one)
    clean = back_up(one)
    session = person(one)
    holding = [back_up(one, "manual", tmp_path / "stick"), back_up(one)][::-1]
    back_up(one, "manual", tmp_path / "at home").parent.rename(
        tmp_path.with_name(f"{tmp_path.name}-unplugged")
    )
    (tmp_path / "at home").mkdir()  # another stick in the same socket
    erase(one, session)
    assert leftovers(one) == (holding, [tmp_path / "at home"])
    erase_from_backups(one)
    assert leftovers(one).backups == files_holding(tmp_path, SECRET) == []
    assert backups_of(one.path) == [*holding, clean]
    with open_store(holding[0]) as copy:
        assert recordings(copy) == recordings(one)


def test_a_backup_that_cannot_be_written_does_not_keep_the_others_from_being_cleaned(one, monkeypatch):
    session = person(one)
    back_up(one, "manual")
    locked, erase_from_copy = back_up(one, "manual"), erasure.backups._erase_from_copy

    def unless_locked(store, copy, erased):
        if copy == locked:
            raise PermissionError
        erase_from_copy(store, copy, erased)

    monkeypatch.setattr(erasure.backups, "_erase_from_copy", unless_locked)
    erase(one, session)
    erase_from_backups(one)
    assert leftovers(one).backups == files_holding(one.path.parent, SECRET) == [locked]


def test_a_log_that_was_set_aside_is_listed_once_its_store_is_deleted(one):
    session = person(one)
    (log := backup_folder(one.path) / "lab-set-aside.db-wal").write_text(SECRET)
    erase(one, session)
    assert leftovers(one).backups == [log]
    erase_from_backups(one)
    assert not files_holding(one.path.parent, SECRET)


def test_erasing_waits_for_a_running_session(one):
    session = finished(one)
    with Recorder(one, enrolled(one)), pytest.raises(PlaylabError, match="P002 is running"):
        erase(one, session)
    assert len(list_sessions(one)) == 2


def test_erasing_waits_for_the_last_page_of_a_finished_session(one):
    with Recorder(one, session := enrolled(one)) as recorder:
        recorder.end_as("finished")
        recorder.saved().wait()
        with pytest.raises(PlaylabError, match="must wait while P001 is running"):
            erase(one, session)


def test_a_reader_that_keeps_the_log_is_reported_and_erasing_again_finishes(one, monkeypatch):
    monkeypatch.setattr(engines, "BUSY_WAIT_S", 0.05)
    session = person(one)
    with closing(sqlite3.connect(one.path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM sessions;")
        with pytest.raises(PlaylabError, match="erase again"):
            erase(one, session)
    assert main(["erase", session.code, "--yes", "--db", str(one)]) == 0
    assert not files_holding(one.path.parent, SECRET)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stdin", "erased"), [(io.StringIO("P001\n"), 0), (Terminal("y\n"), 0), (Terminal("p001\n"), 1)]
)
def test_the_command_asks_first(one, monkeypatch, capsys, stdin, erased):
    finished(one)
    copy = back_up(one)
    monkeypatch.setattr("sys.stdin", stdin)
    assert main(["erase", "P001", "--db", str(one)]) == 1 - erased
    assert len(list_sessions(one)) == 1 - erased
    assert (str(copy) in capsys.readouterr().out) == erased


def test_erasing_twice_says_that_it_is_done_and_a_typo_is_still_an_error(one, capsys):
    erase(one, finished(one))
    assert main(["erase", "P001", "--db", str(one)]) == 0
    assert "already erased" in capsys.readouterr().out
    assert main(["erase", "P01", "--db", str(one)]) == 1


def test_backups_in_an_older_format_are_cleaned_too(tmp_path):
    db = shutil.copyfile(FIRST_RELEASE, tmp_path / "lab.db")
    assert main(["erase", "P007", "--yes", "--backups", "--db", str(db)]) == 0
    assert len(backups_of(db)) == 1
    assert not files_holding(tmp_path, "Example name")


def test_no_erasure_runs_beside_an_export_so_that_its_files_go_with_the_person(one, two):
    session = person(one)
    merge(two, one)
    erase(two, find_session(two, session.code))
    with postpone_erasure(one, "An export"), postpone_erasure(one, "An export"):
        for attempt in (lambda: erase(one, session), lambda: merge(one, two)):
            with pytest.raises(PlaylabError, match="An export is under way"):
                attempt()
        assert list_sessions(one) == [session]
        scratch_folder(one).mkdir()
        (scratch_folder(one) / "export.csv").write_text(SECRET)
    Path(one.lock("job-0-Killed").lock_file).touch()
    erase(one, session)
    assert not files_holding(one.path.parent, SECRET)


def test_an_export_that_starts_during_an_erasure_waits_for_it(one, monkeypatch):
    session, seen, delete = person(one), [], erasure.rows.delete_sessions

    def export():
        with postpone_erasure(one, "An export"):
            seen.append(list_sessions(one))

    def delete_late(*arguments):
        exporter.start()
        exporter.join(0.1)
        return delete(*arguments)

    exporter = threading.Thread(target=export)
    monkeypatch.setattr(erasure.rows, "delete_sessions", delete_late)
    erase(one, session)
    exporter.join()
    assert seen == [[]]


def test_a_trackers_own_files_go_with_the_person(one):
    gone, kept = finished(one), finished(one)
    device_folder(one.path).mkdir()
    for session in (gone, kept):
        (device_folder(one.path) / f"{session.uid}-1.edf").write_text("gaze")
    erase(one, gone)
    assert [file.name for file in device_folder(one.path).iterdir()] == [f"{kept.uid}-1.edf"]
