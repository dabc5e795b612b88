"""`playlab host` and `playlab join --bot` as real processes."""

import sqlite3
from contextlib import closing

from app.cli.main import main
from app.room import managing
from participants_db.erasure import erase
from participants_db.sessions import list_sessions
from participants_db.store import open_store
from tests.support.display import wait_for
from tests.support.network import lab_network
from tests.support.protocols import among_people, protocol_file
from tests.support.room import both_sides, check_stores, most_trials, trial_room

QUICK = {"feedback_s": 0.2}


def only_session(db):
    with open_store(db) as store:
        return list_sessions(store)[-1]


def test_strangers_play_an_asymmetric_game_through_kills_and_a_cut_cable(tmp_path, capsys):
    game = {"any_game": True, "games": [[9, 7, 3, 1, 40, 60, 20, -10]], "flip_rows": "round", **QUICK}
    changes = among_people("perfect-stranger", supergames=2, supergame_rounds=40, **game)
    protocol = protocol_file(tmp_path, None, **changes | {"tasks": ["svo", "dilemma"]})
    with lab_network() as network, trial_room(tmp_path, network) as room:
        bots = room.open(protocol, 4, "--pilot").add_bots(4)
        room.await_trials(10, bots[0].db)
        bots[0].restart()
        room.await_trials(20, bots[0].db)
        room.host.kill()
        assert main(["host", "--protocol", "quick", "--seats", "4", "--db", str(room.db)]) == 1
        assert "unfinished pilot of 4" in capsys.readouterr().err
        room.host.start()
        room.host.printed(room.link)
        room.await_trials(most_trials(bots[1].db) + 3, bots[1].db)
        network.cut(1)
        bots[1].restart()
        network.plug_in(1)
        rounds = room.finish()
    assert len(both_sides(rounds)) == len(rounds) == 4 * 80 and not rounds["substitute"].any()
    assert rounds.groupby("participant")["partner"].nunique().tolist() == [2] * 4
    assert sorted(rounds.groupby("participant")["payoff_t"].first()) == [9, 9, 40, 40]
    own, others = only_session(bots[0].db), [only_session(bot.db) for bot in bots[1:]]
    stored = bots[0].db.read_bytes()
    assert own.code.encode() in stored
    assert not any(word.encode() in stored for other in others for word in (other.code, other.uid))


def test_a_program_takes_a_leavers_seat_and_an_erasure_reaches_the_station(tmp_path):
    changes = among_people("fixed", games=[[50, 32, 25, 12]] * 60, **QUICK)
    with trial_room(tmp_path) as room:
        leaver, stayer = room.open(protocol_file(tmp_path, None, **changes), 2, "--pilot").add_bots(2)
        room.await_trials(3, leaver.db)
        leaver.kill()
        gone = only_session(leaver.db)
        with open_store(room.db, write=True) as store:
            managing.release(store, gone.uid, "dropped_out", "Felt ill")
        leaver.start()
        rounds = room.finish().query("participant != @gone.code")
        first = rounds["substitute"].tolist().index(1)
        assert first >= 3 and rounds["substitute"].tolist() == [0] * first + [1] * (60 - first)
        assert rounds["partner"].dropna().tolist() == [gone.code] * first
        assert rounds["opponent_choice"].tolist()[first:] == rounds["choice"].tolist()[first - 1 : -1]
        with closing(sqlite3.connect(stayer.db)) as connection:
            told = "SELECT count(*) FROM events WHERE data LIKE '%dilemma_substitute%'"
            assert connection.execute(told).fetchone() == (1,)

        with open_store(room.db, write=True) as store:
            erase(store, gone)
        link = room.link
        assert room.open("quick", 2, "--pilot").link == link
        leaver.start()
        wait_for(lambda: gone.code.encode() not in leaver.db.read_bytes(), "the erasure")
        assert check_stores(room.db, [stayer.db])["partner"].isna().all()


def test_people_who_play_alone_share_one_counterbalancing_and_need_no_host_to_finish(tmp_path):
    factors = {"labels": {"neutral": {}, "named": {"dilemma": {"moves": ["Share", "Keep"]}}}}
    dilemma = {"games_per_index": 8, "deadline_s": 5, **QUICK}
    protocol = protocol_file(tmp_path, factors=factors, dilemma=dilemma, platformer={"time_limit_s": 2})
    with trial_room(tmp_path) as room:
        bots = room.open(protocol, 2, "--pilot").add_bots(2)
        for bot in bots:
            bot.printed("is being recorded")
        room.host.kill()
        wait_for(lambda: all(only_session(bot.db).status == "finished" for bot in bots), "both to finish")
        assert most_trials(room.db) < 40
        room.host.start()
        rounds = room.finish()
    assert sorted(rounds.groupby("participant")["labels"].first()) == ["named", "neutral"]
    assert len(rounds) == 80 and rounds["group"].isna().all()
    assert main(["resume", "PILOT001", "--db", str(room.db)]) == 1
