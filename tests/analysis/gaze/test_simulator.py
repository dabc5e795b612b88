import dataclasses

import numpy as np
import pytest

from analysis.gaze.aoi import aoi_at
from analysis.gaze.fixations import detect_fixations
from analysis.gaze.simulator import PERFECT, TYPICAL, ScanPath, simulate_gaze
from experiment_protocols.equipment.geometry import Box, Geometry

SCREEN = Geometry(1280, 1024, 34, 27, 60)
DEGREE = SCREEN.px_per_degree
TO_AND_FRO = ScanPath(np.arange(1000) * 300.0, [300, 380] * 500, [400] * 1000, 300_000)


def simulate(path, rate_hz=60, imperfections=TYPICAL, seed=0):
    return simulate_gaze(path, SCREEN, rate_hz, np.random.default_rng(seed), imperfections)


@pytest.mark.parametrize(("degrees", "duration_ms"), [(2, 25.4), (10, 43)])
def test_saccades_follow_the_main_sequence(degrees, duration_ms):
    gaze = simulate(ScanPath([0, 100], [100, 100 + degrees * DEGREE], [50, 50], 300), 2000, PERFECT)
    assert np.count_nonzero(np.diff(gaze["x_px"])) / 2 == pytest.approx(duration_ms, abs=1)
    assert gaze["x_px"][[0, -1]] == pytest.approx([100, 100 + degrees * DEGREE])


def test_noise_has_the_size_asked_for():
    gaze = simulate(ScanPath([0], [300], [300], 60_000), 60, dataclasses.replace(PERFECT, noise_deg=0.2))
    assert gaze["y_px"].std() == pytest.approx(0.2 * DEGREE, rel=0.05)


def test_a_typical_recording_blinks_and_still_shows_its_path():
    gaze = simulate(TO_AND_FRO)
    assert np.diff(gaze["time_ms"]) == pytest.approx(1000 / 60)
    assert 0.02 < np.isnan(gaze["x_px"]).mean() < 0.06
    assert (np.isnan(gaze["x_px"]) == np.isnan(gaze["pupil"])).all()
    found = detect_fixations(gaze["time_ms"], gaze["x_px"], gaze["y_px"], SCREEN)
    aois = {"left": Box.around(300, 400, 50, 50), "right": Box.around(380, 400, 50, 50)}
    counts = np.bincount(aoi_at(found["x_px"], found["y_px"], aois) + 1)
    assert counts == pytest.approx([0, 500, 500], abs=20)


def test_the_seed_decides_the_samples():
    assert simulate(TO_AND_FRO).tobytes() == simulate(TO_AND_FRO).tobytes()
    assert simulate(TO_AND_FRO).tobytes() != simulate(TO_AND_FRO, seed=1).tobytes()


def test_a_path_without_time_has_no_samples():
    assert len(simulate(ScanPath([100], [1], [1], 100))) == 0
