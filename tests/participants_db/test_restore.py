"""PLAYLAB_KILLS also sets how many pages are damaged at random."""

import csv
import random
import shutil
from dataclasses import replace

import pytest

from app.cli.main import main
from experiment_protocols.equipment.station import Station
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import dismiss
from participants_db.erasure import erase, leftovers
from participants_db.errors import StoreError
from participants_db.merging.merge import merge
from participants_db.merging.restore import restore
from participants_db.merging.session import MergeOptions
from participants_db.notes import add_note, notes_of
from participants_db.payments import accounts, ledger
from participants_db.preferences import confirm_station, confirmed_station
from participants_db.recording.recorder import Recorder
from participants_db.records import read_record
from participants_db.sessions import find_session, list_sessions
from participants_db.storage.backup import back_up
from participants_db.storage.copies import backups_of
from participants_db.storage.files import backup_folder
from participants_db.store import open_store
from tests.support.damage import PAGE, pages_holding, zero_pages
from tests.support.kills import KILLS
from tests.support.revisions import FIRST_RELEASE
from tests.support.stations import enrolled, files_holding, finished, pay_up, play, recordings


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """After the backup, P001 was paid and excluded, P002 resumed, and P003 stopped and paid."""
    with open_store(tmp_path_factory.mktemp("lab") / "lab.db", create=True) as store:
        first = finished(store)
        play(store, enrolled(store).code, until_trial=2, samples=300)
        back_up(store)
        pay_up(store, "P001", "Ayşe")
        dismiss(store, first, "excluded", "Slept")
        add_note(store, first, "Snored")
        play(store, "P002", samples=300)
        with Recorder(store, enrolled(store)) as recorder:
            for number in range(200):
                recorder.event(number, "remark", text=f"number {number:03d} " * 9)
        play(store, "P003", until_trial=3)
        pay_up(store, "P003", "Zdravka")
        confirm_station(store, Station(distance_cm=71))
    with open_store(store.path) as store:
        yield store


@pytest.fixture
def db(original, tmp_path):
    return shutil.copytree(original.path.parent, tmp_path / "lab") / "lab.db"


@pytest.fixture
def playlab(db, capsys):
    def run(*words, fails=False, db=db):
        assert main([*map(str, words), "--db", str(db)]) == fails
        return "".join(capsys.readouterr())

    return run


def everything(store):
    people = [
        (replace(session, id=0), notes_of(store, session), *account) for session, *account in accounts(store)
    ]
    return people, recordings(store), ledger(store), confirmed_station(store)


def assert_whole(db, original):
    with open_store(db, write=True) as store:
        assert everything(store) == everything(original)
        assert enrolled(store).code == "P004"


@pytest.mark.parametrize("page", ["looks", "erasures", "alembic_version", "ix_events_session_id"])
def test_damage_that_costs_no_row_costs_nothing(db, original, playlab, page):
    zero_pages(db, page)
    damaged = db.read_bytes()
    assert "playlab backup --restore" in playlab("verify", fails=True)
    printed = playlab("backup", "--restore")
    assert "Also recovered: P001, P002, P003, with 2 ledger entries.\nNothing is gone." in printed
    assert_whole(db, original)
    assert [file.read_bytes() for file in backup_folder(db).glob("*set-aside.db")] == [damaged]


def test_an_unreadable_table_costs_nothing_to_a_session_that_never_used_it(db, original):
    zero_pages(db, "checkpoints")
    assert [loss[:13] for loss in restore(db).losses] == ["Part of P002:"]
    with open_store(db) as store:
        assert [session.status for session in list_sessions(store)] == ["excluded", "excluded", "interrupted"]
        assert find_session(store, "P001").dismissal_reason == "Slept"


def test_a_hole_costs_only_its_own_rows_and_the_session_is_not_taken_for_whole(db, original, playlab):
    zero_pages(db, *pages_holding(db, b"number 100 "))
    printed = playlab("backup", "--restore")
    with open_store(db) as store:
        before, after = (read_record(which, find_session(which, "P003")) for which in (original, store))
        lost = len(before.events) - len(after.events)
        assert 0 < lost < PAGE / 100
        assert f"Part of P003: {lost} of its events." in printed
        assert f"{lost} of its events" in notes_of(store, after.session)[0].text
        assert (after.session.status, after.trials) == ("excluded", before.trials)
        assert ledger(store) == ledger(original)


def test_a_lost_payment_is_named(db, original, playlab):
    zero_pages(db, "payments")
    printed = playlab("backup", "--restore")
    for entry in ledger(original):
        assert f"{entry.receipt}, of {entry.amount} EUR for {entry.code}. They show as unpaid" in printed


@pytest.mark.parametrize("damage", ["deleted", "emptied", "first page", "sessions"])
def test_a_lost_session_is_named_its_code_is_not_reused_and_it_can_be_erased(db, playlab, damage):
    {
        "deleted": db.unlink,
        "emptied": lambda: db.write_bytes(b""),
        "first page": lambda: zero_pages(db, 1),
        "sessions": lambda: zero_pages(db, "sessions"),
    }[damage]()
    printed = playlab("backup", "--restore")
    assert "The whole session P003." in printed and "exclusion" in printed
    with open_store(db, write=True) as store:
        assert enrolled(store).code == "P004"
        with pytest.raises(PlaylabError, match="erased or lost"):
            enrolled(store, "P003")
    assert "P003 is erased" in playlab("erase", "P003", "--yes", "--backups")
    assert not files_holding(db.parent, "Zdravka") + files_holding(db.parent, "P003")


