import sqlite3
from contextlib import closing
from shutil import copyfile

import pandas as pd
import pytest

from analysis.export.formats import export_study
from analysis.study import Study, open_study
from experiment_protocols.protocol.fingerprints import fingerprint
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.platformer.replay import POSITION_GRID
from participants_db.store import open_store
from tests.support.awkward_store import (
    OCCUPATIONS,
    awkward_study,
    expected_tables,
    play_dilemma,
    play_game,
    recording,
    shared_store,
)
from tests.support.protocols import protocol_with


def rows(table, code, *columns):
    found = expected_tables()[table].query("participant == @code")
    return as_lists(found[list(columns)])


def as_lists(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "s.db", create=True) as store:
        yield store


def test_trials_are_what_was_clicked():
    found = rows("dilemma_trials", "007", "trial", "label", "choice", "rt_ms", "shown_again")
    assert found == [
        [1, 1, "C", 2000, 0],
        [2, 2, "D", 2000, 1],
        [3, 1, "C", 2000, 0],
        [4, 1, "C", 2000, 0],
        [5, 2, "D", 2000, 0],
    ]
    assert sorted(rows("dilemma_trials", "007", "ci")) == [[0.1], [0.3], [0.5], [0.7], [0.9]]


def test_a_known_scan_path_gives_its_counts_and_transitions():
    looks = [row for row in rows("aoi_looks", "007", "trial", "aoi", "fixations") if row[2]]
    assert looks == [
        *([1, "Ts", 2], [1, "Rs", 1], [1, "feedback", 1], [1, "move_1", 1]),
        *([2, "Rs", 1], [2, "Ps", 1], [2, "Rc", 1], [2, "move_2", 1]),
        [5, "Ss", 1],
    ]
    moves = {tuple(row) for row in rows("transitions", "007", "trial", "from_aoi", "to_aoi", "transitions")}
    assert moves == {
        *((1, "feedback", "Ts", 1), (1, "Ts", "Rs", 1), (1, "Rs", "Ts", 1), (1, "Ts", "move_1", 1)),
        *((2, "Rs", "Rc", 1), (2, "Ps", "move_2", 1)),
    }
    first_two = rows("trial_gaze", "007", "first_look", "last_look", "first_payoff", "last_payoff")[:2]
    assert first_two == [["feedback", "move_1", "Ts", "Ts"], ["Rs", "move_2", "Rs", "Ps"]]


def test_a_trial_without_gaze_is_missing_and_never_zero():
    assert rows("trial_gaze", "007", "valid_share", "fixations") == [
        [1, 5],
        [1, 4],
        [0, None],
        [0, None],
        [1, 1],
    ]
    by_trial = rows("aoi_looks", "007", "trial", "fixations", "dwell_ms")
    assert {tuple(row[1:]) for row in by_trial if row[0] in (3, 4)} == {(None, None)}
    assert rows("aoi_looks", "TRUE", "fixations", "dwell_ms", "source") == [[None, None, "none"]] * 5 * 13
    assert rows("wide", "007", "fixations_Ts", "fixations_Sc") == [[2 / 3, 0]]
    assert rows("wide", "TRUE", "fixations_Ts") == [[None]]


def test_each_session_has_one_marked_source():
    looks = expected_tables()["aoi_looks"]
    sources = looks.groupby("participant")["source"].agg(set)
    assert list(sources[["007", "1e5", "NA", "MODEL1"]]) == [{"asl"}, {"mouse"}, {"hover"}, {"model"}]
    assert not looks.duplicated(["participant", "trial", "aoi"]).any()
    assert [row for row in rows("aoi_looks", "NA", "aoi", "dwell_ms") if row[1]] == [["Tc", 300], ["Sc", 100]]
    assert rows("fixations", "NA", "source")[0] == ["asl"]


