import subprocess
import sys

import pytest

from app.cli.main import main
from tests.support.shared import public_data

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
    ("step", "distance", "cause"),
    [
        (0.017, 60, "milliseconds"),
        (17_000, 60, "milliseconds"),
        (17, 0.6, "centimetres"),
    ],
)
def test_wrong_units_are_refused(tmp_path, capsys, step, distance, cause):
    rows = "".join(f"{row * step},5,5\n" for row in range(20))
    (tmp_path / "gaze.csv").write_text("time_ms,x_px,y_px\n" + rows, encoding="utf-8")
    assert (
        gaze("fixations", tmp_path / "gaze.csv", *SCREEN[:-1], distance, "--out", tmp_path / "out.csv") == 1
    )
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_any_table_is_read_by_naming_its_columns(tmp_path, capsys):
    rows = "".join(f"P{person};{row * 20};-0,25;0,1;x\n" for person in (1, 2) for row in range(3))
    (tmp_path / "log.csv").write_text("who;t;gx;gy;note\n" + rows, encoding="utf-8")
    named = "--time t --x gx --y gy --time-unit ms --position-unit height --origin center-up --where who=P2"
    out = tmp_path / "out.csv"
    assert gaze("convert", tmp_path / "log.csv", *named.split(), *SCREEN[:2], "--out", out) == 0
    assert lines(out)[1:] == ["0,375,200,", "20,375,200,", "40,375,200,"]
    assert "Columns not used: note.\nLeft out by --where: lines 2-4." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "count", "lost", "first"),
    [
        ("pygaze_tobii.tsv", 40, 10, "800,499,3.1"),
        ("gazepoint_all_gaze.csv", 20, 1, "480,540,14"),
        ("tobii_pro_sdk.csv", 20, 0, "480,540,"),
        ("smi_samples.txt", 20, 0, "512.5,300.25,"),
    ],
)
def test_files_that_look_like_another_format(tmp_path, name, count, lost, first):
    out = tmp_path / "out.csv"
    assert gaze("convert", public_data(f"failing/{name}"), "--screen-px", "1920x1080", "--out", out) == 0
    rows = [line.split(",") for line in lines(out)[1:]]
    assert (len(rows), sum(not row[1] for row in rows), ",".join(rows[0][1:4])) == (count, lost, first)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_a_limit_on_memory_gives_a_clear_error(gazepoint_log, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (150 * 2**20,) * 2)"
    script = f"{limit}; import sys; from app.cli.main import main; sys.exit(main())"
    words = ["gaze", "convert", gazepoint_log, *SCREEN, "--out", tmp_path / "out.csv"]
    result = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (result.returncode, result.stderr[:22]) == (1, "playlab: out of memory")
