import re
import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, insert, select

from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import open_study
from app.cli.main import main
from experiment_protocols.equipment.station import Station
from participants_db import migrations
from participants_db.enrolment.enrol import next_code
from participants_db.erasure import erase
from participants_db.payments import ledger
from participants_db.schema import metadata
from participants_db.storage.transactions import ServerStore
from participants_db.store import Store, StoreError, open_store
from tests.support.postgres import PASSWORD, postgres_server
from tests.support.revisions import FIRST_RELEASE, later_migrations
from tests.support.stations import enrolled, finished, pay_up, play, quick, recordings


@pytest.fixture(scope="module")
def new_database():
    with postgres_server() as make:
        yield make


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def playlab(capsys):
    def run(*words, fails=False):
        assert main(list(map(str, words))) == fails
        printed = "".join(capsys.readouterr())
        assert PASSWORD not in printed
        return printed

    return run


def test_export_report_and_verify_give_the_same_from_a_server_as_from_a_file(
    url, one, two, tmp_path, playlab
):
    pay_up(one, finished(one, stations=2).code, "Ayşe")
    simulate_cohort(two, SimulationPlan(quick(), 3, seed=1, gaze_hz=60))
    results = []
    for db, out in ((url, tmp_path / "server"), (tmp_path / "all.db", tmp_path / "file")):
        playlab("merge", one, two, "--db", db)
        assert playlab("merge", one, two, "--db", db).count("0 added, 0 brought up to date") == 2
        assert "replays as stored: 4" in playlab("verify", "--db", db)
        playlab("export", "--out", out, "--include", "simulated", "--db", db)
        playlab("report", "--out", out / "report.html", "--include", "simulated", "--db", db)
        report = (out / "report.html").read_text(encoding="utf-8")
        assert PASSWORD not in report
        tables = {file.name: file.read_bytes() for file in out.glob("*.csv")}
        results.append((tables, re.findall(r"<table.*?</table>", report, re.DOTALL)))
    assert all(results[0]) and results[0] == results[1]
    with open_study(url, ()) as study:
        assert list(study["participants"]["participant"]) == ["P1-001"]


def test_progress_and_erasures_reach_a_server_and_come_back_from_it(url, one, two, playlab):
    gone, unfinished = finished(one), play(one, enrolled(one).code, until_trial=2)
    pay_up(one, gone.code, "Zdravka")
    finished(one)
    playlab("merge", one, "--db", url)
    play(one, unfinished.code)
    erase(one, gone)
    assert "1 brought up to date, 1 unchanged, 1 erased" in playlab("merge", one, "--db", url)
    playlab("erase", "P003", "--yes", "--db", url)
    for store in (one, two):
        playlab("merge", url, "--db", store)
    with open_store(url) as server, server.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert list(recordings(server)) == [unfinished.uid]
        assert recordings(server) == recordings(one) == recordings(two)
        assert ledger(server) == ledger(one) == ledger(two)


@pytest.mark.parametrize(
    "command", [("simulate", "--participants", 1), ("resume", "P001"), ("console",), ("doctor",)]
)
def test_recording_to_a_server_is_refused(url, playlab, command):
    assert "records to a file" in playlab(*command, "--db", url, fails=True)


def test_the_url_can_stay_off_the_command_line(url, one, playlab, monkeypatch):
    monkeypatch.setenv("PLAYLAB_DB", url)
    assert "into postgresql://lab@127.0.0.1" in playlab("merge", one)
    assert "records to a file" in playlab("console", fails=True)


def test_refusals_name_the_cause_and_never_the_password(url, one, playlab):
    import psycopg

    assert "is empty" in playlab("verify", "--db", url, fails=True)
    assert "authentication failed" in playlab("verify", "--db", url.replace("@", "2@"), fails=True)
    assert "%40" in playlab("verify", "--db", url.replace(PASSWORD, f"a@{PASSWORD}"), fails=True)
    assert "does not exist" in playlab("verify", "--db", f"{url}x?password={PASSWORD}", fails=True)
    playlab("merge", one, "--db", url)
    assert "pg_dump" in playlab("backup", "--db", url, fails=True)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        assert "newer Playlab" in playlab("merge", one, "--db", url, fails=True)
        connection.execute("DROP TABLE alembic_version")
        assert "not a Playlab store" in playlab("merge", one, "--db", url, fails=True)


def dump(url):
    """Every table's columns and rows, whatever the format."""
    with ServerStore(url, "read") as server, server.reading() as connection:
        (found := MetaData()).reflect(connection)
        return {
            name: (table.c.keys(), sorted(map(repr, connection.execute(select(table)))))
            for name, table in found.tables.items()
        }


def test_the_first_releases_store_migrates_whole_or_not_at_all(url, tmp_path, monkeypatch):
    file = shutil.copyfile(FIRST_RELEASE, tmp_path / "first.db")
    with ServerStore(url, "write") as server, server.writing() as ours, Store(file, "read") as first:
        migrations.upgrade(ours, "0001")
        with first.reading() as theirs:
            (old := MetaData()).reflect(theirs, only=lambda name, _: name != "alembic_version")
            for table in old.sorted_tables:
                if rows := theirs.execute(select(table)).mappings().all():
                    ours.execute(insert(table), rows)
        ours.execute(insert(old.tables["preferences"]).values(name="highest_erased_numbers", value={"p": 41}))
    before = dump(url)
    with monkeypatch.context() as patched, pytest.raises(StoreError, match="does not exist"):
        patched.setattr(migrations, "FOLDER", later_migrations(tmp_path / "later", 'op.execute("SELECT x")'))
        open_store(url, write=True, recording=False)
    assert dump(url) == before
    with open_store(url, write=True, recording=False) as server, open_store(file) as first:
        assert [entry.name for entry in ledger(server)] == ["Example name"]
        assert (recordings(server), ledger(server)) == (recordings(first), ledger(first))
        assert next_code(server, "participant", Station()) == "P042"
