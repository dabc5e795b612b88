import math
import os
from contextlib import suppress

import psutil
import pytest

from app.console import watch
from app.console.mirror import game_scene
from experiment_protocols.equipment.station import Station
from experiment_protocols.tasks.dilemma.match import Timing
from experiment_protocols.tasks.platformer.game import Game
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.preferences import confirm_station
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session
from tests.support.console import browser_page, running_console, watching
from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession
from tests.support.stations import SCREEN, gaze, quick


@pytest.fixture
def session(store):
    return enrol(store, Enrolment(quick(), "participant", Station(tracker="asl:COM3")))


@pytest.fixture
def recorder(store, session):
    with Recorder(store, session) as recorder:
        recorder.screen(session.station.geometry(SCREEN, SCREEN), {})
        yield recorder


@pytest.fixture
def news(client, recorder):
    def look():
        recorder.saved().wait()
        reply = client.get("/live?watch=P001").json
        return reply | reply["sessions"][0]

    return look


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        seconds = 0.0

        def monotonic(self):
            return self.seconds

    monkeypatch.setattr(watch, "time", clock := Clock())
    return clock


def test_the_alarm_comes_after_two_seconds_without_an_eye_and_goes_when_it_is_back(news, recorder, clock):
    recorder.event(0, "tracker_connected", tracker="asl:COM3")
    recorder.gaze(gaze(0, 1000, 60), "asl")
    recorder.gaze(gaze(1000, 1900, 114, math.nan), "asl")
    assert news()["alarm"] is None
    recorder.gaze(gaze(2900, 200, 12, math.nan), "asl")
    assert "No eye has been found for 2 s" in news()["alarm"]
    recorder.gaze(gaze(3100, 100, 6, 640), "asl")
    reply = news()
    assert (reply["alarm"], reply["mirror"]["gaze"][-1]) == (None, [640, 640])


def test_a_silent_or_lost_tracker_raises_the_alarm_only_while_gaze_is_wanted(news, recorder, clock):
    news()
    clock.seconds = 60
    assert news()["alarm"] is None
    recorder.event(0, "tracker_connected", tracker="asl:COM3")
    news()
    clock.seconds = 61.9
    assert news()["alarm"] is None
    clock.seconds = 62
    assert "sent nothing for 2 s" in news()["alarm"]
    recorder.event(1, "tracker_lost", cause="The cable is out.")
    assert news()["alarm"] == "The cable is out."
    recorder.event(2, "timing", task="dilemma", trials=5)
    assert news()["alarm"] is None


def test_the_mirror_shows_the_payoffs_of_the_trial_and_the_page_the_earnings(news, recorder, session):
    match = session.new_match()
    recorder.decision(played := match.play(2), Timing(0, 900))
    recorder.event(1000, "trial_onset", trial=2)
    reply = news()
    texts = [shape.get("text") for shape in reply["mirror"]["shapes"]]
    assert all(texts.count(str(payoff)) == 2 for payoff in match.payoffs)
    assert reply["place"] == "Dilemma, game 2 of 5"
    assert f"{(played.points + 1) // 2 / 100:.2f} EUR" in reply["progress"]


def test_the_mirror_follows_a_game_from_its_keys_alone(news, recorder, session, client):
    settings = session.protocol.platformer
    for position, name in enumerate(session.cell.games, 1):
        game, seen = Game(settings.level, settings.versions[name], settings.time_limit_s), set()
        recorder.game_started(0, position, name)
        recorder.event(0, "screen", name="game")
        for step, key in enumerate(["A", "SPACE", "D", "SPACE", "A"]):
            game.key(500 * step, key, "down")
            game.key(500 * step + 410, key, "up")
            recorder.game_progress(position, game.hand_over())
            figures = news()["mirror"]["figures"]
            assert figures == [list(figure) for figure in game_scene(session, name).figures(game.state)]
            seen.add(str(figures))
        assert len(seen) > 2
        assert client.get(f"/live/P001/{name}/sprites.png").mimetype == "image/png"


def test_every_page_shows_the_alarm_and_says_when_the_console_has_gone(store, recorder):
    with running_console(store.path) as console, browser_page() as page:
        page.goto(console.address)
        page.get_by_role("link", name="Payments").click()
        recorder.event(1, "tracker_lost", cause="<i>Unplugged</i>")
        page.get_by_role("alert").get_by_text("P001: <i>Unplugged</i>").wait_for()
        server = psutil.Process(console.process.pid)
        assert {link.laddr.ip for link in server.net_connections()} == {"127.0.0.1"}
        assert server.nice() >= 10
        server.terminate()
        page.get_by_role("alert").get_by_text("The console has closed").wait_for()


def test_a_session_outlives_its_console_and_the_next_one_takes_over(store):
    confirm_station(store, Station(tracker="mouse"))
    with x_display() as display, running_console(store.path, display.env) as first:
        first.ask("/enrol", protocol="quick", pilot="on", skip_intro="on", then="start")
        pilot = LabSession(display, store.path, "PILOT001")
        pilot.process = first.process
        pilot.choose(1, 1)
        [child] = first.commands("resume")
        first.process.kill()
        try:
            with watching(store.path, "PILOT001") as replies, running_console(store.path) as second:
                pilot.process = second.process
                pilot.choose(2, 1)
                wait_for(lambda: any(reply["mirror"]["gaze"] for reply in replies), "the pointer's trail")
                second.ask("/sessions/PILOT001/ask/stop", now="")
                wait_for(lambda: find_session(store, "PILOT001").resumable, "the stop")
        finally:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def test_the_console_opens_the_browser_and_closes_tidily(store, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n', encoding="utf-8")
    browser.chmod(0o700)
    with running_console(store.path, os.environ | {"BROWSER": str(browser)}, options=()) as console:
        address = wait_for(lambda: opened.exists() and opened.read_text(encoding="utf-8"), "the browser")
        assert address.startswith(f"{console.root}/?token=") and address.strip() != console.address
        console.process.terminate()
        assert console.process.wait(60) == 0
