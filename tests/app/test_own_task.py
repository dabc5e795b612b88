"""The example package in docs/examples/stroop, which Playlab knows only through its entry points."""

import csv
import os
import subprocess
import sys
import time
import tomllib

import pytest

from tests.support.console import running_console
from tests.support.display import wait_for, x_display
from tests.support.lab_session import PAST_AN_EARLY_PRESS_S, LabSession
from tests.support.protocols import protocol_file
from tests.support.shared import CHECKOUT

EXAMPLE = CHECKOUT / "docs" / "examples" / "stroop"


@pytest.fixture
def installed(tmp_path):
    """The environment of a Playlab that has the package. `.ci/run` installs it for real."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text("utf-8"))["project"]
    entries = [f"{name} = {target}" for name, target in project["entry-points"]["playlab.tasks"].items()]
    (metadata := tmp_path / "site" / "playlab_stroop-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("\n".join(["[playlab.tasks]", *entries]))
    return {"PYTHONPATH": os.pathsep.join(map(str, [metadata.parent, EXAMPLE]))}


def playlab(env, *words):
    command = [sys.executable, "-m", "app", *map(str, words)]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def stroop_trials(env, db, out):
    playlab(env, "export", "--out", out, "--include", "pilot,simulated", "--db", db)
    return list(csv.DictReader((out / "stroop_trials.csv").read_text("utf-8-sig").splitlines()))


def answer(lab, trial, key):
    lab.next_event("trial_onset", trial=trial)
    time.sleep(PAST_AN_EARLY_PRESS_S)
    lab.display.key(key)
    lab.until(lambda record: len(record.trials) == trial, "the answer")


def test_it_is_short():
    assert sum(len(file.read_text("utf-8").splitlines()) for file in EXAMPLE.glob("stroop/*.py")) < 200


def test_it_runs_resumes_shows_in_the_console_and_exports_even_once_it_is_uninstalled(tmp_path, installed):
    settings = {"repeats": 1, "fixation_s": 0.05, "deadline_s": 0, "eye_tracking": True}
    protocol = protocol_file(tmp_path, None, tasks=["stroop"], questionnaire=[], stroop=settings)
    db, keys = tmp_path / "lab.db", "rgb" * 4
    words = "--pilot", "--skip-intro", "--participant", "X", "--tracker", "mouse", "--protocol", protocol
    with x_display() as display, LabSession(display, db, "X", env=display.env | installed) as lab:
        display.xdotool("mousemove", 300, 300)
        lab.start("run", *words)
        for trial in (1, 2, 3):
            answer(lab, trial, keys[trial - 1])
        lab.kill()
        lab.start("resume", "X").next_event("trial_onset", trial=4)
        with running_console(db, os.environ | installed) as console:
            assert wait_for(lambda: console.news("X")["mirror"], "the mirror")
            assert console.news("X")["sessions"][0]["place"] == "Stroop, trial 4 of 12"
        display.key(keys[3])
        for trial in range(5, 13):
            answer(lab, trial, keys[trial - 1])
        lab.press("debrief")
        assert "X has finished" in lab.output()

    playlab(installed, "simulate", "--participants", 2, "--protocol", protocol, "--db", db)
    assert "as stored: 3" in playlab(installed, "verify", "--db", db)
    rows = stroop_trials(installed, db, tmp_path / "with")
    assert [row["answer"][0] for row in rows[:12]] == list(keys)
    assert len(rows) == 36 and min(float(row["rt_ms"]) for row in rows) >= 200
    assert len((tmp_path / "with" / "samples.csv").read_text("utf-8").splitlines()) > 100

    assert stroop_trials({}, db, tmp_path / "without") == rows
    assert "stroop" in playlab({}, "verify", "--db", db)
