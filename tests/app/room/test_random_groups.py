"""Seeded random protocols between people through the preview, simulation, replay and the exports."""

import pytest

from analysis.export.formats import export_study
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.study import Study
from analysis.verification import verify_store
from app.cli.commands.export import FORMATS
from app.preview.dry_run import dry_run
from app.replay.playlist import playlist_of
from app.screens.scene import Label
from participants_db.store import open_store
from tests.support.random_protocols import SEEDS, random_design
from tests.support.room import both_sides


@pytest.mark.parametrize("seed", SEEDS[: max(3, len(SEEDS) - 5)])
def test_everything_works_for_a_random_protocol_between_people(tmp_path, seed):
    design = random_design(seed, among_people=True)
    with open_store(tmp_path / "lab.db", create=True) as store:
        people = simulate_cohort(store, SimulationPlan(design, 7, seed, gaze_hz=60, seats=4))
        assert verify_store(store) == 7
        cells = {(each.group.name, each.cell.order, each.protocol.condition_number) for each in people}
        assert len(cells) == (2 if design.fewest_seats <= 3 else 1)  # the three left over may be too few
        shown = [screen for screen in dry_run(people[0], (1920, 1080)) if screen.block == "one"]
        words = " ".join(shape.text for screen in shown for shape in screen.scene if isinstance(shape, Label))
        assert "{" not in words and "None" not in words and "omputer" not in words
        assert {"waiting_for_others", "dilemma_substitute"} <= {screen.name for screen in shown}
        playlist = playlist_of(store, people[-1], "one")
        assert playlist.frame(playlist.frames - 1).any()
        study = Study(store, "simulated")
        paired = both_sides(rounds := study["dilemma_trials"])
        assert (
            paired["opponent_points"].equals(paired["points_"]) and len(paired) == rounds["partner"].count()
        )
        export_study(study, tmp_path / "out", FORMATS[seed % len(FORMATS)])