def test_a_payment_outlives_its_unreadable_session_and_finds_it_again(db, original):
    zero_pages(db, "sessions")
    restore(db)
    with open_store(db, write=True) as store:
        assert {entry.receipt: entry.name for entry in ledger(store)} == {
            entry.receipt: entry.name if entry.code == "P001" else None for entry in ledger(original)
        }
        merge(store, original)
        assert ledger(store) == ledger(original)


def test_an_erasure_reaches_the_set_aside_file_and_leaves_the_others_in_it(db, playlab):
    zero_pages(db, "looks")
    aside = restore(db).set_aside
    playlab("erase", "P003", "--yes")
    assert files_holding(db.parent, "Zdravka") == backups_of(db)[:1]
    with open_store(aside) as kept, open_store(db) as store:
        assert recordings(kept) == recordings(store)
        assert leftovers(store).backups == backups_of(db)[:1]


def test_a_set_aside_file_can_be_merged_and_exported(db, original, playlab, tmp_path):
    zero_pages(db, "looks")
    aside = restore(db).set_aside
    assert "3 added" in playlab("merge", aside, db=tmp_path / "all.db")
    playlab("export", "--out", tmp_path / "out", db=aside)
    with (tmp_path / "out" / "participants.csv").open(encoding="utf-8-sig") as table:
        assert [row["status"] for row in csv.DictReader(table)] == ["excluded", "finished", "interrupted"]


def test_a_damaged_backup_is_passed_over_but_still_read(db, original, playlab):
    with open_store(db) as store:
        zero_pages(newest := back_up(store), "looks")
    assert "Choose another backup" in playlab("backup", "--restore", newest, fails=True)
    db.unlink()
    assert restore(db).backup == backups_of(db)[2]
    assert_whole(db, original)


def test_a_value_that_changed_unnoticed_is_put_right_from_the_backup(db, original):
    with open_store(db, write=True) as store, store.writing() as connection:
        connection.exec_driver_sql("UPDATE events SET time_ms = 7 WHERE id = 1")
    assert "recording of P001" in restore(db).losses[0]
    assert_whole(db, original)


@pytest.mark.parametrize("named", [False, True])
def test_a_replaced_recording_comes_back_only_if_its_backup_is_named(tmp_path, two, named):
    with open_store(tmp_path / "lab.db", create=True) as store:
        play(two, enrolled(two).code, until_trial=1)
        merge(store, two)
        play(store, "P001", until_trial=2, label=2), play(two, "P001", until_trial=2)
        ours = recordings(store)
        merge(store, two, MergeOptions(replace=["P001"]))
    restore(store.path, backups_of(store.path)[0] if named else None)
    with open_store(store.path) as store:
        assert recordings(store) == (ours if named else recordings(two))


def test_without_any_backup_the_store_is_rebuilt_from_itself(db, original):
    shutil.rmtree(backup_folder(db))
    zero_pages(db, "looks")
    assert restore(db).losses == []
    assert_whole(db, original)


def test_a_damaged_store_of_the_first_release_is_rebuilt(tmp_path):
    damaged, sound = (shutil.copyfile(FIRST_RELEASE, tmp_path / name) for name in ("lab.db", "sound.db"))
    zero_pages(damaged, "alembic_version", "ix_looks_session_id")
    assert restore(damaged).losses == []
    with open_store(damaged) as store, open_store(sound) as expected:
        assert everything(store) == everything(expected)


def test_an_older_copy_put_in_the_stores_place_hands_out_no_code_again(db):
    shutil.copy(backups_of(db)[0], db)
    with open_store(db, write=True) as store:
        assert enrolled(store).code == "P004"


@pytest.mark.parametrize("lost", [False, True])
def test_whoever_was_erased_stays_erased(db, lost):
    with open_store(db, write=True) as store:
        for code in ("P001", "P003"):
            erase(store, find_session(store, code))
    db.unlink() if lost else zero_pages(db, "erasures")
    restore(db)
    with open_store(db, write=True) as store:
        assert [session.code for session in (*list_sessions(store), enrolled(store))] == ["P002", "P004"]


def test_neither_a_store_in_use_nor_another_programs_file_is_replaced(one, tmp_path):
    copy = back_up(one)
    with pytest.raises(StoreError, match="in use"):
        restore(one.path)
    (thesis := tmp_path / "thesis.db").write_text("my work")
    with pytest.raises(StoreError, match="not a Playlab store"):
        restore(thesis, copy)
    assert thesis.read_text() == "my work"


@pytest.mark.parametrize("seed", range(KILLS))
def test_whatever_the_damage_all_that_differs_afterwards_is_named(db, original, seed):
    rng, whole = random.Random(seed), db.read_bytes()
    if seed % 4 == 3:
        db.write_bytes(whole[: rng.randrange(len(whole))])
    else:
        zero_pages(db, *rng.sample(range(1, len(whole) // PAGE + 1), 1 + seed % 4))
    losses = " ".join(restore(db).losses)
    with open_store(db, write=True) as store:
        found, expected = recordings(store), recordings(original)
        for session in list_sessions(original):
            unchanged = found.get(session.uid) == expected[session.uid]
            assert unchanged or session.code in losses or "wholly unreadable" in losses
        for entry in set(ledger(original)) - set(ledger(store)):
            assert entry.receipt in losses or f"The whole session {entry.code}" in losses
        assert enrolled(store).code == "P004"
