"""A week on two stations, run from the browser alone.

A pilot and two participants play in real windows. The others' input is scripted, to keep the test short.
"""

import csv
import io
import re
import shutil
import zipfile
from collections import Counter
from decimal import Decimal

import openpyxl
import psutil
import pytest

from analysis.verification import first_mismatch
from app.cli.main import main
from participants_db.payments import ledger
from participants_db.records import read_record
from participants_db.sessions import find_session, list_sessions
from participants_db.store import open_store
from tests.support.console import browser_page, running_console
from tests.support.damage import zero_pages
from tests.support.display import x_display
from tests.support.lab_session import LabSession
from tests.support.stations import files_holding, play, recordings

PROTOCOL = """
name = "week"
questionnaire = []
[payment]
per_point = 0.05
show_up_fee = 2.50
[dilemma]
indices = [0.1, 0.5, 0.9]
games_per_index = 1
training_games = 0
feedback_s = 0.3
comprehension = [{ text = "Ready?", options = ["No", "Yes"], answer = "Yes", explanation = "Say yes." }]
[platformer]
play = ["OG", "NG"]
map = "walk.txt"
time_limit_s = 2
comprehension = []
[texts]
consent = "May we?"
dilemma_instructions = "Click 1 or 2."
platformer_instructions = "Play."
debrief = "Thank you."
"""
WITHDRAWN = "Zdravka Withdrawova"


class Desk:
    """The experimenter at one station's console."""

    def __init__(self, page, console, db):
        self.page, self.console, self.db = page, console, db
        page.goto(console.address)

    def visit(self, path):
        self.page.goto(self.console.root + path)

    def click(self, name):
        self.page.get_by_role("button", name=name).click()

    def submit(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).click()

    def make(self, button, ending):
        """Starts a job, leaves the page, and fetches the file from another."""
        self.visit("/data")
        self.click(button)
        self.page.locator(".job.running").wait_for()
        self.visit("/balance")
        return self.download("link", re.compile(rf"{ending}$"))

    def sees(self, text, within="body"):
        self.page.locator(within).get_by_text(text).filter(visible=True).first.wait_for()

    def set_up(self, number, protocol):
        self.visit("/station")
        self.page.get_by_label("This station's number").fill(str(number))
        self.page.get_by_label("Stations in the lab").fill("2")
        self.click("Confirm the settings")
        self.sees("Choose an eye tracker")
        self.page.get_by_label("Eye tracker").select_option("mouse")
        self.submit("Confirm the settings")
        self.visit("/")
        self.click("Your own…")
        self.choose_file("Protocol file", protocol, "#own-protocol")
        self.submit("Check and use it")
        self.sees("complete after every 2 participants")

    def choose_file(self, label, file, within):
        self.page.get_by_label(label).fill(str(file.parent))
        self.page.locator(within).get_by_role("button", name="Browse…").click()
        self.click(file.name)

    def enrol(self, button="Enrol for later", *ticks):
        self.visit("/")
        for tick in ticks:
            self.page.get_by_label(tick).check()
        self.submit(button)

    def scripted(self, code, **options):
        self.enrol()
        with open_store(self.db, write=True) as store:
            play(store, code, **options)

    def dismiss(self, code, button, reason):
        self.visit(f"/sessions/{code}")
        self.click(button)
        self.page.get_by_label("Reason").fill(reason)
        self.click("Confirm")
        self.sees("Count them again")

    def pay(self, code, name):
        self.visit(f"/sessions/{code}")
        self.click("Pay ")
        self.page.get_by_label("Name for the receipt").fill(name)
        self.submit("Record the payment")
        self.sees(name, ".receipt")
        return Decimal(self.page.locator("#amount").inner_text().split()[0])

    def download(self, role, name):
        with self.page.expect_download() as started:
            self.page.get_by_role(role, name=name).click()
        return io.BytesIO(started.value.path().read_bytes())


def seated(display, desk, code):
    """The participant of a session that the console started."""
    participant = LabSession(display, desk.db, code)
    participant.process = desk.console.process
    return participant


