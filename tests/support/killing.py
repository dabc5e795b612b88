"""Kills a real session at random moments while a hand plays it, and finds out what that cost."""

import random
import time
from typing import NamedTuple

from analysis.verification import first_mismatch
from participants_db.records import read_gaze
from participants_db.store import open_store
from tests.support.lab_session import PAST_AN_EARLY_PRESS_S, LabSession
from tests.support.platformer_session import Keyboard
from tests.support.pointer import Pointer

PROTOCOL = """tasks = ["{}"]
[dilemma]
games_per_index = 100
feedback_s = 0.1
[platformer]
time_limit_s = 3600
play = ["OG"]
"""
WHILE_STARTING_EVERY = 5  # such a kill comes at any time from the launch on


class Cost(NamedTuple):
    decisions: int = 0  # that were shown as made, yet are not stored
    keys_ms: float = 0.0
    gaze_ms: float = 0.0


def now_ms():
    return time.perf_counter() * 1000


def kill_repeatedly(display, folder, task, kills, seed):
    """Yields each kill's cost. After each, the store must open and verify, and the session resume."""
    rng, lab = random.Random(seed), LabSession(display, folder / "lab.db", "X")
    (folder / "own.toml").write_text(PROTOCOL.format(task))
    start = ("run", "--pilot", "--skip-intro", "--participant", "X", "--tracker", "mouse")
    play = {"dilemma": click_until_killed, "platformer": type_until_killed}[task]
    for number in range(kills):
        words = ("resume", "X") if lab.record() else (*start, "--protocol", folder / "own.toml")
        with lab.start(*words):
            if number % WHILE_STARTING_EVERY == 0:
                time.sleep(rng.uniform(0.1, 2.5))
                assert lab.process.poll() is None, lab.process.stdout.read()
                cost = Cost()
            else:
                cost = play(lab, random.Random(rng.random()))
        if record := lab.record():
            assert record.session.resumable
            with open_store(lab.db) as store:
                assert first_mismatch(store, record.session) is None
        yield cost


def click_until_killed(lab, rng):
    pointer = Pointer(lab.display.name)
    first = lab.next_event("trial_onset").data["trial"]
    button = lab.aois()[f"move_{rng.choice([1, 2])}"]
    pointer.move(*button.centre)
    time.sleep(PAST_AN_EARLY_PRESS_S)
    first_click_ms, shown, chosen = pointer.click(), 0, False
    end_ms = now_ms() + rng.uniform(0, 1200)
    while now_ms() < end_ms:
        was, chosen = chosen, pointer.sees_chosen(button)
        shown += chosen and not was
        if was and not chosen:
            time.sleep(PAST_AN_EARLY_PRESS_S)
            pointer.click()
        time.sleep(0.002)
    killed_ms = now_ms()
    lab.kill()

    record = lab.record()
    stored = record.trials[first - 1 :]
    if not stored:
        return Cost(shown)
    with open_store(lab.db) as store:
        gaze = read_gaze(store, record.session)
    reached_ms = max(
        gaze.samples["time_ms"][-1] if gaze else 0, record.named("tracker_connected")[-1].time_ms
    )
    return Cost(
        max(0, shown - len(stored)),
        gaze_ms=killed_ms - first_click_ms + stored[0].end_ms - reached_ms,
    )


def type_until_killed(lab, rng):
    def presses():
        return sum(event.action == "down" for event in lab.record().games[0].log.events)

    keyboard = Keyboard(lab.display.name)
    lab.next_event("screen", name="game")
    before, sent_ms = presses(), []
    end_ms = now_ms() + rng.uniform(0, 1200)
    while now_ms() < end_ms:
        sent_ms.append(keyboard.tap(rng.choice(["A", "D", "SPACE"]), rng.uniform(2, 10))[0])
        time.sleep(0.005)
    killed_ms = now_ms()
    lab.kill()
    lost = sent_ms[presses() - before :]
    return Cost(keys_ms=killed_ms - lost[0] if lost else 0)
