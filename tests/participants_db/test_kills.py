"""PLAYLAB_KILLS sets how many kills each test makes."""

import pytest

from app.cli.main import main
from participants_db import migrations
from participants_db.erasure import erase, unfinished_erasures
from participants_db.merging.merge import merge
from participants_db.merging.restore import restore
from participants_db.payments import ledger, totals
from participants_db.sessions import find_session
from participants_db.storage import backup
from participants_db.storage.backup import back_up
from participants_db.storage.copies import backups_of
from participants_db.storage.files import backup_folder
from participants_db.store import open_store
from tests.support import kills
from tests.support.damage import zero_pages
from tests.support.revisions import later_migrations
from tests.support.stations import all_rows, enrolled, files_holding, pay_up, play, recordings

pytestmark = pytest.mark.timeout(120 + 10 * kills.KILLS)


def add_people(store, *codes):
    for code in codes:
        play(store, enrolled(store, code).code, answer=code, samples=2000)
        pay_up(store, code, code)


@pytest.fixture
def folder(tmp_path):
    with open_store(tmp_path / "original" / "lab.db", create=True) as store:
        add_people(store, "A1", "Zdravka", "A3")
    return store.path.parent


def test_a_killed_merge_leaves_whole_sessions_and_can_be_repeated(folder):
    with (
        open_store(folder / "lab.db", write=True) as ours,
        open_store(folder / "other.db", create=True) as theirs,
    ):
        play(theirs, enrolled(theirs, "B1").code, until_trial=2)
        merge(theirs, ours), merge(ours, theirs)
        play(theirs, "B1")
        add_people(theirs, "B2", "B3")
        erase(theirs, find_session(theirs, "Zdravka"))
        before, after, payments = recordings(ours), recordings(theirs), ledger(theirs)
        paid = {find_session(theirs, entry.code).uid: entry for entry in payments if entry.code}
    source = (folder / "other.db").read_bytes()
    for copy in kills.killed_copies(folder, kills.merging):
        with open_store(copy / "lab.db") as store:
            found = recordings(store)
            assert found.keys() >= before.keys() & after.keys()
            assert all(record in (before.get(uid), after.get(uid)) for uid, record in found.items())
            assert all(paid[uid] in ledger(store) for uid in found.keys() & paid.keys())
        kills.merging(copy)
        with open_store(copy / "lab.db") as store:
            assert (recordings(store), ledger(store)) == (after, payments)
        assert not files_holding(copy, "Zdravka")
        assert (copy / "other.db").read_bytes() == source


def test_a_killed_erasure_leaves_the_person_whole_or_gone_and_can_be_repeated(folder):
    with open_store(folder / "lab.db") as store:
        before, total, uid = recordings(store), totals(ledger(store)), find_session(store, "Zdravka").uid
    after = {other: record for other, record in before.items() if other != uid}
    for copy in kills.killed_copies(folder, kills.erasing, "Zdravka"):
        with open_store(copy / "lab.db") as store:
            found = recordings(store)
            assert found in (before, after)
            unfinished = found == before or unfinished_erasures(store)
        if unfinished:
            assert main(["erase", "Zdravka", "--yes", "--db", str(store)]) == 0
        with open_store(copy / "lab.db") as store:
            assert (recordings(store), totals(ledger(store))) == (after, total)
        assert not files_holding(copy, "Zdravka")


def test_a_killed_backup_leaves_only_whole_backups(folder):
    with open_store(folder / "lab.db") as store:
        expected = all_rows(store)
        for _ in range(backup.KEEP_AT_MOST):
            back_up(store)
    for copy in kills.killed_copies(folder, kills.backing_up):
        assert len(backups_of(copy / "lab.db")) >= backup.KEEP_AT_MOST
        for path in (copy / "lab.db", backups_of(copy / "lab.db")[0]):
            with open_store(path) as store:
                assert all_rows(store) == expected
        kills.backing_up(copy)
        assert not list(backup_folder(copy / "lab.db").glob("*.part"))


def test_a_killed_migration_loses_nothing_and_finishes_at_the_next_start(folder, tmp_path, monkeypatch):
    with open_store(folder / "lab.db") as store:
        expected = all_rows(store)
    monkeypatch.setattr(migrations, "FOLDER", later_migrations(tmp_path / "later"))
    for copy in kills.killed_copies(folder, kills.migrating, migrations.FOLDER):
        with open_store(copy / "lab.db", write=True) as store, store.reading() as connection:
            assert connection.exec_driver_sql("SELECT room FROM sessions").scalars().all() == ["lab"] * 3
            assert all_rows(store) == expected
        with open_store(backups_of(copy / "lab.db")[0]) as before:
            assert all_rows(before) == expected


def test_a_killed_restore_loses_nothing_and_can_be_repeated(folder):
    with open_store(folder / "lab.db", write=True) as store:
        back_up(store)
        add_people(store, "A4")
        expected = recordings(store), ledger(store)
    zero_pages(folder / "lab.db", "notes")
    for copy in kills.killed_copies(folder, kills.restoring):
        assert restore(copy / "lab.db").losses == []
        with open_store(copy / "lab.db") as store:
            assert (recordings(store), ledger(store)) == expected
