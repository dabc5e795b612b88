import subprocess
import sys

import pytest

from app.cli.main import main

SCREEN = ["--screen-px", "1000x500", "--screen-cm", "40x20", "--distance-cm", "60"]


@pytest.fixture
def gazepoint_log(tmp_path):
    """A second at 50 Hz: two looks, and a lost eye at the end."""
    rows = [f"{row / 50}\t{0.2 if row < 25 else 0.6}\t0.5\t{int(row < 49)}\n" for row in range(50)]
    path = tmp_path / "log.tsv"
    path.write_text("TIME\tBPOGX\tBPOGY\tBPOGV\n" + "".join(rows), encoding="utf-8")
    return path


def gaze(*words):
    return main(["gaze", *map(str, words)])


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def test_a_vendor_file_and_its_table_give_the_same_fixations(gazepoint_log, tmp_path):
    table, out = tmp_path / "new folder" / "gaze.csv", tmp_path / "fixations.csv"
    assert gaze("convert", gazepoint_log, "--screen-px", "1000x500", "--out", table) == 0
    assert lines(table)[:2] + lines(table)[-1:] == ["time_ms,x_px,y_px,pupil", "0,200,250,", "980,,,"]
    for source in (table, gazepoint_log):
        assert gaze("fixations", source, *SCREEN, "--out", out, "--overwrite") == 0
        assert lines(out) == ["onset_ms,offset_ms,x_px,y_px", "0,480,200,250", "500,960,600,250"]


def test_a_recording_without_an_eye_gives_an_empty_table(tmp_path):
    (tmp_path / "lost.csv").write_text("time_ms,x_px,y_px\n0,,\n17,,\n33,,\n50,,\n", encoding="utf-8")
    assert gaze("fixations", tmp_path / "lost.csv", *SCREEN, "--out", tmp_path / "out.csv") == 0
    assert lines(tmp_path / "out.csv") == ["onset_ms,offset_ms,x_px,y_px"]


@pytest.mark.parametrize("command", [["convert"], ["fixations", *SCREEN]])
def test_nothing_is_overwritten_unasked(gazepoint_log, command, capsys):
    before = lines(gazepoint_log)
    assert gaze(*command, gazepoint_log, "--out", gazepoint_log) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert lines(gazepoint_log) == before


@pytest.mark.parametrize(
    ("step", "options", "cause"),
    [
        (0.017, [], "milliseconds"),
        (17_000, [], "milliseconds"),
        (17, ["--distance-cm", "0.6"], "centimetres"),
    ],
)
def test_wrong_units_are_refused(tmp_path, capsys, step, options, cause):
    rows = "".join(f"{row * step},5,5\n" for row in range(20))
    (tmp_path / "gaze.csv").write_text("time_ms,x_px,y_px\n" + rows, encoding="utf-8")
    assert gaze("fixations", tmp_path / "gaze.csv", *SCREEN, *options, "--out", tmp_path / "out.csv") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_a_short_recording_does_not_load_numba(gazepoint_log, tmp_path):
    script = "import sys; from app.cli.main import main; sys.exit(main() or 'numba' in sys.modules)"
    words = ["gaze", "fixations", gazepoint_log, *SCREEN, "--out", tmp_path / "out.csv"]
    assert subprocess.run([sys.executable, "-c", script, *words]).returncode == 0
