import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.export.formats import export_study
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import Study
from app.cli.main import main
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint
from experiment_protocols.tasks.dilemma.match import Match
from participants_db.enrolment.enrol import dismiss
from participants_db.store import open_store
from tests.support.awkward_store import expected_tables, play_dilemma, record_scan_paths, recording
from tests.support.protocols import protocol_with, record_round


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path / "s.db", create=True) as store:
        yield store


def respond(store, code, protocol, times_ms, wrong=0, shown_again=(), kind="participant"):
    """Cooperates in every odd round. None is a timeout."""
    with recording(store, code, protocol, kind) as recorder:
        match, recorder.block = Match(recorder.record.session.blocks[0]), "dilemma"
        for _ in range(wrong):
            recorder.comprehension(0, 1, "40", False)
        for trial, rt_ms in enumerate(times_ms, 1):
            for _ in range(1 + (trial in shown_again)):
                recorder.event(10_000 * trial, "trial_onset", trial=trial)
            record_round(
                recorder, match, rt_ms and 2 - trial % 2, 10_000 * trial, 10_000 * trial + (rt_ms or 9000)
            )
    return recorder.record.session


def reasons(study, code, table="dilemma_trials"):
    return list(study[table].query("participant == @code").excluded_by.fillna(""))


def test_without_rules_only_the_experimenter_excludes():
    for name, table in expected_tables().items():
        if name != "exclusions":
            assert list(table.excluded) == list(table.status == "excluded"), name
    assert expected_tables()["exclusions"][["participant", "trials"]].to_numpy().tolist() == [["P1", 5]]


def test_rules_change_no_fingerprint():
    one, other = protocol_with(), protocol_with(exclusion={"min_rt_ms": 300})
    assert fingerprint(one, "dilemma") == fingerprint(other, "dilemma")
    assert wording_fingerprint(one) == wording_fingerprint(other)


def test_response_times_spare_limits_training_timeouts_and_rounds_shown_again(store):
    dilemma = {"games_per_index": 2, "training_games": 1, "deadline_s": 9}
    protocol = protocol_with(dilemma=dilemma, exclusion={"min_rt_ms": 300, "max_rt_ms": 4000})
    times = [250, 299, 300, 4000, 4001, None, 250, 1000]
    respond(store, "A", protocol, times, shown_again=[7])
    respond(store, "M", protocol, times, kind="model")
    study = Study(store, "model")
    assert reasons(study, "A") == ["", "min_rt_ms", "", "", "max_rt_ms", "", "", ""]
    assert reasons(study, "A", "trial_gaze") == reasons(study, "A")
    assert reasons(study, "A", "participants") == [""] and not any(reasons(study, "M"))
    assert list(study["wide"].iloc[0][["cooperation", "rt_ms"]]) == [0.5, pytest.approx(5300 / 3)]
    assert list(study["outcomes"].value) == [0.5, 1000]


def test_people_are_excluded_whole_and_each_trial_is_counted_once(store, tmp_path):
    rules = {"min_rt_ms": 300, "max_wrong_answers": 1, "max_excluded_share": 0.2}
    protocol = protocol_with(exclusion=rules)
    respond(store, "KEPT", protocol, [250, 900, 900, 900, 900], wrong=1)
    respond(store, "FAST", protocol, [250, 250, 900, 900, 900])
    respond(store, "LOST", protocol, [250, 900, 900, 900, 900], wrong=2)
    dismiss(store, respond(store, "ILL", protocol, [250] * 5, wrong=2), "excluded", "Ill")
    study = Study(store)
    assert [session.code for session in study.included] == ["KEPT"]
    assert reasons(study, "FAST") == ["min_rt_ms"] * 2 + ["max_excluded_share"] * 3
    assert list(study["wide"].excluded_by.fillna("")) == [
        "",
        "max_excluded_share",
        "max_wrong_answers",
        "experimenter",
    ]
    counted = study["exclusions"].groupby("exclusion_rule").trials.sum()
    assert counted.to_dict() == study["dilemma_trials"].excluded_by.value_counts().to_dict()
    assert export_study(study, tmp_path / "out").splitlines()[-3:] == [
        "  max_wrong_answers = 1: 5 of the trials, and 1 of the sessions",
        "  min_rt_ms = 300: 3 of the trials",
        "  max_excluded_share = 0.2: 3 of the trials, and 1 of the sessions",
    ]


