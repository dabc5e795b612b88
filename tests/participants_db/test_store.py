import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect

from participants_db import migrations
from participants_db.errors import StoreError
from participants_db.recording.recorder import Recorder
from participants_db.records import read_record
from participants_db.schema import metadata
from participants_db.storage import files
from participants_db.storage.backup import back_up, backups_of
from participants_db.storage.engines import uri_of
from participants_db.store import open_store, open_untouched
from tests.support.revisions import later_migrations
from tests.support.stations import all_rows, enrolled, fingerprints, finished, pay_up, play, recordings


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
    "text": (lambda path: path.write_text("participant,points\n" * 99), "not a Playlab store"),
    "foreign": (lambda path: run_sql(path, "PRAGMA application_id = 7"), "not a Playlab store"),
    "newer": (lambda path: run_sql(path, "UPDATE alembic_version SET version_num = '9999'"), "newer Playlab"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:40960]), "damaged"),
    "last bytes": (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
    "emptied": (lambda path: path.write_bytes(b""), "not a Playlab store"),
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
    with open_store(path, write=True) as store:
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


def test_damage_deep_in_a_large_store_is_found_by_its_next_backup(path, monkeypatch):
    monkeypatch.setattr(files, "WHOLE_CHECK_BYTES", 0)
    with open_store(path) as store:
        good = back_up(store)
    scribble_on(path, "ix_gaze_chunks_session_id")
    with open_store(path) as store, pytest.raises(StoreError, match=r"lab\.db is damaged"):
        back_up(store)
    with pytest.raises(StoreError, match="damaged"):
        open_store(path, write=True)
    assert backups_of(path) == [good]


def test_a_store_killed_while_tidying_its_log_is_not_taken_for_damaged(path, tmp_path):
    with open_store(path, write=True) as store:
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
