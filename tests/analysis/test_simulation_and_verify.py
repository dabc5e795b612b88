import shutil
import sqlite3
from contextlib import closing

import pytest

from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from app.cli.main import main
from experiment_protocols.protocol.loading import load_protocol
from participants_db.records import read_gaze, read_record
from participants_db.store import open_store


def simulated(path, people, seed, gaze_hz=None, protocol="full"):
    with open_store(path, create=True) as store:
        sessions = simulate_cohort(store, SimulationPlan(load_protocol(protocol), people, seed, gaze_hz))
        return [read_record(store, session) for session in sessions]


def evidence(record):
    return record.trials, record.games, record.answers


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    path = tmp_path_factory.mktemp("cohort") / "lab.db"
    return path, simulated(path, 24, seed=5, gaze_hz=60)


def test_scripted_people_differ_err_die_time_out_and_improve(cohort):
    _, records = cohort
    games = [game for record in records for game in record.games]
    assert len({record.points for record in records}) > 20
    assert any(not event.data["correct"] for record in records for event in record.named("comprehension"))
    assert any(game.log.deaths for game in games)
    assert 0.02 < sum(game.log.outcome == "timeout" for game in games) / len(games) < 0.35
    first, last = (sum(game.log.ticks for game in games if game.position == position) for position in (1, 6))
    assert last < 0.9 * first


def test_a_seed_gives_the_same_people_with_or_without_gaze(cohort, tmp_path):
    _, records = cohort
    assert list(map(evidence, simulated(tmp_path / "a.db", 2, seed=5))) == list(map(evidence, records[:2]))
    assert evidence(simulated(tmp_path / "a.db", 1, seed=5)[0]) == evidence(records[2])
    assert evidence(simulated(tmp_path / "b.db", 1, seed=6)[0]) != evidence(records[0])


def test_simulated_gaze_is_called_so(cohort):
    path, records = cohort
    with open_store(path) as store:
        assert read_gaze(store, records[0].session).source == "simulated"


def test_an_untouched_cohort_verifies(cohort, capsys):
    assert main(["verify", "--db", str(cohort[0])]) == 0
    assert "24" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            "UPDATE trials SET data = json_set(data, '$.points', (data ->> "
            "'points') + 1) WHERE {} AND trial = 37",
            "trial 37: points is stored as",
        ),
        (
            "UPDATE trials SET data = json_set(data, '$.label', 3 - (data ->> "
            "'label')) WHERE {} AND trial = 60",
            "trial 60: choice",
        ),
        (
            "UPDATE trials SET data = json_set(data, '$.label', 7) WHERE {} AND trial = 60",
            "trial 60 is not a round",
        ),
        (
            "UPDATE trials SET data = json_set(data, '$.click_x', 0) WHERE {} AND trial = 2",
            "trial 2: the click",
        ),
        ("UPDATE trials SET onset_ms = onset_ms + 1 WHERE {} AND trial = 2", "trial 2: its onset"),
        ("UPDATE trials SET end_ms = 0 WHERE {} AND trial = 2", "trial 2: its onset and response"),
        ("DELETE FROM trials WHERE {} AND trial = 50", "trial 50 is missing"),
        ("DELETE FROM trials WHERE {} AND trial = 100", "trial 100 is missing"),
        ("UPDATE aois SET top = top + 1 WHERE {} AND aoi = 'Ts'", "AOIs"),
        ("DELETE FROM key_events WHERE {} AND position = 3 AND number = 4", "game 3 ("),
        ("UPDATE key_events SET tick = tick + 9 WHERE {} AND position = 1 AND number = 0", "game 1 ("),
        ("UPDATE games SET deaths = deaths + 1 WHERE {} AND position = 2", "game 2 ("),
        ("UPDATE games SET game = 'TG' WHERE {} AND position = 2", "game 2 is stored as TG"),
        ("DELETE FROM games WHERE {} AND position = 6", "only 5 of 6 games"),
        (
            "INSERT INTO gaze_chunks SELECT NULL, 2, source, end_ms, samples, "
            "fields FROM gaze_chunks WHERE {}",
            "gaze",
        ),
        ("UPDATE sessions SET seed = 1 WHERE id = 2", "trial 1:"),
        ("UPDATE trials SET paid_points = 900 WHERE {} AND trial = 3", "trial 3: paid_points"),
        ("UPDATE games SET paid_points = 900 WHERE {} AND position = 2", "game 2 ("),
    ],
)
def test_tampering_is_found_and_named(cohort, tmp_path, capsys, change, words):
    copy = shutil.copy(cohort[0], tmp_path)
    with closing(sqlite3.connect(copy)) as connection, connection:
        assert connection.execute(change.format("session_id = 2")).rowcount
    assert main(["verify", "--db", copy]) == 1
    complaint = capsys.readouterr().err
    assert "SIM002 does not replay" in complaint
    assert words in complaint
