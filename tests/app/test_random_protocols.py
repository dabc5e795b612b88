"""Seeded random protocols through a session, a resume, simulation, replay, verification and the exports."""

import random
from contextlib import suppress

import pytest

from analysis.export.formats import export_study
from analysis.report.writer import report_sections
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import Study
from analysis.verification import verify_store
from app.cli.commands.export import FORMATS
from app.preview import dry_run as dry
from app.replay.playlist import playlist_of
from app.screens.scene import Label
from app.session.state import Stopped
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.payments import accounts
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session
from participants_db.store import open_store
from tests.support.random_protocols import SEEDS, random_design

SIZE = 1920, 1080


def run_with_a_crash(store, session, monkeypatch, after_screens):
    """Returns every screen that was shown."""
    shown, read_input = [], dry.ScriptedWindow._read_input

    def until_the_crash(window, wait):
        if len(window.shown) > after_screens:
            shown.extend(window.shown)
            raise Stopped
        read_input(window, wait)

    with monkeypatch.context() as patched, Recorder(store, session) as recorder, suppress(Stopped):
        patched.setattr(dry.ScriptedWindow, "_read_input", until_the_crash)
        shown += dry.dry_run(session, SIZE, recorder)
    if (session := find_session(store, session.code)).resumable:
        with Recorder(store, session) as recorder:
            shown += dry.dry_run(session, SIZE, recorder)
    return shown


@pytest.mark.parametrize("seed", SEEDS)
def test_everything_works_for_a_random_protocol(tmp_path, monkeypatch, seed):
    design, rng = random_design(seed), random.Random(seed)
    with open_store(tmp_path / "lab.db", create=True) as store:
        person = enrol(store, Enrolment(design, "participant", seed=seed))
        shown = run_with_a_crash(store, person, monkeypatch, rng.randrange(5, 45))
        words = " ".join(shape.text for screen in shown for shape in screen.scene if isinstance(shape, Label))
        assert "{" not in words and "None" not in words and "nan" not in words.split()
        assert find_session(store, person.code).status == "finished"

        simulate_cohort(store, SimulationPlan(design, 3, seed, gaze_hz=60))
        assert verify_store(store) == 4
        playlist = playlist_of(store, find_session(store, "SIM001"), None)
        assert all(playlist.frame(number).any() for number in rng.sample(range(playlist.frames), 4))

        study = Study(store, "simulated")
        tables = study.tables()
        rounds, people = tables["dilemma_trials"], tables["participants"].set_index("participant")
        planned = sum(block.rules.trial_count(block) for block in person.blocks_of("dilemma"))
        assert rounds.query("participant == 'P001'")["trial"].tolist() == list(range(1, planned + 1))
        for name in ("participants", "wide", "dilemma_trials"):
            assert {"status", *person.protocol.factors} <= set(tables[name])
        if "svo" not in person.protocol.tasks:
            paid = (rounds["points"] * rounds["paid"]).groupby(rounds["participant"]).sum()
            assert paid.to_dict() == people["points"].to_dict()
        fee = person.protocol.payment.due(0)
        assert accounts(store)[0].due >= fee > 0
        export_study(study, tmp_path / "out", FORMATS[seed % len(FORMATS)])
        if seed % 4 == 0:
            assert len(report_sections(study)) > 2