def run_a_pilot(desk, display):
    desk.enrol("Enrol and start", "Pilot", "Skip consent")
    pilot = seated(display, desk, "PILOT1-001")
    pilot.choose(1, 2)
    desk.sees("Dilemma, trial 2 of 3", "#place")
    [session] = desk.console.commands("resume")
    assert session.nice() == psutil.Process().nice()
    desk.click("Pause")
    pilot.screen("paused")
    desk.click("Carry on")
    pilot.press("pause_over")
    desk.click("Stop…")
    desk.click("Stop the session")
    desk.sees("Interrupted", "#heading")
    assert not desk.page.get_by_role("button", name="Pay ").count()


def crash_and_resume(desk, display, code):
    desk.enrol("Enrol and start")
    person = seated(display, desk, code)
    person.press("handover")
    person.press("consent", "agree")
    person.press("dilemma_instructions")
    person.press("comprehension", "No")
    desk.sees("1 try, wrong so far")
    person.press("explanation")
    person.press("comprehension", "Yes")
    desk.sees("2 tries")
    person.press("dilemma_ready")
    person.choose(1, 1)
    [session] = desk.console.commands(code)
    session.kill()
    desk.sees("ended unexpectedly")
    part_pay = desk.pay(code, "Ayşe Çelik")

    desk.visit(f"/sessions/{code}")
    desk.click("Resume")
    person.press("handover")
    person.press("dilemma_ready")
    person.choose(2, 1)
    person.choose(3, 2)
    person.press("platformer_instructions")
    for _ in range(2):
        person.screen("game_ready")
        display.key("space")
    person.press("payment")
    person.press("debrief")
    desk.sees("Finished", "#heading")
    return part_pay + desk.pay(code, "Ayşe Çelik")


def withdraw(desk, code):
    desk.visit(f"/sessions/{code}")
    desk.page.get_by_label("A new note").fill(f"{WITHDRAWN} rang <b>today</b>")
    desk.submit("Add note")
    desk.sees("rang <b>today</b>")
    desk.click("Erase…")
    desk.page.get_by_label("to confirm").fill(code.lower())
    desk.submit("Erase")
    desk.sees(f"{code} is erased")


def pay_wrongly(desk, code):
    desk.pay(code, "Wrong Person")
    desk.click("Take back…")
    desk.submit("Take it back")


def leave_early(desk, display, code):
    """After the last backup: someone whose session is killed, and who is paid and excluded."""
    desk.enrol("Enrol and start")
    seated(display, desk, code).take_part(until=lambda record: len(record.trials) == 2)
    desk.console.commands(code)[0].kill()
    desk.sees("ended unexpectedly")
    desk.click("Drop-out or exclusion…")
    desk.page.get_by_label("Excluded").check()
    desk.page.get_by_label("Reason").fill("Under age")
    desk.click("Confirm")
    desk.sees("Count them again")
    return desk.pay(code, "Too Young")


def everything(db):
    with open_store(db) as store:
        reasons = {session.code: session.dismissal_reason for session in list_sessions(store)}
        return recordings(store), ledger(store), reasons


def damage_and_restore(desk, stick):
    desk.console.process.kill()
    desk.console.process.wait()
    before = everything(shutil.copyfile(desk.db, stick / "by hand.db"))
    assert before == everything(desk.db)
    zero_pages(desk.db, "looks", "ix_trials_session_id")
    assert main(["doctor", "--db", str(desk.db)]) == 1
    assert main(["backup", "--restore", "--db", str(desk.db)]) == 0
    assert everything(desk.db) == before


def merge_in(desk, other, stick):
    other.visit("/data")
    other.page.get_by_label("Folder").fill(str(stick))
    other.submit("Back up now")
    desk.visit("/data")
    newest = max(stick.glob("*.db"), key=lambda file: file.stat().st_mtime_ns)
    desk.choose_file("The other station's backup", newest, "form[action$=merge]")
    desk.submit("Merge")


@pytest.fixture
def lab(tmp_path):
    first, second = tmp_path / "стая 1" / "playlab.db", tmp_path / "room 2" / "playlab.db"
    with (
        x_display() as display,
        running_console(first, display.env) as one,
        running_console(second, display.env) as two,
        browser_page() as page,
    ):
        yield Desk(page, one, first), Desk(page, two, second), display


