"""The built-in follow-up designs in real windows, shortened, and each killed once."""

import pytest

from analysis.study import open_study
from app.cli.main import main
from experiment_protocols.protocol.layers import read_layer
from experiment_protocols.studies import built_in_file
from tests.support.display import x_display
from tests.support.lab_session import LabSession
from tests.support.protocols import protocol_file

BRIEF = {"feedback_s": 0.1, "indices": [0.1, 0.9], "games_per_index": 1, "training_games": 0}
BELIEFS = read_layer(built_in_file("beliefs"))
SHORTENED = {
    "framing": ({"dilemma": BRIEF | {"games_per_index": 2}}, 4),
    "one-shot": ({"dilemma": {"games": read_layer(built_in_file("one-shot"))["dilemma"]["games"][::12]}}, 4),
    "beliefs": (
        {
            "tasks": ["first", "second", "after"],
            "questionnaire": [],
            "dilemma": BRIEF,
            "blocks": BELIEFS["blocks"] | {"practice": None, "before": None},
        },
        4,
    ),
}


@pytest.mark.parametrize("name", SHORTENED)
def test_a_design_survives_a_kill_and_exports_every_round(tmp_path, name):
    changes, rounds = SHORTENED[name]
    words = "--pilot", "--skip-intro", "--participant", "X", "--tracker", "mouse"
    with x_display((1366, 768)) as display, LabSession(display, tmp_path / "lab.db", "X") as lab:
        lab.start("run", *words, "--protocol", protocol_file(tmp_path, name, **changes))
        lab.take_part(until=lambda record: record.trials)
        lab.kill()
        first = lab.record().trials[0]
        lab.start("resume", "X").take_part()
        assert "X has finished" in lab.output()
    assert lab.record().trials[0] == first
    assert main(["verify", "--db", str(lab.db)]) == 0
    with open_study(lab.db, ["pilot"]) as study:
        trials, [person] = study["dilemma_trials"], study["participants"].itertuples()
    assert trials["trial"].tolist() == list(range(1, rounds + 1))
    assert person.points == trials.query("paid == 1")["points"].sum()
    match name:
        case "framing":
            assert trials[["labels", "reward"]].notna().all(axis=None)
        case "one-shot":
            assert (trials["paid"].sum(), trials["game_class"].nunique()) == (1, 4)
        case "beliefs":
            assert trials.query("timed_out == 0")["q_belief"].tolist() == [50] * rounds
