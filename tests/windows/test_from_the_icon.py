"""An experimenter's day on Windows, with no terminal: from the desktop icon to an erasure."""

import os
import subprocess
import sys
from io import StringIO

import psutil
from platformdirs import user_desktop_path

from app.cli.main import main
from participants_db.storage.files import lock_folder
from tests.support.display import wait_for
from tests.support.icon import Browser
from tests.support.lab_session import LabSession
from tests.support.shared import CHECKOUT
from tests.support.stations import files_holding
from tests.windows.desktop import Desktop, needs_the_desktop

CODE = "Zdravka"
PROTOCOL = """
[dilemma]
games_per_index = 1
training_games = 0
feedback_s = 0.2

[platformer]
time_limit_s = 3
play = ["OG", "NG"]
"""


class StartedElsewhere:
    """A session's process that the console started, with what `LabSession` needs of a Popen."""

    stdout = StringIO()

    def __init__(self, lab):
        earlier = lab.process and lab.process.process.pid
        status = wait_for(lambda: (now := lab.status()) and now.process[0] != earlier and now, "the session")
        self.process = psutil.Process(status.process[0])
        self.kill, self.wait = self.process.kill, self.process.wait

    def poll(self):
        return None if self.process.is_running() else 0


def double_click(browser):
    os.startfile(user_desktop_path() / "Playlab.lnk")
    while "being set up" in str(tab := browser.next_tab()):
        pass
    return tab


def processes_on(db):
    return [each for each in psutil.process_iter(["cmdline"]) if str(db) in (each.info["cmdline"] or ())]


def until_the_job_is_done(console, db):
    wait_for(lambda: not console.news(CODE)["jobs"], "the job", 300, 0.2)
    return [file for file in db.with_name(f"{db.name}-scratch").glob("*/*") if file.suffix == ".zip"]


@needs_the_desktop
def test_a_session_is_killed_resumed_exported_and_erased(tmp_path, monkeypatch):
    desktop, browser, db = Desktop(), Browser(tmp_path), tmp_path / "лаб 1" / "data.db"
    monkeypatch.setenv("BROWSER", browser.env["BROWSER"])
    (protocol := tmp_path / "kısa.toml").write_text(PROTOCOL)
    start = CHECKOUT / "scripts" / "start.py"
    subprocess.run([sys._base_executable, start, "--icon", "--db", db], check=True)
    terminals = desktop.terminals()
    with subprocess.Popen([sys._base_executable], creationflags=subprocess.CREATE_NEW_CONSOLE) as shown:
        wait_for(lambda: desktop.terminals() != terminals, "a terminal, to prove that one would be noticed")
        shown.kill()
    wait_for(lambda: desktop.terminals() == terminals, "that terminal's end")

    db.parent.mkdir()
    db.write_bytes(b"Not a store at all, but long enough to have a header of one hundred bytes. " * 9)
    assert f"{db} is not a Playlab store" in double_click(browser)
    db.unlink()
    console = double_click(browser)
    assert double_click(browser).address == console.address

    console.ask("/enrol", code=CODE, pilot="on", protocol=protocol, then="start")
    lab = LabSession(desktop, db, CODE)
    lab.process = StartedElsewhere(lab)
    lab.take_part(until=lambda record: len(record.trials) == 2)
    assert wait_for(lambda: console.news(CODE)["mirror"], "the mirror")
    lab.kill()
    assert wait_for(lambda: console.news(CODE)["crashed"], "the alarm")[0]["code"] == CODE

    console.ask(f"/sessions/{CODE}/start", start=1)
    lab.process = StartedElsewhere(lab)
    lab.take_part(until=lambda record: record.games)
    lab.until(lambda record: record.named("screen")[-1].data["name"] == "game", "the game")
    desktop.key("d")
    assert desktop.terminals() == terminals
    # The console reads the status file while the session replaces it.
    lab.take_part(looking=lambda event: [console.news(CODE) for _ in range(5)])
    record = lab.record()
    assert (record.session.status, len(record.trials), len(record.games)) == ("finished", 5, 2)
    assert [(key.key, key.action) for key in record.games[0].log.events] == [("D", "down"), ("D", "up")]
    assert not list(lock_folder(db).glob("*.status"))
    assert main(["verify", "--db", str(db)]) == 0

    wait_for(lambda: not console.news(CODE)["sessions"], "the session's end")
    console.ask("/data/backup", folder=" ")
    console.ask("/data/export", format="xlsx", include="pilot")
    assert len(until_the_job_is_done(console, db)) == 1
    console.ask(f"/data/erase/{CODE}", code=CODE, backups="on")
    console.ask("/station/close", close=1)
    wait_for(lambda: not processes_on(db), "the console's end")
    assert not files_holding(db.parent, CODE)
