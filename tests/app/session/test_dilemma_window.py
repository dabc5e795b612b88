"""The "Sessions" and "Input and screens" faults, met in the real PsychoPy window."""

import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from analysis.study import open_study
from app.cli.main import main
from app.screens.start_scene import StartScene
from app.screens.widgets import bottom_row
from app.session.start_form import StartForm
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.preferences import confirm_station
from participants_db.recording.recorder import ask_session
from participants_db.records import read_gaze
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession

SIZE = (1024, 768)


@pytest.fixture(scope="module")
def display():
    with x_display(SIZE) as display:
        yield display


def pilot(display, folder, settings="", *words):
    (folder / "own.toml").write_text(f'tasks = ["dilemma"]\n[dilemma]\n{settings}')
    options = ("--pilot", "--skip-intro", "--participant", "X", "--protocol", folder / "own.toml", *words)
    return LabSession(display, folder / "lab.db", "X").start("run", *options)


def labels(lab):
    return [trial.round.label for trial in lab.record().trials]


def test_short_long_doubled_and_stray_clicks_make_one_decision_each(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.8") as lab:
        lab.next_event("trial_onset", trial=1)
        aois = lab.record().aois
        one, two = ([round(side) for side in aois[f"move_{label}"].centre] for label in (1, 2))
        display.click(*aois["Ts"].centre)
        display.xdotool(
            "mousemove", *one, "click", 3, "mousemove", *two, "mousedown", 1, "sleep", 0.002, "mouseup", 1
        )
        lab.next_event("trial_onset", trial=2)
        display.xdotool("mousemove", *one, "click", "--repeat", 2, "--delay", 80, 1)
        lab.next_event("trial_onset", trial=3)
        display.xdotool("mousemove", *two, "mousedown", 1)
        lab.next_event("trial_onset", trial=4)
        time.sleep(0.5)
        display.xdotool("mouseup", 1)
        lab.choose(4, 1, shown=True)
        assert labels(lab) == [2, 1, 2, 1]
        assert lab.record().trials[3].timing[2:] == tuple(one)


def test_escape_asks_and_a_stopped_session_goes_on_as_it_was(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.1", "--windowed") as lab:
        lab.next_event("trial_onset", trial=1)
        assert display.xdotool("search", "--name", "^Playlab$").strip()
        display.xdotool("mousemove", 500, 400, "key", "Escape")
        # The window is not at the screen's corner, and all that is stored counts from the window's.
        lab.origin = (SIZE[0] * 0.05, SIZE[1] * 0.05)
        lab.press("stop_question", "go_on")
        lab.choose(1, 2)
        lab.next_event("trial_onset", trial=2)
        display.key("Escape")
        lab.press("stop_question", "stop")
        assert "playlab resume X" in lab.output()
        lab.start("resume", "x").choose(2, 1)
    assert labels(lab) == [2, 1]
    assert main(["verify", "--db", str(lab.db)]) == 0
    with open_study(lab.db, ["pilot"]) as study:
        assert study["dilemma_trials"]["shown_again"].tolist() == [1, 1]


def test_no_feedback_shows_until_the_decision_is_saved_and_the_console_can_pause(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.1") as lab:
        lab.next_event("trial_onset", trial=1)
        button, onwards = lab.record().aois["move_1"], bottom_row(SIZE, {"next": ""})["next"].box
        with closing(sqlite3.connect(lab.db)) as other:
            other.execute("BEGIN IMMEDIATE")
            display.click(*button.centre)
            wait_for(lambda: not display.shows(button), "the pause")
        lab.press("pause_over")
        feedback = lab.next_event("feedback", trial=1)
        (paused,) = lab.record().named("paused")
        assert "locked" in paused.data["cause"]
        assert paused.time_ms < feedback.time_ms
        assert not display.shows(onwards)

        with open_store(lab.db, write=True) as store:
            ask_session(store, lab.record().session, "pause")
            lab.screen("paused")
            ask_session(store, lab.record().session, "stop")
        assert "was stopped" in lab.output()
    assert labels(lab) == [1]


def test_covered_payoffs_show_under_the_pointer_and_export_as_looks(display, tmp_path):
    display.xdotool("mousemove", 1, 1)
    with pilot(display, tmp_path, "reveal_on_hover = true") as lab:
        lab.next_event("trial_onset", trial=1)
        aois = lab.record().aois
        for aoi in ("Ts", "Rs", "Ts", "Pc"):
            inside = aois[aoi].grown(-aois[aoi].width // 3)
            assert not display.shows(inside)
            display.xdotool("mousemove", *map(round, inside.centre))
            wait_for(lambda box=inside: display.shows(box), f"{aoi} to be uncovered")
        lab.choose(1, 2, shown=True)
    assert [look.aoi for look in lab.record().looks] == ["Ts", "Rs", "Ts", "Pc"]
    with open_study(lab.db, ["pilot"]) as study:
        looks = study["aoi_looks"].query("fixations > 0")
        assert dict(zip(looks["aoi"], looks["fixations"], strict=True)) == {"Ts": 2, "Rs": 1, "Pc": 1}


@pytest.mark.skipif(
    not (shutil.which("openbox") and shutil.which("xrandr")), reason="needs openbox and xrandr"
)
def test_clicks_aois_and_gaze_agree_on_a_second_monitor(tmp_path):
    monitors = [("*first", "800/200x600/150+0+0", "screen"), ("second", "1024/270x768/200+800+0", "none")]
    with x_display((1824, 768)) as display:
        for monitor in monitors:
            subprocess.run(
                ["xrandr", "--setmonitor", *monitor], env=display.env, check=True, capture_output=True
            )
        subprocess.Popen(["openbox"], env=display.env, stderr=subprocess.DEVNULL)  # it ends with its display
        wait_for(
            lambda: not subprocess.call(["xdotool", "get_desktop"], env=display.env), "the window manager"
        )
        with pilot(display, tmp_path, "", "--screen", "1", "--tracker", "mouse") as lab:
            lab.origin = (800, 0)
            lab.choose(1, 2)
            lab.next_event("trial_onset", trial=2)
            box = lab.record().aois["Pc"]
            inside = box.grown(-box.width // 3)
            assert display.shows(inside._replace(left=inside.left + 800))
    record = lab.record()
    with open_store(lab.db) as store:
        last = read_gaze(store, record.session).samples[-1]
    assert (record.session.geometry.width_px, record.session.geometry.height_px) == (1024, 768)
    assert (last["x_px"], last["y_px"]) == record.trials[0].timing[2:]
    assert record.trials[0].timing[2:] == pytest.approx(record.aois["move_2"].centre, abs=1)


def test_the_start_screen_refuses_a_taken_code_and_frees_a_drop_outs_order(display, tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        confirm_station(store, Station())
        first = enrol(store, Enrolment(load_protocol("full"), "participant", code="P007"))
    (tmp_path / "lab.db").chmod(0o666)
    (tmp_path / "lab.db-locks").chmod(0o777)
    scene = StartScene(SIZE)
    buttons = scene.buttons(StartForm.for_station(Station(), False, {}), [first], more=False)
    with LabSession(display, tmp_path / "lab.db", "P008").start("run") as lab:
        wait_for(lambda: display.shows(buttons["resume:P007"].box), "the start screen")
        display.type("p007")
        display.key("Return")
        display.click(*buttons["drop_out:P007"].box.centre)
        wait_for(lambda: not display.shows(buttons["resume:P007"].box), "the question")
        display.click(*bottom_row(SIZE, {"no": "", "yes": ""})["yes"].box.centre)
        display.key("BackSpace")
        display.type("8")
        display.key("Return")
        lab.press("handover")
        lab.press("consent", "decline")
        lab.press("declined")
        assert "did not consent" in lab.output()
    with open_store(lab.db) as store:
        sessions = [(s.code, s.status, s.cell_number) for s in list_sessions(store)]
    assert sessions == [("P007", "dropped_out", 0), ("p008", "declined", 0)]
    assert lab.record().named("consent")[0].data == {"agreed": False, "text": first.protocol.text("consent")}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--screen", "3"], "There is no screen 3"),
        (["--tracker", "asl:/no/such/port"], "/no/such/port"),
        (["--tracker", "tobii"], "gazepoint://"),
    ],
)
def test_a_wrong_station_is_refused_before_anyone_is_enrolled(display, tmp_path, words, complaint):
    with pilot(display, tmp_path, "", *words) as lab:
        printed = lab.process.communicate(timeout=90)[0]
    assert complaint in printed
    assert "Traceback" not in printed
    assert lab.record() is None
