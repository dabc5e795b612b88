"""PLAYLAB_KILLS sets how many kills the test makes."""

import shutil

import pytest

from analysis.export.folder import UNFINISHED
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from participants_db.store import open_store
from tests.support import kills
from tests.support.awkward_store import exporting, protocol_with

FORMATS = ("csv", "parquet", "bids")  # those that give the same bytes each time


def contents(folder):
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in files.items()
        if not name.parts[0].startswith((".", UNFINISHED))
    }


@pytest.mark.timeout(120 + 10 * kills.KILLS)
def test_a_killed_export_never_looks_whole_and_can_be_repeated(tmp_path):
    folder, cohort = tmp_path / "original", SimulationPlan(protocol_with(tasks=["dilemma"]), 2, 1, gaze_hz=60)
    with open_store(folder / "lab.db", create=True) as store:
        simulate_cohort(store, cohort)
        exporting(folder, FORMATS)
        simulate_cohort(store, cohort)
    exporting(whole := shutil.copytree(folder, tmp_path / "whole"), FORMATS)
    for killed in kills.killed_copies(folder, exporting, FORMATS):
        for format in FORMATS:
            old, new, left = (contents(place / format) for place in (folder, whole, killed))
            if left not in (old, new):
                assert (killed / format / UNFINISHED).exists()
                assert left.items() <= old.items() or left.items() <= new.items()
        exporting(killed, FORMATS)
        for format in FORMATS:
            assert contents(killed / format) == contents(whole / format)
            assert not (killed / format / UNFINISHED).exists()
