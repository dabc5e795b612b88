"""Simulated groups through verification, the exports, merging and erasure."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from analysis.export.formats import export_study
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import Study
from analysis.verification import verify_store
from app.cli.main import main
from experiment_protocols.errors import PlaylabError
from participants_db.enrolment.enrol import dismiss
from participants_db.erasure import erase
from participants_db.merging.merge import merge
from participants_db.sessions import find_session, list_sessions
from participants_db.store import open_store
from tests.support.protocols import among_people, design_with
from tests.support.room import both_sides

GAMES = [[9, 7, 3, 1, 40, 60, 20, -10], [50, 32, 25, 12]]
DESIGN = design_with(
    None,
    **among_people(any_game=True, games=GAMES, supergames=4, continuation=0.5, deadline_s=3),
    factors={"labels": {"neutral": {}, "named": {"dilemma": {"moves": ["Share", "Keep"]}}}},
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with open_store(tmp_path_factory.mktemp("groups") / "lab.db", create=True) as store:
        simulate_cohort(store, SimulationPlan(DESIGN, 9, seed=3, gaze_hz=60, seats=4))
    return store.path


@pytest.fixture
def store(original, tmp_path):
    with open_store(shutil.copyfile(original, tmp_path / "lab.db"), write=True) as store:
        yield store


def rounds_of(store):
    return Study(store, "simulated")["dilemma_trials"]


def test_both_sides_of_every_round_agree_and_a_group_shares_its_condition(store):
    rounds = rounds_of(store)
    paired = both_sides(rounds)
    assert len(paired) == (rounds["substitute"] == 0).sum() and rounds["timed_out"].any()
    assert (paired["partner_"] == paired["participant"]).all() and (paired["group"] == paired["group_"]).all()
    assert paired["opponent_choice"].equals(paired["choice_"])
    assert paired["opponent_points"].equals(paired["points_"])
    assert paired["payoff_t_other"].equals(paired["payoff_t_"])
    groups = rounds.groupby("group").agg({"participant": "nunique", "labels": set, "substitute": "any"})
    assert groups["participant"].tolist() == [4, 5] and groups["substitute"].tolist() == [False, True]
    assert sorted(map(sorted, groups["labels"])) == [["named"], ["neutral"]]
    assert verify_store(store) == 9


def test_the_same_seed_gives_the_same_groups(store, tmp_path):
    with open_store(tmp_path / "again.db", create=True) as again:
        simulate_cohort(again, SimulationPlan(DESIGN, 9, seed=3, gaze_hz=60, seats=4))
        pd.testing.assert_frame_equal(rounds_of(again), rounds_of(store))


def test_a_group_of_which_nobody_counts_hands_its_condition_to_the_next(store):
    first = list_sessions(store)[:4]
    for session in first:
        dismiss(store, session, "excluded", "A fire alarm")
    [new, _] = simulate_cohort(store, SimulationPlan(DESIGN, 2, seed=3))
    assert (new.group.slot, new.protocol.condition) == (0, first[0].protocol.condition)


def test_fixations_of_a_pair_are_moved_to_one_clock(store):
    with closing(sqlite3.connect(store.path)) as connection, connection:
        connection.execute("UPDATE exchanges SET clock_offset_ms = 1000 * session_id + round")
    tables = Study(store, "simulated").tables("pair_fixations", "fixations")
    own, shared = (tables[name].query("participant == 'SIM002'") for name in ("fixations", "pair_fixations"))
    own, choosing = own.dropna(subset="trial"), shared.query("choosing == 1")
    assert choosing["onset_ms"].to_numpy() == pytest.approx(
        (own["onset_ms"] + 1999 + own["trial"]).to_numpy()
    )
    assert choosing["aoi"].tolist() == own["aoi"].tolist() and len(shared) > len(choosing) > 10


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("UPDATE exchanges SET move = NULL WHERE session_id = 1", "stored differently for the partner"),
        ("UPDATE exchanges SET move = NULL, other_move = NULL", "not those that the host settled"),
        ("DELETE FROM exchanges WHERE round = 1", "not among the rounds"),
        (
            "UPDATE exchanges SET partner = (SELECT uid FROM sessions WHERE id = 2) WHERE session_id = 1",
            "stored differently for the partner",
        ),
    ],
)
def test_verify_checks_the_sides_against_each_other(store, change, named):
    with closing(sqlite3.connect(store.path)) as connection, connection:
        connection.execute(change)
    with pytest.raises(PlaylabError, match=named):
        verify_store(store)


def test_an_erasure_unlinks_the_partners_and_no_merge_links_them_again(store, original, tmp_path):
    before, gone = rounds_of(store), find_session(store, "SIM002")
    erase(store, gone)
    expected = before.query("participant != 'SIM002'").reset_index(drop=True)
    expected["partner"] = expected["partner"].where(expected["partner"] != "SIM002")
    with open_store(original) as source, open_store(tmp_path / "all.db", create=True) as gathered:
        for target, other in ((store, source), (gathered, store), (gathered, source)):
            merge(target, other)
            pd.testing.assert_frame_equal(rounds_of(target), expected)
            assert verify_store(target) == 8
            with closing(sqlite3.connect(target.path)) as connection:
                assert not connection.execute(
                    "SELECT * FROM exchanges WHERE partner = ?", [gone.uid]
                ).fetchall()


def test_the_archive_recodes_partners_and_groups(store, tmp_path):
    dismiss(store, find_session(store, "SIM001"), "excluded", "Asleep")
    export_study(Study(store, "simulated"), tmp_path / "out", "archive")
    rounds = pd.read_csv(tmp_path / "out" / "dilemma_trials.csv")
    assert set(rounds["group"]) == {"group001", "group002"}
    assert len(both_sides(rounds)) == rounds["partner"].count() > 0
    written = "".join(file.read_text("utf-8") for file in (tmp_path / "out").iterdir())
    assert "SIM0" not in written and find_session(store, "SIM002").group.name not in written


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("run --protocol supergames --pilot", "playlab host"),
        ("simulate --protocol supergames --participants 6 --seats 3", "odd number"),
        ("simulate --protocol quick --participants 6 --seats 2", "Leave out --seats"),
    ],
)
def test_commands_say_what_to_do_instead(capsys, words, named):
    assert main(words.split()) == 1
    assert named in capsys.readouterr().err
