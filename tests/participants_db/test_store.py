import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect

from app.doctor import examine
from experiment_protocols.equipment.station import Station
from participants_db import migrations
from participants_db.enrolment.enrol import next_code
from participants_db.errors import StoreError
from participants_db.payments import ledger
from participants_db.recording.recorder import Recorder
from participants_db.records import read_record
from participants_db.schema import metadata
from participants_db.storage.copies import backups_of
from participants_db.storage.engines import uri_of
from participants_db.storage.files import backup_folder, log_size
from participants_db.store import open_store, open_untouched
from tests.support.damage import commits_held_in_the_log, zero_pages
from tests.support.revisions import FIRST_RELEASE, later_migrations
from tests.support.stations import (
    all_rows,
    enrolled,
    fingerprints,
    finished,
    pay_up,
    play,
    quick,
    recordings,
    time_zone,
)


@pytest.fixture
def path(tmp_path):
    with open_store(tmp_path / "store" / "lab.db", create=True) as store:
        pay_up(store, finished(store).code, "A Name")
    return store.path


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def scribble_on(path, table):
    with closing(sqlite3.connect(path)) as connection:
        [page] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 64)


def revision_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def test_the_migrations_build_what_the_schema_describes(one):
    def keys(connection):
        found = inspect(connection)
        return {name: found.get_pk_constraint(name)["constrained_columns"] for name in metadata.tables}

    with one.reading() as migrated, create_engine("sqlite://").begin() as described:
        metadata.create_all(described)
        context = MigrationContext.configure(migrated, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        assert keys(migrated) == keys(described)


SPOILERS = {
    "overwritten": (lambda path: path.write_text("participant,points\n" * 99), "damaged"),
    "foreign": (lambda path: (path.unlink(), run_sql(path, "CREATE TABLE books (a)")), "not a Playlab store"),
    "moved": (lambda path: path.rename(path.with_name("elsewhere.db")), "moved or deleted"),
    "newer": (lambda path: run_sql(path, "UPDATE alembic_version SET version_num = '9999'"), "newer Playlab"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:40960]), "damaged"),
    "last bytes": (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
    "emptied": (lambda path: path.write_bytes(b""), "damaged"),
    "protocol": (
        lambda path: path.write_bytes(path.read_bytes().replace(b'"stop_yes"', bytes(10))),
        "damaged",
    ),
    "sessions": (lambda path: scribble_on(path, "sessions"), "damaged"),
    "keys": (lambda path: scribble_on(path, "key_events"), "damaged"),
}


@pytest.mark.parametrize("mode", [{}, {"create": True}])
@pytest.mark.parametrize("fault", SPOILERS)
def test_a_bad_store_is_refused_and_left_untouched(path, fault, mode):
    spoil, words = SPOILERS[fault]
    spoil(path)
    before = fingerprints(path.parent)
    with pytest.raises(StoreError, match=words):
        open_store(path, **mode)
    assert fingerprints(path.parent) == before


