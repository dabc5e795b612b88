"""What the console shows of a running session, and what it can do to one."""

import io
import math
import os
import signal
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from PIL import Image

from app.preview.dry_run import SteppedClock
from app.session import devices
from app.session.state import SessionState
from experiment_protocols.equipment.station import Station
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.preferences import confirm_station
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session
from tests.support.console import browser_page, running_console, watching
from tests.support.display import wait_for, x_display
from tests.support.lab_session import LabSession
from tests.support.stations import enrolled, gaze, quick


@pytest.fixture
def tracked(store, monkeypatch):
    """A session's devices, with a tracker that the test plays."""
    tracker = SimpleNamespace(alarm=None, newest_ms=0, has_own_set_up=False, start=Mock(), stop=Mock())
    monkeypatch.setattr(
        devices, "Tracker", lambda spec, context, sink: vars(tracker).update(sink=sink) or tracker
    )
    session = enrol(store, Enrolment(quick(), "participant", Station(tracker="asl:COM3")))
    state = SessionState(session, Mock(), SteppedClock(), Mock(), Mock())
    found = devices.Devices(Mock(state=state), Mock(), None)
    found.connect(consented=False)
    return found, tracker


def test_the_alarm_comes_after_two_seconds_without_an_eye_and_goes_when_it_is_back(tracked):
    found, tracker = tracked

    def alarms_after(samples):
        tracker.sink.gaze(samples, "asl")
        tracker.newest_ms = samples["time_ms"][-1]
        return found.alarms

    tracker.sink.start(0)
    alarms_after(gaze(0, 1000, 60))
    assert alarms_after(gaze(1000, 1900, 114, math.nan)) == []
    assert "No eye has been found for 2 s" in alarms_after(gaze(2900, 200, 12, math.nan))[0]
    assert alarms_after(gaze(3100, 100, 6, 640)) == []


def test_a_lost_tracker_or_a_faulty_clock_raises_the_alarm_before_any_task(tracked):
    found, tracker = tracked
    assert found.alarms == []
    tracker.alarm = "The cable is out."
    tracker.sink.event(0, "tracker_clock_fault", cause="Its clock stopped.")
    assert found.alarms == ["The cable is out.", "Its clock stopped."]
    found.disconnect()
    assert "The cable is out." not in found.alarms


def test_the_console_follows_escape_a_freeze_and_a_crash_and_keeps_a_half_typed_note(store):
    with x_display() as display, running_console(store.path, display.env) as console, browser_page() as page:
        page.goto(console.address)
        console.ask("/enrol", protocol="quick", then="start")
        page.goto(f"{console.root}/sessions/P001")
        person, bar = LabSession(display, store.path, "P001"), page.locator("#alarm")
        person.process = console.process
        page.get_by_label("A new note").fill("Half a th")

        person.screen("handover")
        mirrored = Image.open(io.BytesIO(page.request.get(f"{console.root}/live/P001/screen.png").body()))
        assert np.abs(np.asarray(mirrored.convert("RGB"), int) - np.asarray(display.screenshot())).max() <= 2

        display.key("Escape")
        bar.get_by_text("Escape was pressed").wait_for()
        person.press("stop_question", "go_on")
        bar.wait_for(state="hidden")
        page.get_by_role("button", name="Pause").click()
        person.screen("paused")
        page.get_by_role("button", name="Carry on").click()
        person.press("pause_over")
        page.locator("#heading").get_by_text("Running").wait_for()

        [session] = console.commands("resume")
        session.send_signal(signal.SIGSTOP)
        bar.get_by_text("has not responded").wait_for()
        page.get_by_role("button", name="Stop…").click()
        page.get_by_role("button", name="Stop the session").click()
        page.get_by_role("button", name="Resume").click()
        person.screen("handover")
        assert page.get_by_label("A new note").input_value() == "Half a th"

        page.get_by_role("link", name="Payments").click()
        console.commands("resume")[-1].kill()
        bar.get_by_text("P001: The session ended unexpectedly").wait_for()
        server = psutil.Process(console.process.pid)
        assert {link.laddr.ip for link in server.net_connections()} == {"127.0.0.1"}
        assert server.nice() >= 10
        server.terminate()
        bar.get_by_text("The console has closed").wait_for()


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
                wait_for(
                    lambda: any((reply.get("mirror") or {}).get("gaze") for reply in replies),
                    "the pointer's trail",
                )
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


def test_a_dialog_opened_while_the_page_renews_itself_stays_open(store):
    code = enrolled(store).code
    with running_console(store.path) as console, browser_page() as page:
        page.goto(console.address)
        page.goto(f"{console.root}/sessions/{code}")
        held = []
        page.route("**/*refresh=quietly", lambda route: held.append(route), times=1)
        with Recorder(store, enrolled(store)):  # another session starts
            wait_for(lambda: page.wait_for_timeout(50) or held, "the page to renew itself")
        page.get_by_role("button", name="No-show…").click()
        with page.expect_request("**/live?*"):  # the next look comes once the answer has been dealt with
            held[0].continue_()
        assert page.locator("dialog[open]").count() == 1
