"""Phases, last moves and classes of transitions, from rounds whose every event is known."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from analysis.gaze.fixations import DETECTOR
from analysis.study import Study
from analysis.tasks.dilemma.scan_paths import C_ROW, transition_class
from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.tasks.dilemma.layout import arrange
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.dilemma.plan import Orientation
from participants_db.store import open_store
from tests.support.awkward_store import expected_tables, recording
from tests.support.protocols import protocol_with, record_round


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "s.db", create=True) as store:
        yield store


def test_each_sample_and_fixation_has_its_phase(store):
    with recording(store, "A", protocol_with()) as recorder:
        match, recorder.block, event = Match(recorder.record.session.blocks[0]), "dilemma", recorder.event
        event(0, "tracker_connected", eyes="left", pupil_unit="px")
        event(1, "display", refresh_hz=143.9)
        event(2, "tracker_connected", eyes="both", pupil_unit="mm")
        event(500, "fixation", trial=1)
        event(1000, "trial_onset", trial=1)
        event(1500, "paused", cause="focus")
        event(2000, "continued")
        event(2000, "trial_onset", trial=1)
        record_round(recorder, match, 1, 2000, 2500)
        event(3000, "screen", name="item_belief")
        event(3500, "feedback", trial=1)
        event(4000, "paused", cause="pause")
        event(4001, "screen", name="paused")
        event(4500, "continued")
        event(5000, "blank", trial=1)
        event(5500, "trial_onset", trial=2)
        record_round(recorder, match, 2, 5500, 6000)
        event(6000, "screen", name="waiting_for_others")
        samples = blank_samples(700)
        samples["time_ms"] = 10 * np.arange(700)
        samples["x_px"], samples["y_px"] = 100 + 100 * (np.arange(700) // 50), 300
        recorder.gaze(samples, "asl")
        recorder.block = "questionnaire"
        event(6500, "screen", name="item_age")
    phases = [
        "",
        "cross",
        "interrupted",
        "",
        "decision",
        "response",
        "question",
        "feedback",
        "",
        "feedback",
        "blank",
    ]
    expected = [(phase, int(bool(phase))) for phase in phases] + [("decision", 2), ("waiting", 2), ("", 0)]
    tables = Study(store).tables("samples", "fixations", "participants")
    for name, times in (("samples", 50), ("fixations", 1)):
        found = zip(tables[name].phase.fillna(""), tables[name].phase_trial.fillna(0), strict=True)
        assert list(found) == [each for each in expected for _ in range(times)]
    assert list(tables["samples"].iloc[0][["recorded_eyes", "pupil_unit"]]) == ["both", "mm"]
    assert set(tables["fixations"].detector) == {DETECTOR}
    assert list(tables["participants"].refresh_hz) == [143.9]


@pytest.mark.parametrize(
    ("changes", "own", "other"),
    [
        ({}, "-CD--C", "-CD--C"),
        ({"on_timeout": "cooperate"}, "-CD-CC", "-CD-CD"),
        ({"feedback": False}, "-CD--C", "------"),
    ],
)
def test_last_moves_stay_within_a_supergame_and_are_only_what_was_seen(store, changes, own, other):
    opponent = {"strategy": "sequence", "sequence": "CDD"}
    dilemma = {"supergames": 2, "supergame_rounds": 3, "deadline_s": 5, "opponent": opponent} | changes
    with recording(store, "A", protocol_with(dilemma=dilemma)) as recorder:
        match, recorder.block = Match(recorder.record.session.blocks[0]), "dilemma"
        for onset, label in enumerate([1, 2, 2, None, 1, 2]):
            record_round(recorder, match, label, 1000 * onset, 1000 * onset + 500)
    trials = Study(store)["dilemma_trials"]
    found = ["".join(trials[name].map({1: "C", 0: "D"}).fillna("-")) for name in ("own_last", "other_last")]
    assert found == [own, other]


@pytest.mark.parametrize("orientation", [Orientation(), Orientation(2, 1, True), Orientation(1, 2)])
def test_classes_of_transitions_follow_the_table_on_the_screen(orientation):
    pairs = arrange(40, 60, (0, 0), orientation, False).pairs
    places = {
        aoi: (*cell, whose)
        for cell, aois in pairs.items()
        for aoi, whose in zip(aois, ("own", "other"), strict=True)
    }
    found = Counter()
    for start, end in combinations(places, 2):
        same_row, same_column, same_player = (a == b for a, b in zip(places[start], places[end], strict=True))
        expected = "within_cell" if same_row and same_column else "rest"
        if same_player and same_row != same_column:
            expected = f"{places[start][2]}_{'row' if same_row else 'column'}"
        assert transition_class(start, end) == transition_class(end, start) == expected
        found[expected] += 1
    assert sorted(found.values()) == [2, 2, 2, 2, 4, 16]
    assert set(C_ROW) == {aoi for aoi, (row, *_) in places.items() if row == orientation.cooperation_row}


def test_a_known_scan_path_gives_its_classes():
    person = expected_tables()["wide"].set_index("participant").loc["007"]
    shares = person[["transitions_own_column", "transitions_within_cell", "transitions_rest"]]
    assert list(shares) == [2 / 3, 1 / 3, 0]
