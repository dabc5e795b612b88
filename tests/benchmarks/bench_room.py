"""Rounds between people: two real windows beside oTree's live pages, and then forty seats."""

import random
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from participants_db.records import read_record
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.benchmarks import otree_peer
from tests.benchmarks.bench_keys import errors_ms, spread
from tests.support.display import wait_for, x_display
from tests.support.network import lab_network
from tests.support.pointer import Pointer
from tests.support.protocols import among_people, protocol_file
from tests.support.room import Program, both_sides, check_stores, most_trials, trial_room

ROUNDS, SEATS, ROUNDS_OF_MANY = 150, 40, 60
TIMED = "tests.benchmarks.timed_station"


def figures(times_ms):
    return "{:.1f} / {:.1f} / {:.1f} ms".format(*np.percentile(times_ms, [50, 99, 100]))


def record_in(db):
    with open_store(db) as store:
        return read_record(store, list_sessions(store)[0])


def noted(program):
    times = defaultdict(list)
    for what, time_ms in map(str.split, Path(f"{program.db}.times").read_text().splitlines()):
        times[what].append(float(time_ms))
    return times


def click_through(programs, displays):
    """When each click was sent, by window. The two take turns at being the later."""
    pointers, sent_ms = [Pointer(display.name) for display in displays], [[] for _ in displays]
    for program in programs:
        program.printed("is being recorded")
        wait_for(lambda db=program.db: record_in(db).named("trial_onset"), "the first trial")
    buttons = [record_in(program.db).aois["dilemma"][1]["move_1"] for program in programs]
    for number in range(ROUNDS):
        for place in list(range(len(programs)))[:: 1 if number % 2 else -1]:
            pointers[place].move(*buttons[place].centre)
            time.sleep(random.uniform(0.25, 0.3))
            sent_ms[place].append(pointers[place].click())
        time.sleep(0.1)
        for program in programs:
            wait_for(
                lambda db=program.db, n=number: len(record_in(db).named("trial_onset")) > n + 1, "a trial"
            )
    return np.array(sent_ms)


def stamp_errors(program, sent_ms):
    return errors_ms([trial.end_ms for trial in record_in(program.db).trials[:ROUNDS]], sent_ms)


def in_windows(folder, displays):
    """The rows for two windows, and the time until both have the result."""
    settings = {"games": [[50, 32, 25, 12]] * (ROUNDS + 1), "feedback_s": 0.1}
    alone = protocol_file(
        folder, None, name="alone", **among_people(**settings, opponent={"strategy": "grim"})
    )
    words = ["run", "--pilot", "--skip-intro", "--protocol", alone, "--tracker", "mouse"]
    with ExitStack() as stack:
        stack.callback((single := Program(folder / "alone.db", words, env=displays[0].env)).kill)
        alone_errors = stamp_errors(single, click_through([single], displays[:1])[0])
    with trial_room(folder) as room, ExitStack() as stack:
        room.open(
            protocol_file(folder, None, **among_people("fixed", **settings)), 2, "--pilot", "--skip-intro"
        )
        words = ["join", room.link, "--tracker", "mouse"]
        windows = [
            Program(folder / f"{n}.db", words, module=TIMED, env=each.env) for n, each in enumerate(displays)
        ]
        for window in windows:
            stack.callback(window.kill)
        sent_ms = click_through(windows, displays)
        for window in windows:
            window.interrupt()
        rounds = check_stores(room.db, [])
        codes = [record_in(window.db).session.code for window in windows]
    times, later_ms = list(map(noted, windows)), sent_ms.max(axis=0)
    received, saved = (
        np.max([each[what] for each in times], axis=0) - later_ms for what in ("received", "saved")
    )
    own = [rounds[rounds["participant"] == code] for code in codes]
    count = min(map(len, own))
    one, other = (each[:count] for each in own)
    apart_ms = np.subtract(
        *((each["choice_ms"] + each["clock_offset_ms"]).to_numpy() for each in (one, other))
    )
    wrong_ms = np.abs(apart_ms - (sent_ms[0] - sent_ms[1])[:count])
    claimed_ms = one["clock_error_ms"].to_numpy() + other["clock_error_ms"].to_numpy()
    errors = np.concatenate(
        [stamp_errors(window, sent) for window, sent in zip(windows, sent_ms, strict=True)]
    )
    rows = [
        ("Click stamp error, playing a program", spread(alone_errors), ""),
        ("Click stamp error, in a room", spread(errors), "the same"),
        ("Two clicks on the group's clock: error, with that of their stamps", figures(wrong_ms), ""),
        ("The exported bound on the clock's error, for both together", figures(claimed_ms), ""),
    ]
    return received, saved, rows


def with_many_seats(folder):
    changes = among_people(supergames=ROUNDS_OF_MANY // 4, supergame_rounds=4)
    with trial_room(folder) as room:
        bots = room.open(protocol_file(folder, None, **changes), SEATS, "--pilot", "--skip-intro").add_bots(
            SEATS, TIMED
        )
        host, megabytes, cpu_s = psutil.Process(room.host.process.pid), [], []
        for count in (ROUNDS_OF_MANY // 4, ROUNDS_OF_MANY - 4):
            wait_for(lambda n=count: most_trials(bots[0].db) >= n, "the rounds", 900, 2)
            megabytes.append(host.memory_info().rss / 1e6)
            cpu_s.append((sum(host.cpu_times()[:2]), time.monotonic()))
        rounds = both_sides(room.finish())
        times = {record_in(bot.db).session.code: noted(bot) for bot in bots}

    def later(what):
        pairs = rounds[["participant", "partner", "trial"]].itertuples(index=False)
        return np.array([max(times[code][what][trial - 1] for code in codes) for *codes, trial in pairs])

    share = np.divide(*np.subtract(cpu_s[1], cpu_s[0]))
    return [
        (
            f"{SEATS} seats: until both have the result",
            figures(later("received") - later("chosen")),
            "99th under 50",
        ),
        (
            f"{SEATS} seats: until both have saved it too",
            figures(later("saved") - later("chosen")),
            "99th under 50",
        ),
        (
            "The host's memory after a quarter and near the end",
            "{:.0f} and {:.0f} MB".format(*megabytes),
            "flat",
        ),
        ("The host's share of one core", f"{share:.0%}", ""),
    ]


def measure():
    random.seed(0)
    otree_peer.install()
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(3)]
        displays = [stack.enter_context(x_display((1280, 1024))) for _ in range(2)]
        stack.enter_context(stack.enter_context(lab_network()).inside("host"))
        peer = otree_peer.latencies_ms(folders[0], ROUNDS)
        received, saved, rows = in_windows(folders[1], displays)
        many = with_many_seats(folders[2])

    def beside(times_ms):
        ratio = np.median(times_ms) / np.median(peer)
        return f"{figures(times_ms)}; the first took {times_ms[0]:.1f}; {ratio:.2f} of oTree's median"

    return [
        ("oTree, from the later click until both have the result (median / 99th / most)", figures(peer), ""),
        ("Playlab, until both have the result that the host has stored", beside(received), "at most 0.5"),
        ("Playlab, until both have also saved it in their own stores", beside(saved), "at most 0.5"),
        *rows,
        *many,
    ]