def test_gaze_and_calibration_reach_every_table_of_gaze(store):
    protocol = protocol_with(exclusion={"min_valid_gaze": 0.5, "max_calibration_error_deg": 1})
    with recording(store, "A", protocol) as recorder:
        recorder.block = "dilemma"
        for time_ms, error in ((100, 1.2), (5500, 1.0), (14_500, None)):
            recorder.event(time_ms, "calibration", attempt=1, accuracy_deg=error, passed=False)
        play_dilemma(recorder)
        record_scan_paths(recorder, "asl")
    study, calibration = Study(store), "max_calibration_error_deg"
    assert reasons(study, "A") == [calibration, "", "min_valid_gaze", "min_valid_gaze", calibration]
    for name in ("aoi_looks", "transitions", "fixations", "samples"):
        rows = study[name]
        trial = rows.trial.fillna(rows.get("phase_trial", np.nan))
        assert list(rows.excluded) == list(trial != 2) and 0 < rows.excluded.mean() < 1, name
    assert list(study["wide"].iloc[0][["fixations_Ts", "fixations_Rs"]]) == [0, 1]


def test_rules_judge_any_task_that_they_apply_to(tmp_path):
    for applies_to, svo_excluded in (([], True), (["Dilemma"], False), (["svo"], True)):
        protocol = protocol_with(
            tasks=["svo", "dilemma"], exclusion={"max_rt_ms": 1999, "applies_to": applies_to}
        )
        with open_store(tmp_path / f"{applies_to}.db", create=True) as store:
            simulate_cohort(store, SimulationPlan(protocol, 1, seed=1))
            tables = Study(store, "simulated").tables("svo_trials", "wide")
        assert set(tables["svo_trials"].excluded) == {svo_excluded}
        assert tables["wide"].svo_angle.isna().item() == svo_excluded


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.lists(st.integers(201, 3000), min_size=1, max_size=5), st.integers(201, 1500), st.integers(1, 1500))
def test_a_trial_is_excluded_exactly_when_it_is_outside_the_limits(tmp_path_factory, times, least, span):
    protocol = protocol_with(exclusion={"min_rt_ms": least, "max_rt_ms": least + span})
    with open_store(tmp_path_factory.mktemp("rules") / "s.db", create=True) as store:
        respond(store, "A", protocol, times)
        assert list(Study(store)["dilemma_trials"].excluded) == [
            not least <= t <= least + span for t in times
        ]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"min_rt_ms": 0.3}, "not seconds"),
        ({"max_rt_ms": 10}, "give milliseconds"),
        ({"min_rt_ms": 900, "max_rt_ms": 800}, "more than min_rt_ms"),
        ({"min_valid_gaze": 80}, "min_valid_gaze"),
        ({"max_excluded_share": 0.2}, "add a rule that excludes trials"),
        ({"min_rt": 300}, "did you mean min_rt_ms"),
        ({"min_rt_ms": 300, "applies_to": ["dilema"]}, "did you mean dilemma"),
    ],
)
def test_a_mistaken_rule_is_refused(rules, message):
    with pytest.raises(PlaylabError, match=message):
        protocol_with(exclusion=rules)


def test_an_item_named_excluded_keeps_its_column(store):
    item = {"id": "excluded", "kind": "scale", "text": "Did you feel excluded?", "least": 1, "most": 7}
    with recording(store, "A", protocol_with(questionnaire=[item])) as recorder:
        recorder.block = "questionnaire"
        recorder.answers(0, {"excluded": "6"})
    assert list(Study(store)["questionnaire"].iloc[0][["excluded", "playlab_excluded"]]) == [6, 0]


def test_stats_on_an_export_takes_what_wide_takes(store, tmp_path, capsys):
    games = [[50, 40, 20, 10]] * 3 + [[50, 45, 15, 10]] * 3
    protocol = protocol_with(dilemma={"games": games, "order": "listed"}, exclusion={"max_rt_ms": 5000})
    respond(store, "A", protocol, [1000, 250, 8000, 1400, 1600, 300], shown_again=[2, 6])
    respond(store, "B", protocol, [1100, 1200, 1300, 1900, 1900, 1900])
    dismiss(store, respond(store, "C", protocol, [4000] * 6), "excluded", "Ill")
    export_study(Study(store), tmp_path / "out")

    def means(value, *more):
        words = ["--value", value, "--subject", "participant", "--within", "ci", "--json", *more]
        assert main(["stats", str(tmp_path / "out" / "dilemma_trials.csv"), *words]) == 0
        levels = json.loads(capsys.readouterr().out)["descriptives"]
        return [level["mean"] for level in levels.values()]

    wide = Study(store)["wide"].query("excluded == 0")
    assert means("rt_ms") == [1100, 1700] == list(wide[["rt_ms_ci50", "rt_ms_ci75"]].mean())
    assert means("cooperated") == pytest.approx(list(wide[["cooperation_ci50", "cooperation_ci75"]].mean()))
    assert means("rt_ms", "--keep", "shown_again") == [912.5, 1500]
    assert means("rt_ms", "--keep", "status") == pytest.approx([6200 / 3, 7400 / 3])
