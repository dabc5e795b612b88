"""Groups of scripted seats in network namespaces, through 200 faults at random moments."""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from app.room import managing
from participants_db.records import read_record
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.display import wait_for
from tests.support.network import lab_network
from tests.support.protocols import among_people, protocol_file
from tests.support.room import most_trials, trial_room

FAULTS, GROUPS, SEATS, ROUNDS = 200, 5, 6, 400
KINDS = {"station killed": 9, "host killed": 5, "cable cut": 5, "host and station killed": 1}


def made_so_far(db):
    """A station's moves and rounds."""
    with open_store(db) as store:
        record = read_record(store, list_sessions(store)[0])
    return record.named("move"), record.trials


def play_through_faults(room, rng, tally):
    """Returns what each station held just after each kill."""
    held, leaves_at = [], rng.randrange(FAULTS // GROUPS)
    stayers = dict(enumerate(room.bots))
    for number in range(FAULTS // GROUPS):
        place, [kind] = rng.choice(list(stayers)), rng.choices(list(KINDS), list(KINDS.values()))
        bot, before = stayers[place], most_trials(stayers[place].db)
        if rng.random() < 0.7:  # the other faults fall into the recovery from the last
            wait_for(lambda db=bot.db, n=before: most_trials(db) > n, "play to go on")
        time.sleep(rng.uniform(0, 0.25))
        assert before < ROUNDS and room.host.running, "the game was too short for its faults"
        if number == leaves_at:
            kind = "leaver"
            with open_store(bot.db) as own, open_store(room.db, write=True) as store:
                managing.release(store, list_sessions(own)[0].uid, "dropped_out", "Left")
            del stayers[place]
        if kind == "cable cut":
            room.network.cut(place)
            time.sleep(rng.choice([0.3, 1, 7]))
            room.network.plug_in(place)
        if "host" in kind:
            room.host.restart()
        if "station" in kind:
            bot.kill()
            held.append((bot.db, made_so_far(bot.db)))
            bot.start()
        tally[kind] += 1
    return held


def measure():
    rng, tally, rounds_checked, wrong = random.Random(1), Counter(), 0, Counter()
    for group in range(GROUPS):
        matching = ("random", "fixed", "perfect-stranger")[group % 3]
        games = {"any_game": True, "games": [[9, 7, 3, 1, 40, 60, 20, -10]]} if group % 2 else {}
        changes = among_people(matching, supergames=2, supergame_rounds=ROUNDS // 2, feedback_s=3, **games)
        if matching == "random":
            changes["dilemma"] |= {"supergames": ROUNDS // 4, "supergame_rounds": 4}
        with (
            tempfile.TemporaryDirectory() as name,
            lab_network() as network,
            trial_room(Path(name), network) as room,
        ):
            room.open(protocol_file(name, None, **changes), SEATS, "--pilot").add_bots(SEATS)
            room.await_trials(1)
            held = play_through_faults(room, rng, tally)
            wait_for(lambda: not room.host.running, "the end of the game", 900, 1)
            rounds = room.finish()
            rounds_checked += len(rounds)
            wrong["lost"] += (
                ROUNDS - rounds.query("status == 'finished'").groupby("participant").size()
            ).sum()
            for db, before in held:
                wrong["changed"] += any(
                    old != new[: len(old)] for old, new in zip(before, made_so_far(db), strict=True)
                )
            for moves, _ in map(made_so_far, (bot.db for bot in room.bots)):
                wrong["doubled"] += len(moves) - len({move.data["trial"] for move in moves})
    return [
        (
            "Faults survived",
            f"{tally.total()}: " + ", ".join(f"{n} × {kind}" for kind, n in tally.items()),
            str(FAULTS),
        ),
        ("Rounds that verified, and were equal at host, station and partner", f"{rounds_checked:,}", "all"),
        ("Moves lost / doubled / changed", "{lost} / {doubled} / {changed}".format_map(wrong), "0 / 0 / 0"),
    ]
