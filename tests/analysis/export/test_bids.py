import json
import runpy

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.export.bids import subject_of
from analysis.export.bids_gaze import evenly_spaced
from analysis.export.formats import export_study
from tests.support.awkward_store import OCCUPATIONS, awkward_study, expected_tables
from tests.support.read_back import bids_errors


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bids")
    with awkward_study() as study:
        export_study(study, folder, "bids")
    return folder


def recording(dataset, code, ending):
    stem = dataset / subject_of(code) / "beh" / f"{subject_of(code)}_task-dilemma_recording-{ending}"
    sidecar = json.loads(stem.with_suffix(".json").read_text("utf-8"))
    return pd.read_csv(stem.with_suffix(".tsv.gz"), sep="\t", names=sidecar["Columns"]), sidecar


def test_the_validator_finds_no_error(dataset):
    assert len(list(dataset.glob("sub-*"))) == 10
    assert bids_errors(dataset) == []


def test_gaze_keeps_its_samples_rate_and_clock_across_an_unplugging(dataset):
    rows, sidecar = recording(dataset, "007", "eye1_physio")
    assert (sidecar["SamplingFrequency"], sidecar["StartTime"]) == (100, 3)
    assert list(rows["timestamp"]) == list(range(3000, 18_000, 10))
    stored = expected_tables()["samples"].query("participant == '007'").dropna(subset="x_px")
    seen = rows.dropna()
    assert list(seen["timestamp"]) == list(stored["time_ms"])
    assert list(seen["y_coordinate"].astype("float32")) == list(stored["y_px"])


def test_fixations_and_trials_are_on_the_clock_of_the_gaze(dataset):
    fixations, _ = recording(dataset, "007", "eye1_physioevents")
    trials = pd.read_csv(dataset / "sub-007/beh/sub-007_task-dilemma_events.tsv", sep="\t")
    assert list(trials["onset"]) == [3, 6, 9, 12, 15]
    assert list(fixations["aoi"][:2]) == ["feedback", "Ts"]
    assert list(fixations.loc[1, ["onset", "duration"]]) == pytest.approx([3400, 0.39], rel=0.1)


def test_the_pointer_is_not_passed_off_as_an_eye(dataset):
    assert "PhysioType" not in recording(dataset, "1e5", "pointer_physio")[1]
    assert not list((dataset / "sub-1e5").rglob("*eye1*"))


def test_text_survives(dataset):
    derived = dataset / "derivatives" / "playlab"
    answers = runpy.run_path(str(derived / "load.py"))["load_playlab"](derived)["questionnaire"]
    assert list(answers["occupation"][:8]) == list(OCCUPATIONS.values())
    path = dataset / "phenotype" / "questionnaire.tsv"
    rows = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).set_index("participant")
    assert list(rows["occupation"][["1e5", "Иван-1", "TRUE", "P1", "ABSENT"]]) == [
        *('"QA", lead\\nsecond line', OCCUPATIONS["Иван-1"], "'=1+1", "'n/a", "n/a")
    ]
    assert rows["participant_id"].is_unique


@given(st.sets(st.integers(1, 598), max_size=120), st.sampled_from([60, 150, 500]), st.booleans())
def test_a_rows_place_gives_its_time_whatever_was_dropped(dropped, rate_hz, whole_ms):
    true_time = np.arange(600) * 1000 / rate_hz
    time = np.delete(true_time.round() if whole_ms else true_time, sorted(dropped))
    filled = evenly_spaced(pa.table({"time_ms": time, "x_px": time}))
    assert filled["x_px"].drop_null().to_pylist() == list(time)
    assert filled["time_ms"].to_numpy() == pytest.approx(true_time, abs=1)
