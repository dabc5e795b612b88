"""The "Sessions" and "Input and screens" faults, met in the real PsychoPy window."""

import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from analysis.study import open_study
from app.cli.main import main
from app.screens.widgets import bottom_row
from app.start.form import StartForm
from app.start.scene import StartScene
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.loading import load_protocol
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.preferences import confirm_station
from participants_db.recording.writer import ask_session
from participants_db.records import read_gaze
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.display import wait_for, x_display
from tests.support.lab_session import PAST_AN_EARLY_PRESS_S, LabSession
from tests.support.platformer_session import Keyboard
from tests.support.pointer import Pointer
from tests.support.protocols import protocol_file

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
    return [trial.data["label"] for trial in lab.record().trials]


def click_of(trial):
    return trial.data["click_x"], trial.data["click_y"]


def await_trial(lab, trial):
    lab.next_event("trial_onset", trial=trial)
    time.sleep(PAST_AN_EARLY_PRESS_S)


def exported(lab, table):
    with open_study(lab.db, ["pilot"]) as study:
        return study[table]


def test_short_long_doubled_and_stray_clicks_make_one_decision_each(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.8") as lab:
        await_trial(lab, 1)
        aois = lab.aois()
        one, two = ([round(side) for side in aois[f"move_{label}"].centre] for label in (1, 2))
        display.click(*aois["Ts"].centre)
        display.xdotool(
            "mousemove", *one, "click", 3, "mousemove", *two, "mousedown", 1, "sleep", 0.002, "mouseup", 1
        )
        await_trial(lab, 2)
        display.xdotool("mousemove", *one, "click", "--repeat", 2, "--delay", 80, 1)
        await_trial(lab, 3)
        display.xdotool("mousemove", *two, "mousedown", 1)
        await_trial(lab, 4)
        time.sleep(0.5)
        display.xdotool("mouseup", 1)
        lab.choose(4, 1, shown=True)
        assert labels(lab) == [2, 1, 2, 1]
        assert click_of(lab.record().trials[3]) == tuple(one)


def test_escape_asks_and_a_stopped_session_goes_on_as_it_was(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.1", "--windowed") as lab:
        await_trial(lab, 1)
        assert display.xdotool("search", "--name", "^Playlab$").strip()
        display.xdotool("mousemove", 500, 400, "key", "Escape")
        # The window is not at the screen's corner, and all that is stored counts from the window's.
        lab.origin = (SIZE[0] * 0.05, SIZE[1] * 0.05)
        lab.press("stop_question", "go_on")
        lab.choose(1, 2)
        await_trial(lab, 2)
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
        await_trial(lab, 1)
        button, onwards = lab.aois()["move_1"], bottom_row(SIZE, {"next": ""})["next"].box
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
        await_trial(lab, 1)
        aois = lab.aois()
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
            await_trial(lab, 2)
            box = lab.aois()["Pc"]
            inside = box.grown(-box.width // 3)
            assert display.shows(inside._replace(left=inside.left + 800))
    record = lab.record()
    with open_store(lab.db) as store:
        last = read_gaze(store, record.session).samples[-1]
    assert (record.session.geometry.width_px, record.session.geometry.height_px) == (1024, 768)
    assert (last["x_px"], last["y_px"]) == click_of(record.trials[0])
    assert click_of(record.trials[0]) == pytest.approx(lab.aois()["move_2"].centre, abs=1)


def test_the_start_screen_refuses_a_taken_code_and_frees_a_drop_outs_order(display, tmp_path):
    with open_store(tmp_path / "lab.db", create=True) as store:
        confirm_station(store, Station())
        first = enrol(store, Enrolment(load_protocol("full"), "participant", code="P007"))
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
        (["--tracker", "tobbi"], "gazepoint://"),
    ],
)
def test_a_wrong_station_is_refused_before_anyone_is_enrolled(display, tmp_path, words, complaint):
    with pilot(display, tmp_path, "", *words) as lab:
        printed = lab.process.communicate(timeout=90)[0]
    assert complaint in printed
    assert "Traceback" not in printed
    assert lab.record() is None


def test_steady_clicking_decides_nothing_before_the_screen_can_have_been_read(display, tmp_path):
    with pilot(display, tmp_path, "feedback_s = 0.1") as lab:
        await_trial(lab, 1)
        pointer = Pointer(display.name)
        pointer.move(*lab.aois()["move_1"].centre)
        while len(lab.record().trials) < 5:
            for _ in range(10):
                pointer.click(hold_ms=30)
    trials = exported(lab, "dilemma_trials")
    assert trials["rt_ms"].min() >= 200
    assert trials["early_presses"][1:].sum() >= 4


def test_a_freeze_another_window_and_lost_focus_each_start_the_round_afresh(tmp_path):
    if not shutil.which("openbox"):
        pytest.skip("needs openbox")
    with x_display(SIZE) as display:
        subprocess.Popen(["openbox"], env=display.env, stderr=subprocess.DEVNULL)  # it ends with its display
        wait_for(lambda: not subprocess.call(["xdotool", "get_desktop"], env=display.env), "openbox")
        with pilot(display, tmp_path, "feedback_s = 0.1\ntraining_games = 0") as lab:
            await_trial(lab, 1)
            lab.process.send_signal(signal.SIGSTOP)
            time.sleep(1)
            lab.process.send_signal(signal.SIGCONT)
            assert lab.next_event("paused").data["cause"] == "freeze"
            lab.choose(1, 1)

            await_trial(lab, 2)
            x = Pointer(display.name).x
            popup = x.screen().root.create_window(200, 200, 500, 400, 0, 0, override_redirect=True)
            popup.map()
            x.sync()
            time.sleep(0.5)
            popup.destroy()
            x.sync()
            assert lab.next_event("paused").data["cause"] == "covered"
            lab.choose(2, 1)

            await_trial(lab, 3)
            own, other = (
                display.xdotool("getactivewindow").strip(),
                x.screen().root.create_window(0, 0, 9, 9, 0, 0),
            )
            other.map()
            x.sync()
            display.xdotool("windowactivate", "--sync", other.id)
            assert lab.next_event("paused").data["cause"] == "focus"
            assert wait_for(lambda: lab.status().pause_reason, "the status") == "focus"
            display.xdotool("windowactivate", "--sync", own)
            lab.press("pause_over")
            lab.choose(3, 1)
            lab.choose(4, 2)
    trials = exported(lab, "dilemma_trials")
    assert trials["shown_again"].tolist() == [1, 1, 1, 0]
    assert exported(lab, "wide").filter(like="rt_").max(axis=None) == trials["rt_ms"][3]


def test_an_accent_typed_with_a_dead_key_is_kept_and_a_kill_at_the_payment_costs_no_debrief(tmp_path):
    item = {"id": "word", "kind": "text", "text": "?"}
    protocol = protocol_file(
        tmp_path, None, tasks=["questionnaire"], questionnaire=[item], payment={"show_up_fee": 5}
    )
    words = "run", "--pilot", "--skip-intro", "--participant", "X", "--protocol", protocol
    with x_display(SIZE) as display, LabSession(display, tmp_path / "lab.db", "X") as lab:
        subprocess.run(["setxkbmap", "de"], env=display.env, check=True)
        lab.start(*words).press("questionnaire")
        lab.screen("item_word")
        display.key("c", "a", "f", "dead_acute", "e", "Return")
        lab.screen("payment")
        assert lab.record().session.status == "running"
        lab.kill()
        lab.start("resume", "X").press("payment")
        lab.press("debrief")
        assert "X has finished" in lab.output()
    assert [answer.value for answer in lab.record().answers] == ["café"]


def test_a_fixed_interval_a_photodiode_and_keys_under_a_cyrillic_layout(tmp_path):
    settings = 'answer_by = "key"\nkeys = ["D", "A"]\nfeedback_delay_s = 0.6\nfeedback_s = 0.6'
    with x_display(SIZE) as display:
        subprocess.run(["setxkbmap", "bg"], env=display.env, check=True)
        with pilot(display, tmp_path, settings, "--photodiode") as lab:
            keyboard, corner, colours = Keyboard(display.name), (SIZE[0] - 5, SIZE[1] - 5), []
            await_trial(lab, 1)
            colours.append(display.screenshot().getpixel(corner))
            keyboard.tap("A")
            await_trial(lab, 2)  # three screens later
            colours.append(display.screenshot().getpixel(corner))
            keyboard.tap("D")
            lab.next_event("feedback", trial=2)
    assert sorted(colours) == [(0, 0, 0), (255, 255, 255)]
    assert labels(lab) == [2, 1]
    assert exported(lab, "dilemma_trials")["feedback_delay_ms"].min() > 600 - 20