def test_no_page_can_be_lost_unnoticed(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        with Recorder(store, session := enrolled(store)) as recorder:
            recorder.event(0, "consent", agreed=True, text="Съгласие " * 300)
        play(store, session.code, until_trial=1, samples=500)
        expected = all_rows(store)
    whole = store.path.read_bytes()
    for start in range(0, len(whole), 4096):
        store.path.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        with suppress(StoreError), open_store(store.path) as opened:
            assert all_rows(opened) == expected


def test_no_new_store_is_made_over_the_log_of_one_that_was_moved(path, tmp_path):
    with open_store(path, write=True) as store, commits_held_in_the_log(path):
        finished(store)
        crashed = shutil.copytree(path.parent, tmp_path / "crashed")
    (crashed / path.name).unlink()
    before = fingerprints(crashed)
    with pytest.raises(StoreError, match="its newest part"):
        open_store(crashed / path.name, create=True)
    assert fingerprints(crashed) == before


@pytest.mark.parametrize(
    ("typed", "place"), [("C:/a b#/я.db", "/C:/a b#/я.db"), ("//pc/x/a.db", "//pc/x/a.db")]
)
def test_a_windows_path_gives_a_uri_without_a_host(typed, place):
    uri = urlsplit(uri_of(PureWindowsPath(typed), "mode=ro"))
    assert (uri.netloc, unquote(uri.path), uri.query) == ("", place, "mode=ro")


def test_a_name_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_store("~old.db", create=True) as store:
        assert store.path == tmp_path / "~old.db"


def test_a_refusal_does_not_even_tidy_the_log(path, tmp_path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = '9999'")
        crashed = shutil.copytree(path.parent, tmp_path / "crashed")
    before = fingerprints(crashed)
    with pytest.raises(StoreError, match="newer"):
        open_store(crashed / path.name, write=True)
    assert fingerprints(crashed) == before


def test_a_store_killed_while_tidying_its_log_is_not_taken_for_damaged(path, tmp_path):
    with open_store(path, write=True) as store, commits_held_in_the_log(path):
        finished(store)
        expected = recordings(store)
        crashed = shutil.copytree(path.parent, tmp_path / "crashed") / path.name
    assert path.stat().st_size > crashed.stat().st_size
    with crashed.open("r+b") as file:
        file.write(path.read_bytes()[:4096])  # the first page, which holds the size, is written first
    with open_store(crashed) as store:
        assert recordings(store) == expected


def test_a_migration_comes_after_a_backup_and_keeps_every_row(path, tmp_path, monkeypatch):
    first = migrations.newest()
    with open_store(path) as store:
        before = all_rows(store)
    monkeypatch.setattr(migrations, "FOLDER", later_migrations(tmp_path / "later"))
    for _ in range(2):
        with open_store(path, write=True) as store:
            assert all_rows(store) == before
    [backup] = backups_of(path)
    assert "before-migration" in backup.name
    assert (revision_of(backup), revision_of(path)) == (first, migrations.newest())


@pytest.mark.parametrize("opener", [open_store, open_untouched])
def test_an_older_store_is_read_whole_and_left_as_it_is(path, tmp_path, monkeypatch, opener):
    with open_store(path) as store:
        expected = recordings(store)
    before = fingerprints(path.parent)
    monkeypatch.setattr(migrations, "FOLDER", later_migrations(tmp_path / "later"))
    with opener(path) as store, store.reading() as connection:
        assert connection.exec_driver_sql("SELECT room FROM sessions").scalar() == "lab"
        assert recordings(store) == expected
    assert fingerprints(path.parent) == before


def test_a_number_that_json_cannot_hold_is_stored_as_missing(one):
    session = enrolled(one)
    with Recorder(one, session) as recorder:
        recorder.event(1.0, "drift_check", error_deg=float("nan"), note="NaN")
    assert read_record(one, session).events[0].data == {"error_deg": None, "note": "NaN"}


def store_finding(path):
    return next(finding for finding in examine(path, quick()) if finding.topic == "Store")


def test_a_large_store_is_checked_whole_by_the_doctor_and_before_a_recording(tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        play(store, enrolled(store).code, until_trial=1, samples=1_000_000)
    assert store.path.stat().st_size > 32 * 2**20
    zero_pages(store.path, "trials")
    assert store_finding(store.path).verdict == "problem"
    with pytest.raises(StoreError, match="damaged"):
        open_store(store.path, write=True)


def test_the_doctor_notices_a_moved_store_and_its_remedy_works(path):
    path.unlink()
    assert "moved or deleted" in store_finding(path).text
    backup_folder(path).rename(path.with_name("last year"))
    with open_store(path, create=True) as store:
        assert enrolled(store).code == "P001"


def test_a_store_of_nothing_but_simulations_can_be_deleted_and_made_again(tmp_path):
    for _ in range(2):
        with open_store(tmp_path / "lab.db", create=True) as store:
            assert enrolled(store, kind="simulated").code == "SIM001"
        store.path.unlink()


def test_a_failed_migration_changes_nothing(path, tmp_path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(migrations, "FOLDER", later_migrations(tmp_path / "later", 'op.execute("SELECT x")'))
    with pytest.raises(StoreError, match="no such column"):
        open_store(path, write=True)
    assert path.read_bytes() == before


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be changed here")
@pytest.mark.parametrize("write", [False, True])
def test_the_first_releases_store_opens_whole_with_what_a_kill_left_in_its_log(tmp_path, write):
    (tmp_path / "lab").mkdir()
    path = shutil.copyfile(FIRST_RELEASE, tmp_path / "lab" / "lab.db")
    with closing(sqlite3.connect(path)) as connection:
        [(receipt, amount)] = connection.execute("SELECT receipt, amount FROM payments")
        connection.executescript("""
            UPDATE payments SET paid_at = '2026-01-02T23:30:00+00:00';
            INSERT INTO payments VALUES ('20260101-AB', NULL, '2026-01-01', 'EUR', 2, 500, NULL);
            INSERT INTO preferences VALUES ('highest_erased_numbers', '{"p": 41}');
        """)
        crashed = shutil.copytree(path.parent, tmp_path / "crashed") / path.name
    assert log_size(crashed)
    with time_zone("AAA-3"), open_store(crashed, write=write) as store:
        assert [
            (entry.receipt, str(entry.day), entry.minor_units, entry.name) for entry in ledger(store)
        ] == [
            ("20260101-AB", "2026-01-01", 500, None),
            (receipt, "2026-01-03", amount, "Example name"),
        ]
        assert next_code(store, "participant", Station()) == "P042"
