import subprocess
import sys

import pytest

from analysis.export.formats import FORMATS
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from app.cli.commands import export
from app.cli.main import main
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.store import open_store
from tests.support.awkward_store import protocol_with, shared_store


def test_it_offers_every_format():
    assert tuple(FORMATS) == export.FORMATS


def test_it_says_what_needs_care_and_asks_before_replacing(tmp_path, capsys):
    command = ["export", "--db", str(shared_store()), "--out", str(tmp_path / "new" / "folder")]
    assert main(command) == 0
    said = capsys.readouterr().out
    assert "Exported 9 sessions" in said
    assert "Unfinished or dismissed: 2" in said
    assert "The dilemma ran under 2 different settings" in said
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command, "--overwrite"]) == 0


def test_it_says_how_to_get_what_the_store_holds(tmp_path, capsys):
    with open_store(create=True) as store:
        enrol(store, Enrolment(protocol_with(), "pilot"))
    assert main(["export", "--out", str(tmp_path / "out")]) == 1
    assert "Add --include pilot" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "sav", "bids"])
def test_a_session_that_never_started_exports(tmp_path, format):
    with open_store(create=True) as store:
        enrol(store, Enrolment(protocol_with(questionnaire=[]), "participant"))
    assert main(["export", "--out", str(tmp_path / "out"), "--format", format]) == 0
    assert list((tmp_path / "out").glob("p*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("format", FORMATS)
def test_a_disk_that_fills_at_the_last_bytes_leaves_nothing_and_says_so(tmp_path, format):
    with open_store(tmp_path / "s.db", create=True) as store:
        simulate_cohort(store, SimulationPlan(protocol_with(), 1, seed=1, gaze_hz=500))
        command = ["export", "--db", str(store), "--include", "simulated", "--format", format, "--out"]
        assert main([*command, str(tmp_path / "whole")]) == 0
        room = max(path.stat().st_size for path in (tmp_path / "whole").rglob("*")) - 20
        cramped = f"import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); "
        done = subprocess.run(
            [
                sys.executable,
                "-B",
                "-c",
                cramped + "runpy.run_module('app', run_name='__main__')",
                *command,
                tmp_path / "out",
            ],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 1
    assert "disk" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()
