import csv
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from app.cli.main import main
from app.trackers.emulators.eyes import imperfect
from app.trackers.emulators.lines import SocketLine
from app.trackers.emulators.units import GazepointUnit
from tests.support.display import x_display
from tests.support.trackers import emulating


@contextmanager
def emulator(*words, env=None):
    command = [sys.executable, "-m", "app", "tracker", "emulate", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process.stdout.readline().removeprefix("Emulating ").strip()
        finally:
            process.terminate()


def record(spec, out, seconds=1):
    return main(["tracker", "record", spec, f"--seconds={seconds}", "--screen-px=1024x768", f"--out={out}"])


def table(path):
    rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    return np.array([[float(row[name] or "nan") for name in ("time_ms", "x_px", "y_px")] for row in rows]).T


def test_a_recording_from_the_gazepoint_emulator(tmp_path, capsys):
    with emulator("gazepoint", "--port=0", "--eye=wander", "--rate=150") as spec:
        assert record(spec, tmp_path / "gaze.csv") == 0
        assert record(spec, tmp_path / "gaze.csv") == 1
    printed = capsys.readouterr()
    assert "0 dropped" in printed.out
    assert "--overwrite" in printed.err
    times, x, _ = table(tmp_path / "gaze.csv")
    assert times[0] == 0
    assert times[-1] > 900
    assert np.diff(times) == pytest.approx(1000 / 150, rel=0.08)
    assert len(np.unique(x)) > 2


def test_the_asl_emulator_follows_the_pointer(tmp_path):
    words = "asl", "--port=0", "--layout=counter"
    with x_display((1024, 768)) as display, emulator(*words, env=display.env) as spec:
        time.sleep(0.1)
        display.xdotool("mousemove", 256, 576)
        assert record(spec, tmp_path / "gaze.csv", 0.5) == 0
    _, x, y = table(tmp_path / "gaze.csv")
    assert (x.mean() / 1024, y.mean() / 768) == pytest.approx(imperfect(lambda _: (0.25, 0.75))(0), abs=0.004)


def test_a_tracker_lost_on_the_way_leaves_its_table_and_says_why(tmp_path, capsys):
    cable = emulating(GazepointUnit(), SocketLine(0))
    spec = f"gazepoint://127.0.0.1:{cable.__enter__().port}"
    threading.Timer(1, cable.__exit__, [None] * 3).start()
    assert record(spec, tmp_path / "gaze.csv", 2) == 1
    assert "ends early" in capsys.readouterr().err
    assert table(tmp_path / "gaze.csv").size

    assert record(spec, tmp_path / "other.csv") == 1
    assert "No tracker answers" in capsys.readouterr().err
    assert not (tmp_path / "other.csv").exists()
