import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.trackers.calibration import (
    CALIBRATION_POINTS,
    VALIDATION_POINTS,
    TargetGaze,
    degrees_between,
    judge,
    measure,
    on_screen,
)
from app.trackers.device import raw_samples
from app.trackers.mapping import Mapping, with_raw_eyes
from experiment_protocols.equipment.gaze import combine_eyes
from tests.support.trackers import GEOMETRY

DEGREE = GEOMETRY.px_per_degree


def looks(points, report=lambda x, y: (x, y)):
    targets = [on_screen(point, GEOMETRY) for point in points]
    return [TargetGaze.at(at, raw_samples(*np.tile(report(*at), (30, 1)).T, True)) for at in targets]


def judged(fitting=lambda x, y: (x, y), checking=None):
    fitted, checked = looks(CALIBRATION_POINTS, fitting), looks(VALIDATION_POINTS, checking or fitting)
    return judge(fitted, checked, GEOMETRY, threshold_deg=1)


@given(st.floats(-0.5, 0.5), st.sampled_from([0.1, 0.8, 10]), st.floats(-900, 900), st.sampled_from([1, -1]))
def test_any_origin_scale_tilt_or_mirror_is_undone(angle, scale, shift, mirror):
    def report(x, y):
        turned = complex(x, mirror * y) * scale * complex(math.cos(angle), math.sin(angle))
        return turned.real + shift, turned.imag - shift

    calibration = judged(report)
    assert calibration.problem is None
    assert calibration.worst_deg < 0.001


def test_a_bent_mapping_is_undone_and_survives_the_store():
    calibration = judged(lambda x, y: (x + 8e-5 * x * x + 5e-5 * x * y, y - 6e-5 * y * y))
    assert calibration.worst_deg < 0.1
    stored = json.loads(json.dumps(calibration.as_event(), allow_nan=False))
    assert Mapping(**stored["mapping"]).apply(5, 7) == calibration.mapping.apply(5, 7)


def test_each_eye_is_fitted_on_its_own_and_survives_the_store():
    def reported(x, y):
        samples = raw_samples([0.9 * x - 30] * 30, [y + 10] * 30, True, eye="left")
        samples["time_ms"], samples["right_x_px"], samples["right_y_px"] = range(30), x + 50, 1.1 * y
        combine_eyes(samples)
        return samples

    def look(target):
        samples = reported(*target)
        Mapping(x_terms=(9, 2, 0, 0, 0, 0)).calibrate(samples)  # an earlier calibration is in force
        return TargetGaze.at(target, with_raw_eyes(samples, reported(*target)))

    calibration = judge(
        [look(on_screen(point, GEOMETRY)) for point in CALIBRATION_POINTS], [look((9, 9))], GEOMETRY, 1
    )
    samples = reported(300, 700)
    Mapping(**json.loads(json.dumps(calibration.as_event()))["mapping"]).calibrate(samples)
    for prefix in "", "left_", "right_":
        assert samples[[f"{prefix}x_px", f"{prefix}y_px"]][0].item() == pytest.approx((300, 700), abs=0.01)


def test_angles_by_hand():
    assert degrees_between((640, 512), (1280, 512), GEOMETRY) == pytest.approx(
        math.degrees(math.atan(16.85 / 60))
    )
    shaking = raw_samples([640 + DEGREE + side * DEGREE / 10 for side in (-1, 1) * 10], [512] * 20, True)
    measured = measure(TargetGaze.at((640, 512), shaking), Mapping(), GEOMETRY)
    assert (measured.error_deg, measured.precision_deg) == pytest.approx((1, 0.2), abs=0.002)


@pytest.mark.parametrize(
    ("fitting", "checking", "problem"),
    [
        (lambda x, y: (x, y), lambda x, y: (x + 1.2 * DEGREE, y), "mean error is above 1°"),
        (lambda x, y: (x, y), lambda x, y: (x + 3 * DEGREE * (x == 640), y), "more than 2°"),
        (lambda x, y: (x, y), lambda x, y: (x, y if x != 640 else np.nan), "1 of 5 validation"),
        (lambda x, y: (x, y if x > 200 else np.nan), None, "3 of 9"),
        (lambda x, y: (5, 5), None, "did not follow"),
        (lambda x, y: (x, x), None, "did not follow"),
    ],
)
def test_a_poor_calibration_fails_with_its_cause(fitting, checking, problem):
    calibration = judged(fitting, checking)
    assert problem in calibration.problem
    assert json.loads(json.dumps(calibration.as_event(), allow_nan=False))["passed"] is False


def test_the_noise_of_a_still_eye_is_not_fitted():
    rng = np.random.default_rng(0)
    still = [look._replace(raw=rng.normal(500, 2, (30, 2))) for look in looks(CALIBRATION_POINTS)]
    assert judge(still, [], GEOMETRY, 1).mapping is None


def test_one_missed_point_is_forgiven():
    assert judged(lambda x, y: (x, y if x + y > 300 else np.nan)).problem is None