def test_a_week_ends_with_level_orders_and_a_ledger_that_adds_up(lab, tmp_path):
    one, two, display = lab
    protocol, stick = tmp_path / "our study.toml", tmp_path / "stick"
    protocol.write_text(PROTOCOL, encoding="utf-8")
    (tmp_path / "walk.txt").write_text(".....\n.....\n.S..P\n#####\n", encoding="utf-8")
    stick.mkdir()
    two.set_up(2, protocol)
    one.set_up(1, protocol)

    run_a_pilot(one, display)
    one.enrol()
    one.dismiss("P1-001", "No-show…", "")
    paid = {"P1-002": crash_and_resume(one, display, "P1-002")}
    one.scripted("P1-003")
    paid["P1-003"] = one.pay("P1-003", "=SUM(A1) <script>")

    two.scripted("P2-001", until_trial=1)
    two.dismiss("P2-001", "Drop-out", "Felt unwell")
    paid["P2-001"] = two.pay("P2-001", "Early Leaver")
    two.scripted("P2-002")
    two.scripted("P2-003", answer=WITHDRAWN)
    withdrawn_pay = two.pay("P2-003", WITHDRAWN)
    merge_in(one, two, stick)
    one.sees("3 added")
    withdraw(two, "P2-003")
    two.scripted("P2-004")
    paid["P2-004"] = two.pay("P2-004", "Last One")
    merge_in(one, two, stick)
    one.sees("1 added, 0 brought up to date, 2 unchanged, 1 erased")
    if one.page.locator("#leftovers").count():
        one.submit("Finish erasing")
    pay_wrongly(one, "P2-002")
    paid["P2-002"] = one.pay("P2-002", "Paid Next Door")
    paid["P1-004"] = leave_early(one, display, "P1-004")
    damage_and_restore(one, stick)
    with running_console(one.db) as console:
        check_the_books(Desk(one.page, console, one.db), paid, withdrawn_pay)
    assert not files_holding(tmp_path, WITHDRAWN)


def check_the_books(one, paid, withdrawn_pay):
    assert one.page.get_by_label("Code").get_attribute("placeholder") == "P1-005"
    one.visit("/balance")
    one.sees("Level: 2 in each order")
    one.visit("/payments")
    total = sum(paid.values()) + withdrawn_pay
    one.sees(f"{total} EUR", "#ledger tfoot")
    assert not one.page.locator("#unpaid").count()
    *entries, _, last = openpyxl.load_workbook(one.download("link", "accounts sheet")).active.iter_rows(2)
    assert sum(Decimal(str(row[3].value)) for row in entries) == Decimal(str(last[3].value)) == total
    assert ("=SUM(A1) <script>", "s") in [(row[2].value, row[2].data_type) for row in entries]

    export = zipfile.ZipFile(one.make("Make the export", "zip"))
    people = list(csv.DictReader(io.StringIO(export.read("participants.csv").decode("utf-8-sig"))))
    assert {row["participant"]: Decimal(row["payment"] or 0) for row in people} == paid | {"P1-001": 0}
    assert [(row["participant"], row["trials"]) for row in people if row["status"] == "excluded"] == [
        ("P1-004", "2")
    ]
    assert not any(b"Leaver" in export.read(name) for name in export.namelist())
    report = zipfile.ZipFile(one.make("Make the report", "with-figures.zip")).namelist()
    assert {name.rpartition(".")[2] for name in report} >= {"html", "svg", "png"}

    with open_store(one.db) as store:
        everyone = list_sessions(store)
        orders = Counter(
            s.cell.levels["platformer"]["game_order"]
            for s in everyone
            if (s.kind, s.status) == ("participant", "finished")
        )
        assert orders == {("OG", "NG"): 2, ("NG", "OG"): 2}
        assert [first_mismatch(store, session) for session in everyone] == [None] * 8
        points = read_record(store, find_session(store, "P1-002")).points
    assert paid["P1-002"] == Decimal("2.50") + points * Decimal("0.05")
