import os
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from participants_db.errors import StoreError
from participants_db.recording.recorder import Recorder
from participants_db.storage import backup
from participants_db.storage.backup import back_up
from participants_db.storage.copies import backups_of
from participants_db.storage.files import backup_folder, log_of
from participants_db.store import open_store
from tests.support.damage import commits_held_in_the_log
from tests.support.shared import CHECKOUT
from tests.support.stations import all_rows, enrolled, finished, pay_up


def test_a_backup_is_one_file_with_all_that_was_saved_even_during_a_session(one):
    pay_up(one, finished(one).code, "A Name")
    with Recorder(one, enrolled(one)) as recorder:
        recorder.event(5.0, "sitting")
        recorder.saved().wait()
        copy, expected = back_up(one), all_rows(one)
    with open_store(copy) as opened:
        assert all_rows(opened) == expected
    assert list(copy.parent.glob("lab*")) == [copy]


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
    with open_store(tmp_path / "empty.db", create=True) as other:
        shutil.copy(other.path, store.path)
    with open_store(store.path, write=True) as empty:
        newer = [back_up(empty) for _ in range(4)]
    assert backups_of(store.path) == [newer[3], newer[2], precious]


def test_a_failed_backup_costs_no_earlier_one(one, monkeypatch):
    finished(one)
    good, copy_pages = back_up(one), backup._copy_pages
    monkeypatch.setattr(backup, "KEEP_AT_MOST", 1)

    def onto_a_bad_disk(source, draft, on_progress):
        copy_pages(source, draft, on_progress)
        draft.write_bytes(draft.read_bytes().replace("Инженер".encode(), "Инжинер".encode()))

    monkeypatch.setattr(backup, "_copy_pages", onto_a_bad_disk)
    with pytest.raises(StoreError, match="did not read back"):
        back_up(one)
    monkeypatch.setattr(backup, "SPARE_BYTES", 2**60)
    with pytest.raises(StoreError, match="no room"):
        back_up(one)
    assert list(backup_folder(one.path).glob("lab*")) == [good]


def test_two_stations_keep_their_backups_apart_on_one_stick(one, two, tmp_path):
    ours, theirs = back_up(one, "manual", tmp_path / "stick"), back_up(two, "manual", tmp_path / "stick")
    assert (backups_of(one.path), backups_of(two.path)) == ([ours], [theirs])


def test_a_list_of_backups_torn_by_a_power_cut_stops_no_backup(one, tmp_path):
    back_up(one, "manual", tmp_path / "stick")
    [listing] = backup_folder(one.path).iterdir()
    listing.write_bytes(b"\xd0" + bytes(50))
    assert [back_up(one, "manual", tmp_path / "stick")] == backups_of(one.path)


def test_the_newest_backup_is_known_whatever_the_clock_and_the_files_times_say(one):
    backup_folder(one.path).mkdir()
    older = [
        "lab-2031-01-01-090000-manual.db",  # three as release 0.1.0 named them
        "lab-2031-01-02-090000-automatic.db",
        "lab-2031-01-02-090000-automatic-2.db",
        "lab-2099-01-01-090000-no9-manual.db",
    ]
    for name in older:
        shutil.copy(one.path, backup_folder(one.path) / name)
    newest = back_up(one, "manual")
    for age, name in enumerate(older):
        os.utime(backup_folder(one.path) / name, (2e9 - age, 2e9 - age))
    assert [copy.name for copy in backups_of(one.path)] == [newest.name, *older[::-1]]


FAILING_DISKS = {"full": "cat /dev/zero > disk/filler", "read-only": "mount -o remount,ro disk"}


@pytest.mark.parametrize(("failure", "in_the_log"), [("full", False), ("full", True), ("read-only", True)])
def test_a_backup_to_another_disk_works_when_the_stores_own_is_failing(one, tmp_path, failure, in_the_log):
    (tmp_path / "disk").mkdir()
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=2m none disk"
    if not shutil.which("unshare") or subprocess.run([*mounted, mount], cwd=tmp_path).returncode:
        pytest.skip("a small disk needs a mount namespace")
    with commits_held_in_the_log(one.path) if in_the_log else nullcontext():
        finished(one)
        for part in (one.path, log_of(one.path)) if in_the_log else [one.path]:
            shutil.copy(part, tmp_path)
    command = f'"{sys.executable}" -m app backup --db disk/lab.db --out stick'
    script = f"{mount}; cp lab.db* disk; {FAILING_DISKS[failure]}; {command}"
    env = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run([*mounted, script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "no note of this copy" in done.stdout
    [copy] = (tmp_path / "stick").iterdir()
    with open_store(copy) as opened:
        assert all_rows(opened) == all_rows(one)
