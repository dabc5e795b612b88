"""A group of twelve, run from the console in Chromium through every kind of fault."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import ROUND_HALF_UP, Decimal

from playwright.sync_api import expect

from analysis.study import Study
from participants_db.payments import ledger
from participants_db.store import open_store
from tests.support.console import browser_page, running_console
from tests.support.display import x_display
from tests.support.lab_session import LabSession
from tests.support.network import HOST, lab_network
from tests.support.protocols import protocol_file
from tests.support.room import both_sides, check_stores, trial_room

PATIENTLY = {"timeout": 90_000}
SETTINGS = "--monitor", 17, "--distance", 60, "--tracker", "mouse"
SHORTER = {
    "questionnaire": [],
    "dilemma": {"supergames": 5, "feedback_s": 0.2, "comprehension": []},
    "texts": {"consent": "May we?", "dilemma_instructions": "Click 1 or 2.", "debrief": "Thank you."},
}


def play(windows, trials=None):
    """Both people go on until they have played so many rounds, or to the end."""

    def far_enough(record):
        return record.session.progress == "finished" or bool(trials and len(record.trials) >= trials)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda window: window.take_part(until=far_enough), windows))


def test_twelve_play_supergames_through_kills_a_cut_cable_and_a_leaver(tmp_path):
    protocol = protocol_file(tmp_path, "supergames", name="twelve", **SHORTER)
    with ExitStack() as stack:
        displays = [stack.enter_context(x_display((1280, 1024))) for _ in range(2)]
        network = stack.enter_context(lab_network())
        room = stack.enter_context(trial_room(tmp_path, network))
        stack.enter_context(network.inside("host"))
        console, page = stack.enter_context(running_console(room.db)), stack.enter_context(browser_page())

        def press(name, within=page):
            within.get_by_role("button", name=name, exact=True).click()

        console.ask("/protocols", path=protocol)
        page.goto(console.address)
        page.get_by_role("link", name="Room").click()
        page.get_by_label("Who can join").select_option(HOST)
        press("Open the room")
        room.link = page.locator("#link").inner_text().split()[-1]
        windows = []
        for number, display in enumerate(displays, 1):
            (folder := tmp_path / f"window{number}").mkdir()
            with network.inside(20 + number):
                window = LabSession(display, folder / "lab.db", f"W{number}").start(
                    "join", room.link, *SETTINGS
                )
            windows.append(stack.enter_context(window))
            expect(page.locator(".seat")).to_have_count(number, **PATIENTLY)
        bots = room.add_bots(10, "tests.support.scripted_person")
        expect(page.locator(".seat")).to_have_count(12, **PATIENTLY)
        press("Enrol…")
        for number in (1, 2):
            page.get_by_label(f"Code at seat {number}", exact=True).fill(f"W{number}")
        press("Enrol", page.locator("#enrol-all"))
        press("Start all")
        play(windows, 1)

        bots[0].kill()
        leaver = page.locator("#seat-" + re.search(r"seat (\d+)", bots[0].output)[1])
        expect(leaver).to_contain_text("The station is not connected", **PATIENTLY)
        gone = leaver.locator(".code").inner_text()
        press("Go on without…", leaver)
        press("Let a program take the seat", leaver)
        expect(leaver).to_contain_text("Dropped out", **PATIENTLY)
        play(windows, 2)

        windows[0].kill()
        with network.inside(21):
            windows[0].start("join")
        play(windows, 3)

        [host] = console.commands("host")
        host.kill()
        press("Start the host again")
        play(windows, 4)

        network.cut(22)
        expect(page.locator("#seat-2")).to_contain_text("The station is not connected", **PATIENTLY)
        network.plug_in(22)
        bots[0].start()  # hands in whatever the host lacks
        play(windows)

        expect(page.locator(".seat .badge.finished")).to_have_count(11, **PATIENTLY)
        for bot in bots:
            bot.ended()
        page.reload()
        press("Pay all…")
        press("Record the payments")
        expect(page.locator(".receipt")).to_have_count(12, **PATIENTLY)
        page.get_by_role("link", name="Back to the room").click()
        press("Close…")
        press("Close the room")
        expect(page.get_by_role("heading", name="Open a room")).to_be_visible(**PATIENTLY)

    rounds = check_stores(room.db, [each.db for each in (*windows, *bots)])
    stayers = rounds[rounds["participant"] != gone]
    assert stayers.groupby("participant").size().nunique() == 1 and stayers["participant"].nunique() == 11
    assert stayers["substitute"].any() and stayers.query("substitute == 1")["partner"].isna().all()
    assert len(both_sides(rounds)) >= rounds["substitute"].eq(0).sum() - 1  # the leaver's last may be unseen
    with open_store(room.db) as store:
        paid = {entry.code: entry.amount for entry in ledger(store)}
        assert set(Study(store)["samples"]["participant"]) == {"W1", "W2"}
    earned = rounds.groupby("participant")["points"].sum().reindex(paid, fill_value=0)
    cents = Decimal("0.01"), ROUND_HALF_UP
    assert paid == {
        code: (5 + int(points) * Decimal("0.006")).quantize(*cents) for code, points in earned.items()
    }
    assert len(paid) == 12 and 0 < rounds.query("participant == 'W1'")["clock_error_ms"].median() < 50
