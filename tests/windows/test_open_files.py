"""Real commands, while one of the files that they would replace is open as in Excel."""

import sys
from threading import Timer
from unittest.mock import Mock, patch

import pytest

from app.cli.main import main
from app.session.status import StatusWriter
from tests.support.stations import fingerprints

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="only Windows minds an open file")
SIMULATED = "--include", "simulated"


@pytest.mark.parametrize(
    ("words", "target", "held"),
    [
        (("export", *SIMULATED, "--out"), "tables", "tables/dilemma_trials.csv"),
        (("export", *SIMULATED, "--format", "xlsx", "--out"), "tables", "tables/playlab.xlsx"),
        (("export", *SIMULATED, "--format", "sav", "--out"), "tables", "tables/wide.sav"),
        (("report", *SIMULATED, "--out"), "report.html", "report_figures/*.png"),
        (("replay", "SIM001", "--video"), "video.mp4", "video.mp4"),
    ],
)
def test_the_old_result_stays_whole_and_the_open_file_is_named(tmp_path, capsys, words, target, held):
    def playlab(*words):
        return main([*map(str, words), "--db", str(tmp_path / "lab.db")])

    (protocol := tmp_path / "short.toml").write_text(
        'tasks = ["dilemma"]\n[dilemma]\ngames_per_index = 1\ntraining_games = 0\nindices = [0.1, 0.5]\n'
    )
    out = tmp_path / "Çağrı износ"
    assert playlab("simulate", "--participants", 2, "--protocol", protocol) == 0
    assert playlab(*words, out / target) == 0
    assert playlab("simulate", "--participants", 1, "--protocol", protocol) == 0
    old, file = fingerprints(out), max(out.glob(held))
    with file.open("rb"):
        assert playlab(*words, out / target, "--overwrite") == 1
    assert f"{file} is open in another program" in capsys.readouterr().err
    assert fingerprints(out) == old
    assert playlab(*words, out / target, "--overwrite") == 0


def test_a_session_that_ends_while_the_console_reads_its_status_leaves_no_sign_of_a_crash(tmp_path):
    (file := tmp_path / "session.status").touch()
    with patch.object(StatusWriter, "_run"), StatusWriter(file, Mock(), Mock()):
        Timer(0.1, file.open("rb").close).start()
    assert not file.exists()