def test_a_model_has_looks_but_no_times():
    looks = [row for row in rows("aoi_looks", "MODEL1", "aoi", "fixations", "dwell_ms") if row[1]]
    assert looks == [["Ts", 2, None], ["Rs", 1, None], ["Ps", 1, None]]
    assert rows("transitions", "MODEL1", "from_aoi", "to_aoi") == [["Ts", "Rs"]]
    assert rows("dilemma_trials", "MODEL1", "rt_ms", "onset_ms", "choice_ms") == [[None] * 3] * 5


@pytest.mark.parametrize("code", ["007", "SIM001"])
def test_recounting_the_fixations_gives_the_aoi_looks(code):
    tables = {name: table[table["participant"] == code] for name, table in expected_tables().items()}
    recounted = tables["fixations"].groupby(["trial", "aoi"]).size()
    counted = tables["aoi_looks"].query("fixations > 0").set_index(["trial", "aoi"])["fixations"]
    assert len(counted) > 8
    assert recounted.to_dict() == counted.to_dict()


def test_samples_belong_to_a_trial_from_its_onset_to_its_choice():
    samples = {time: rest for time, *rest in rows("samples", "007", "time_ms", "trial", "x_px")}
    assert [samples[time][0] for time in (3000, 4990, 5000, 5990, 6000)] == [1, 1, None, None, 2]
    assert samples[9000] == [3, None]
    assert 12_000 not in samples


def test_games_unfinished_and_interrupted():
    columns = (
        "position",
        "time_s",
        "success",
        "deaths",
        "interrupted",
        "played_s",
        "key_presses",
        "verified",
    )
    assert rows("platformer_games", "007", *columns) == [
        [1, 45, 0, 0, 1, 45, 1, 1],
        [2, 45, 0, 0, 0, 45, 1, 1],
    ]
    assert rows("platformer_games", "P1", *columns)[1] == [2, None, None, 0, 1, 2, 1, 1]
    [[_, unfinished]] = zip(*rows("platformer_games", "P1", "game"), strict=True)
    assert rows("wide", "P1", f"position_{unfinished}", f"deaths_{unfinished}") == [[2, None]]
    assert rows("keystrokes", "007", "game", "time_ms", "tick", "key", "action")[1:3] == [
        ["OG", 102.75, 6, "SPACE", "up"],
        ["NG", 100.25, 6, "SPACE", "down"],
    ]


def test_measures_come_from_the_replay_and_not_from_stored_totals(tmp_path):
    path = copyfile(shared_store(), tmp_path / "changed.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE games SET deaths = 9, outcome = 'won'")
    with open_study(path) as study:
        assert as_lists(study["platformer_games"][["deaths", "success", "verified"]][:1]) == [[0, 0, 0]]


def test_quality_tables():
    assert rows("comprehension", "007", "attempt", "answer", "correct") == [[1, "40", 0], [2, "12", 1]]
    assert rows("calibrations", "007", "accuracy_deg", "passed", "decision") == [
        [None, 0, "repeat"],
        [0.4, 1, "accept"],
    ]
    assert rows("drift_checks", "007", "trial", "error_deg", "passed") == [[2, None, 0]]
    assert rows("timing", "007", "figure", "value") == [["frames", 900], ["worst_frame_ms", 17.5]]
    assert ["paused", '{"cause": "focus"}'] in rows("events", "007", "event", "details")


def test_dismissed_sessions_keep_their_status_and_reason():
    assert rows("participants", "P1", "status", "exclusion_reason") == [["excluded", "-fell asleep"]]
    assert rows("participants", "ABSENT", "status", "points", "payment") == [["no_show", 0, None]]


def earn(recorder, points):
    recorder.block = "dilemma"
    recorder.trial(0, 1, Match(recorder.record.session.blocks[0]).play(1)._asdict(), paid_points=points)


def test_money_is_written_with_its_cents(store, tmp_path):
    for points in (4000, 4011):
        with recording(store, f"P{points}", protocol_with()) as recorder:
            earn(recorder, points)
    export_study(Study(store), tmp_path / "out")
    written = pd.read_csv(tmp_path / "out" / "participants.csv", dtype=str)
    assert list(written["payment"]) == ["20.00", "20.06"]


