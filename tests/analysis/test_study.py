import re
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from analysis.study import open_study
from experiment_protocols.errors import PlaylabError
from tests.support.awkward_store import awkward_study, expected_tables, shared_store


def test_only_participants_unless_asked():
    with awkward_study(()) as plain, awkward_study("model, simulated") as more:
        assert set(plain["participants"]["kind"]) == {"participant"}
        assert set(more["participants"]["kind"]) == {"participant", "model", "simulated"}


def test_a_table_is_the_same_alone_and_after_its_copy_was_changed():
    with awkward_study() as study:
        for name, expected in expected_tables().items():
            changed = study[name]
            changed.iloc[:, 1:] = changed.iloc[::-1, 1:].set_axis(changed.index)
            assert_frame_equal(study[name], expected)


def test_reading_changes_no_byte():
    before = shared_store().read_bytes()
    with awkward_study() as study:
        study.tables()
    assert shared_store().read_bytes() == before


def test_raw_evidence_by_code():
    with awkward_study() as study:
        assert study.record(" иван-1").session.protocol.name == "quick"
        assert study.gaze("007").source == "asl"
        assert study.gaze("TRUE") is None
        assert {game: len(replay.path) for game, replay in study.replays("007").items()} == {
            "OG": 2701,
            "NG": 2701,
        }


def test_mistakes_name_the_choices():
    with pytest.raises(PlaylabError, match="participant, pilot"):
        awkward_study(["pilots"])
    with awkward_study(()) as study:
        with pytest.raises(PlaylabError, match="dilemma_trials"):
            study["trials"]
        with pytest.raises(PlaylabError, match="include"):
            study.record("SIM001")


def test_the_examples_in_the_manual_run(monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    monkeypatch.setenv("PLAYLAB_DB", str(shared_store()))
    names = {"open_study": open_study}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert "0.9" in capsys.readouterr().out
