"""Blocks, factors, a lab's own task and a tracker in every task, through the exports that have rules."""

import json
import tomllib
from importlib.metadata import EntryPoint

import numpy as np
import pandas as pd
import pytest

from analysis.export.formats import export_study
from analysis.simulation.block import SimulatedBlock
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.headless import headless_session
from analysis.simulation.person import Effects, Person
from analysis.study import Study
from analysis.task import analysis_of
from experiment_protocols.equipment.gaze import EYES, blank_samples, combine_eyes
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol import registry
from participants_db.enrolment.enrol import Enrolment
from participants_db.store import open_store
from tests.support.protocols import design_with
from tests.support.random_protocols import ITEMS, SEEDS, random_design
from tests.support.read_back import READERS, assert_same_tables, bids_errors, read_csv
from tests.support.shared import CHECKOUT

STROOP = CHECKOUT / "docs" / "examples" / "stroop"
TRACKED = {"eye_tracking": True}
# By code: what the tracker said of itself, and the eyes that have data.
TRACKERS = {
    "BOTH": ({"eyes": "both", "pupil_unit": "mm"}, EYES),
    "RIGHT": ({"eyes": "right", "pupil_unit": "arbitrary area"}, ["right"]),
    "LEFTLOST": ({"eyes": "both", "pupil_unit": "px"}, ["right"]),
    "UNKNOWN": ({"eyes": "unknown", "pupil_unit": "arbitrary"}, []),
}


def tracked_design():
    games = {"task": "dilemma", "games_per_index": 1, "training_games": 0}
    return design_with(
        None,
        name="tracked",
        tasks=["stroop", "game_1", "game1", "platformer", "svo", "mood"],
        questionnaire=[],
        stroop={"repeats": 1} | TRACKED,
        platformer={"time_limit_s": 45, "play": ["OG", "NG"]} | TRACKED,
        svo=TRACKED,
        blocks={"game_1": games, "game1": games, "mood": {"task": "questionnaire", "items": ITEMS} | TRACKED},
        factors={"with": {"plain": {}, "person": {"texts": {"computer": "The other person"}}}},
    )


def take_part(store, design, code):
    facts, eyes = TRACKERS[code]
    enrolment = Enrolment(design, "participant", Station(tracker="gazepoint"), code=code, seed=3)
    with headless_session(store, enrolment) as recorder:
        session, now_ms = recorder.record.session, 1000
        recorder.event(1, "display", refresh_hz=143.856 if code == "BOTH" else None)
        recorder.event(2, "tracker_connected", eyes="unknown", pupil_unit=None)
        recorder.event(3, "tracker_connected", **facts)
        for block in session.blocks:
            recorder.block = block.name
            recorder.event(now_ms, "screen", name="instructions")
            simulation = SimulatedBlock(block, Person.drawn(3, Effects()), recorder, session.geometry, now_ms)
            analysis_of(block.task).simulate(simulation)
            samples = blank_samples(100)
            samples["time_ms"] = now_ms + 10 * np.arange(100)
            for prefix in [f"{eye}_" for eye in eyes] or [""]:
                samples[f"{prefix}x_px"], samples[f"{prefix}y_px"] = 300 + len(prefix), 200
                samples[f"{prefix}pupil"] = 3
            combine_eyes(samples)
            recorder.gaze(samples, "gazepoint")
            now_ms = simulation.now_ms + 2000


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    declared = tomllib.loads((STROOP / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]
    stroop = {name: EntryPoint(name, value, "") for name, value in declared[registry.GROUP].items()}
    with (
        pytest.MonkeyPatch.context() as patch,
        open_store(tmp_path_factory.mktemp("designs") / "lab.db", create=True) as store,
    ):
        patch.syspath_prepend(STROOP)
        for name, entry in stroop.items():
            patch.setitem(registry._entry_points(), name, entry)
        design = tracked_design()
        for code in TRACKERS:
            take_part(store, design, code)
        for seed in SEEDS[::2]:
            simulate_cohort(store, SimulationPlan(random_design(seed), 1, seed))
        yield Study(store, "simulated")
    analysis_of.cache_clear()


@pytest.fixture(scope="module")
def dataset(study, tmp_path_factory):
    export_study(study, folder := tmp_path_factory.mktemp("bids"), "bids")
    return folder


def sidecars(dataset, code, pattern):
    files = sorted((dataset / f"sub-{code}" / "beh").glob(f"*_task-{pattern}.json"))
    return [json.loads(file.read_text("utf-8")) for file in files]


def test_bids_is_valid_and_has_a_recording_for_every_block(dataset):
    assert len(sidecars(dataset, "RIGHT", "*_physio")) == 6
    assert bids_errors(dataset) == []


@pytest.mark.parametrize(
    ("code", "eyes", "unit", "measure"),
    [
        ("BOTH", ["left", "right"], "mm", "diameter"),
        ("RIGHT", ["right"], "arbitrary", "area"),
        ("LEFTLOST", ["right"], "pixel", "diameter"),
        ("UNKNOWN", ["cyclopean"], "arbitrary", "size"),
    ],
)
def test_bids_names_the_eyes_and_the_pupils_unit(dataset, code, eyes, unit, measure):
    found = sidecars(dataset, code, "platformer_*_physio")
    assert [sidecar["RecordedEye"] for sidecar in found] == eyes
    assert found[-1]["pupil_size"]["Units"] == unit
    assert measure in found[-1]["pupil_size"]["Description"]
    file = max(dataset.glob(f"sub-{code}/beh/*platformer_recording-eye*_physio.tsv.gz"))
    assert ("eye2" in file.name) == (TRACKERS[code][0]["eyes"] == "both")
    assert set(pd.read_csv(file, sep="\t", header=None)[1]) == {300 if code == "UNKNOWN" else 306}


@pytest.mark.parametrize(("code", "rate"), [("BOTH", 143.86), ("RIGHT", None)])
def test_bids_gives_the_refresh_rate_where_it_was_measured(dataset, code, rate):
    screens = [sidecar["StimulusPresentation"] for sidecar in sidecars(dataset, code, "*_events")]
    assert [screen.get("ScreenRefreshRate") for screen in screens] == [rate] * 6


@pytest.mark.parametrize("format", ["xlsx", "sav"])
def test_every_value_survives(study, tmp_path, format):
    export_study(study, tmp_path, format)
    assert_same_tables(READERS[format](tmp_path), study.tables())


def test_the_archive_keeps_blocks_and_factors_and_no_code(study, tmp_path):
    export_study(study, tmp_path, "archive")
    public, private = read_csv(tmp_path), study.tables()
    for name in ("dilemma_trials", "stroop_trials"):
        keys = ["block", "with", "factor_0"]
        counts = [table[name][keys].astype(object).fillna("").value_counts() for table in (public, private)]
        assert counts[0].to_dict() == counts[1].to_dict()
    text = "".join(file.read_text("utf-8") for file in tmp_path.iterdir())
    assert not [code for code in private["participants"]["participant"] if code in text]
    assert not [column for column in public["wide"] if column.endswith("note")]
