import shutil

import pytest

from app.cli.main import main
from participants_db.erasure import erase
from participants_db.errors import StoreError
from participants_db.recording.recorder import Recorder
from participants_db.sessions import list_sessions
from participants_db.storage import backup, files
from participants_db.storage.backup import back_up, backup_folder, backups_of, restore
from participants_db.store import open_store
from tests.support.stations import all_rows, enrolled, finished, pay_up


def test_a_backup_is_one_file_with_all_that_was_saved_even_during_a_session(one):
    pay_up(one, finished(one).code, "A Name")
    with Recorder(one, enrolled(one)) as recorder:
        recorder.event(5.0, "sitting")
        recorder.saved().wait()
        copy, expected = back_up(one), all_rows(one)
    with open_store(copy) as opened:
        assert all_rows(opened) == expected
    assert list(copy.parent.iterdir()) == [copy]


def test_after_a_backup_the_stores_file_alone_is_whole(one, tmp_path):
    finished(one)
    back_up(one)
    with open_store(shutil.copy(one.path, tmp_path / "by hand.db")) as copy:
        assert all_rows(copy) == all_rows(one)


def test_only_automatic_backups_are_thinned_out(one, monkeypatch):
    monkeypatch.setattr(backup, "KEEP_AT_MOST", 4)
    manual = back_up(one, "manual")
    made = [back_up(one) for _ in range(6)]
    assert backups_of(one.path) == [*made[:1:-1], manual]
    monkeypatch.setattr(backup, "BUDGET_BYTES", 1)
    assert [back_up(one), made[-1], manual] == backups_of(one.path)


def test_the_last_backup_of_a_vanished_session_is_never_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(backup, "BUDGET_BYTES", 1)
    with open_store(tmp_path / "lab.db", create=True) as store:
        finished(store)
        precious = back_up(store)
    store.path.unlink()
    with open_store(store.path, create=True) as empty:
        newer = [back_up(empty) for _ in range(4)]
    assert backups_of(store.path) == [newer[3], newer[2], precious]


def test_a_failed_backup_costs_no_earlier_one(one, monkeypatch):
    finished(one)
    good, copy_pages = back_up(one), files._copy_pages
    monkeypatch.setattr(backup, "KEEP_AT_MOST", 1)

    def onto_a_bad_disk(source, draft, on_progress):
        copy_pages(source, draft, on_progress)
        draft.write_bytes(draft.read_bytes().replace("Инженер".encode(), "Инжинер".encode()))

    monkeypatch.setattr(files, "_copy_pages", onto_a_bad_disk)
    with pytest.raises(StoreError, match="did not read back"):
        back_up(one)
    monkeypatch.setattr(files, "SPARE_BYTES", 2**60)
    with pytest.raises(StoreError, match="no room"):
        back_up(one)
    assert list(backup_folder(one.path).iterdir()) == [good]


def test_two_stations_keep_their_backups_apart_on_one_stick(one, two, tmp_path):
    ours, theirs = back_up(one, "manual", tmp_path / "stick"), back_up(two, "manual", tmp_path / "stick")
    assert (backups_of(one.path), backups_of(two.path)) == ([ours], [theirs])


def test_a_store_in_use_is_not_restored_over(one):
    back_up(one)
    with pytest.raises(StoreError, match="in use"):
        restore(one.path)


@pytest.mark.parametrize("kept_bytes", [0, 20480])
def test_the_remedy_for_a_damaged_store_works_and_keeps_the_damaged_file(tmp_path, capsys, kept_bytes):
    db = tmp_path / "lab.db"
    with open_store(db, create=True) as store:
        finished(store)
        expected = all_rows(store)
    assert main(["backup", "--db", str(db)]) == 0
    db.write_bytes(damaged := db.read_bytes()[:kept_bytes])
    assert main(["verify", "--db", str(db)]) == 1
    assert "playlab backup --restore" in capsys.readouterr().err
    assert main(["backup", "--restore", "--db", str(db)]) == 0
    with open_store(db) as store:
        assert all_rows(store) == expected
    assert [file.read_bytes() for file in backup_folder(db).glob("*set-aside.db")] == [damaged]


def test_a_restore_replaces_no_other_programs_file(one, tmp_path):
    (thesis := tmp_path / "thesis.db").write_text("my work")
    with pytest.raises(StoreError, match="not a Playlab store"):
        restore(thesis, back_up(one))
    assert thesis.read_text() == "my work"


def test_a_damaged_backup_is_not_offered_a_restore_of_its_own(one, tmp_path, capsys):
    copy = back_up(one)
    copy.write_bytes(copy.read_bytes()[:20480])
    for command in (["backup", "--restore"], ["merge"]):
        assert main([*command, str(copy), "--db", str(tmp_path / "new.db")]) == 1
        assert "Choose another backup" in capsys.readouterr().err


def test_a_list_of_backups_torn_by_a_power_cut_stops_no_backup(one, tmp_path):
    back_up(one, "manual", tmp_path / "stick")
    [listing] = backup_folder(one.path).iterdir()
    listing.write_bytes(b"\xd0" + bytes(50))
    assert [back_up(one, "manual", tmp_path / "stick")] == backups_of(one.path)


def test_restoring_does_not_bring_back_someone_who_was_erased(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        gone, stays = finished(store), finished(store)
        copy = back_up(store)
        erase(store, gone)
    store.path.write_bytes(b"")
    assert main(["backup", "--restore", str(copy), "--db", str(store)]) == 0
    with open_store(store.path) as store:
        assert list_sessions(store) == [stays]
