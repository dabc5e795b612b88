"""The platformer in its real window, with real X keys."""

import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.replay import first_mismatch, replay_game
from tests.support.display import wait_for, x_display
from tests.support.platformer_session import first_game

SHORT_WALK = "......\n......\n.S...P\n######\n"


@contextmanager
def window_manager(display):
    if not shutil.which("openbox"):
        pytest.skip("the focus and the close button need the window manager openbox")
    with subprocess.Popen(["openbox"], env=display.env, stderr=subprocess.DEVNULL) as manager:
        try:
            wait_for(
                lambda: subprocess.run(["xdotool", "get_desktop"], env=display.env).returncode == 0, "openbox"
            )
            yield
        finally:
            manager.kill()


def freeze(lab, seconds):
    lab.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    lab.process.send_signal(signal.SIGCONT)


def test_taps_a_freeze_and_a_kill_on_a_french_keyboard(tmp_path):
    with x_display() as display:
        subprocess.run(["setxkbmap", "fr"], env=display.env, check=True)
        with first_game(display, tmp_path) as lab:
            taps = ["A", "A", "W", "S", "Q", "UP", "SPACE"] * 10
            for key in taps:
                lab.keys.tap(key)
                time.sleep(0.02)
            assert lab.typed(140) == [(key, action) for key in taps for action in ("down", "up")]
            assert replay_game(*lab.rules()).path[-1, 0] < lab.rules()[0].start[0]

            lab.keys.send("A", "down")
            freeze(lab, 0.5)
            time.sleep(1)  # long enough for the X server to repeat the key
            lab.kill()
            lab.keys.send("A", "up")
            stored = lab.log()
            assert lab.typed(141)[140:] == [("A", "down")]

            lab.start("resume", "P1").next_event("screen", name="game")
            assert lab.typed(142)[141:] == [("A", "up")]
            assert lab.log().events[-1].tick == stored.ticks
            assert lab.record().games[0].interruptions == 1
            assert first_mismatch(*lab.rules()) is None


def test_the_screen_shows_the_replayed_state_and_leaves_no_trail(tmp_path):
    with x_display() as display, first_game(display, tmp_path) as lab:
        lab.keys.send("A", "down")
        lab.keys.tap("SPACE", 700)
        lab.keys.send("A", "up")
        lab.typed(4)
        wait_for(lambda: replay_game(*lab.rules()).states[-1, physics.TIMER] == 0, "the player to stand")
        expected = scene_of(*lab.rules()[:2]).draw(replay_game(*lab.rules()).states[-1])
        shown = np.asarray(display.screenshot())[24:744, 8:1016]
        assert np.array_equal(shown, expected.repeat(2, axis=0).repeat(2, axis=1))


def test_a_win_and_a_timeout_lead_on_to_the_questionnaire(tmp_path):
    (tmp_path / "walk.txt").write_text(SHORT_WALK, encoding="utf-8")
    settings = 'map = "walk.txt"\nplay = ["OG", "NG"]\ntime_limit_s = 4'
    with x_display() as display, first_game(display, tmp_path, settings) as lab:
        lab.keys.send("D", "down")
        lab.next_event("screen", name="game_over")
        lab.keys.send("D", "up")
        lab.answer("game_ready")
        lab.next_event("screen", name="game_over")
        assert (lab.log(1).outcome, lab.log(2).outcome, lab.log(2).ticks) == ("won", "timeout", 240)
        assert lab.log(2).events == []
        frames = [event.data["frames"] for event in lab.record().named("timing")]
        assert frames == pytest.approx([lab.log(1).ticks, 240], abs=3)
        assert first_mismatch(*lab.rules(1)) is first_mismatch(*lab.rules(2)) is None
        assert lab.next_event("screen").data["name"] == "questionnaire"


def test_the_console_a_locked_store_and_escape_each_stop_the_clock(tmp_path):
    with x_display() as display, first_game(display, tmp_path) as lab:
        freeze(lab, 0.5)
        lab.ask("pause")
        lab.screen("paused")
        lab.keys.tap("SPACE")
        assert lab.stands_still()
        lab.ask(None)
        lab.answer("pause_over")
        before = lab.next_event("screen", name="game").data["game_ms"]

        with closing(sqlite3.connect(lab.db)) as intruder:
            game_picture = display.screenshot().getpixel((0, 0))
            intruder.execute("BEGIN IMMEDIATE")
            wait_for(lambda: display.screenshot().getpixel((0, 0)) != game_picture, "the pause")
        assert "lock" in lab.next_event("paused").data["cause"].lower()
        lab.answer("pause_over")
        assert lab.next_event("screen", name="game").data["game_ms"] > before

        lab.keys.tap("ESCAPE")
        lab.screen("stop_question")
        assert lab.stands_still()
        lab.keys.tap("SPACE")
        lab.next_event("screen", name="game")
        lab.keys.tap("ESCAPE")
        lab.answer("stop_question", "RETURN")
        assert "resume" in lab.output()
        assert (lab.record().session.status, lab.log().outcome) == ("interrupted", None)
        timing = lab.next_event("timing", task="platformer").data
        assert timing["worst_frame_ms"] > 400
        assert timing["stalled_ms"] > 150
        assert timing["missed_frames"] >= 10
        assert first_mismatch(*lab.rules()) is None


def test_losing_the_focus_releases_keys_and_closing_asks(tmp_path):
    with x_display() as display, window_manager(display), first_game(display, tmp_path) as lab:
        game_window = display.xdotool("getactivewindow").strip()
        assert display.xdotool("getwindowname", game_window).strip() == "Playlab"
        lab.keys.send("A", "down")
        lab.typed(1)
        other = lab.keys.x.screen().root.create_window(0, 0, 50, 50, 0, 0)
        other.map()
        lab.keys.x.sync()
        display.xdotool("windowactivate", "--sync", other.id)
        assert lab.next_event("paused").data["cause"] == "focus"
        assert lab.typed(2) == [("A", "down"), ("A", "up")]
        assert lab.stands_still()
        lab.keys.send("A", "up")

        display.xdotool("windowactivate", "--sync", game_window)
        lab.answer("pause_over")
        lab.next_event("screen", name="game")
        assert not lab.stands_still()
        display.key("alt+F4")
        lab.screen("stop_question")
        lab.ask("stop")
        lab.output()
        assert first_mismatch(*lab.rules()) is None