def test_payment_is_exact(store):
    with recording(store, "A", protocol_with()) as recorder:
        earn(recorder, 4011)
    with recording(store, "B", protocol_with(payment={"decimals": 0, "round_to": 10, "show_up_fee": 500})):
        pass
    assert list(Study(store)["participants"]["payment"]) == [20.06, 500]


def test_a_running_session_is_read_as_far_as_it_has_come(store):
    with recording(store, "A", protocol_with()) as recorder:
        play_dilemma(recorder, [1, 2])
        play_game(recorder, 1, 60)
        recorder.saved().wait()
        tables = Study(store).tables()
    assert as_lists(tables["participants"][["status", "trials"]]) == [["running", 2]]
    assert as_lists(tables["platformer_games"][["time_s", "interrupted"]]) == [[None, 0]]


def test_wide_leaves_out_training(store):
    games = [[50, 40, 20, 10]] * 3 + [[50, 45, 15, 10]]
    with recording(
        store, "A", protocol_with(dilemma={"games": games, "order": "listed", "training_games": 1})
    ) as recorder:
        play_dilemma(recorder, [1, 1, 2, 2])
    assert as_lists(Study(store)["wide"][["cooperation_ci50", "cooperation_ci75"]]) == [[0.5, 0]]


def test_every_item_and_version_of_any_session_exports(store):
    def protocol(item, version):
        platformer = {"play": [version], "versions": {version: {}}}
        return protocol_with(questionnaire=[{"id": "source", "text": version} | item], platformer=platformer)

    asked = {"A": ({"kind": "scale", "least": 1, "most": 7}, "7"), "B": ({"kind": "text"}, "007")}
    for code, (item, answer) in asked.items():
        with recording(store, code, protocol(item, f"Mine{code}")) as recorder:
            recorder.block = "questionnaire"
            recorder.answers(0, {"source": answer})
            play_game(recorder, 1, 10_000)
    study = Study(store)
    assert as_lists(study["wide"][["q_source", "time_s_MineA", "time_s_MineB"]]) == [
        ["7", 45, None],
        ["007", None, 45],
    ]
    assert list(study.codebook.query("column == 'q_source'")["meaning"]) == ["MineA (1 to 7) | MineB"]
    assert (
        dict(as_lists(expected_tables()["questionnaire"][["participant", "occupation"]][:8])) == OCCUPATIONS
    )


@pytest.mark.parametrize(
    ("change", "differs"),
    [
        ({"name": "renamed", "texts": {"next": "On"}, "dilemma": {"comprehension": []}}, []),
        ({"dilemma": {"feedback_s": 2}}, ["dilemma"]),
        ({"payment": {"per_point": 0.01}}, ["dilemma"]),
        ({"payment": {"per_point": 0.0050}}, []),
        ({"platformer": {"time_limit_s": 30}}, ["platformer"]),
        ({"platformer": {"versions": {"OG": {"ladders_as_wall": True}, "NG": {}}}}, ["platformer"]),
        ({"questionnaire": [{"id": "age", "kind": "text", "text": "Age?"}]}, ["questionnaire"]),
    ],
)
def test_fingerprints_follow_settings_and_not_wording(change, differs):
    one, other = protocol_with(), protocol_with(**change)
    parts = ("dilemma", "platformer", "questionnaire")
    assert [part for part in parts if fingerprint(one, part) != fingerprint(other, part)] == differs


def test_the_codebook_describes_every_column():
    with awkward_study() as study:
        codebook = study.codebook
    described = codebook.groupby("table", sort=False)["column"].agg(list).to_dict()
    assert described == {name: list(table) for name, table in expected_tables().items()}
    assert codebook["meaning"].notna().all()
    assert codebook[codebook["column"].str.contains("_(?:ms|px|cm|deg)$")]["unit"].notna().all()
    assert (
        f"{POSITION_GRID} x {POSITION_GRID}" in codebook.query("column == 'unique_states'")["meaning"].item()
    )
