"""Run as a script, this file has the real SDK look for a tracker. That happens only in a private network."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from app.clock import Clock
from app.trackers.check import check_tracker
from app.trackers.devices.tobii import device
from app.trackers.spec import parse_spec
from experiment_protocols.errors import PlaylabError
from tests.support.trackers import GEOMETRY, run_in_private_network, tracking, wait_until


@pytest.fixture
def fake_sdk(monkeypatch):
    if sys.prefix == sys.base_prefix:
        pytest.skip("the tests run in no virtual environment that could stand in for Tobii's")
    monkeypatch.setattr(device, "ENVIRONMENT", Path(sys.prefix))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("fake_tobii")))
    monkeypatch.setenv("SERIALS", "TPSP1 TPSP2")


def test_both_eyes_arrive_at_the_time_they_were_seen(fake_sdk):
    clock = Clock()
    with tracking("tobii:tpsp2?rate=600", clock) as (_, recording):
        wait_until(lambda: len(recording.samples) > 300)
    samples = recording.samples
    assert samples[0].item()[-6:] == (256, 768, 3, 384, 768, 4)
    assert np.isnan(samples["right_pupil"][100:]).all()
    assert set(samples[["x_px", "y_px", "pupil"]].tolist()) == {(320, 768, 3.5)}
    assert samples["time_ms"] == pytest.approx(
        clock.from_perf_counter(samples["tracker_ms"] / 1000 - 3600), abs=1
    )
    ((_, connected),) = recording.events
    assert (connected["eyes"], connected["pupil_unit"], connected["rate_hz"]) == ("both", "mm", 600)
    assert connected["settings"]["serial_number"] == "TPSP2"


@pytest.mark.parametrize(
    ("spec", "remedy"),
    [
        ("tobii", "Several.*tobii:TPSP1.*tobii:TPSP2"),
        ("tobii:TPSP3", "serial number TPSP3.*tobii:TPSP1"),
        ("tobii:TPSP1?rate=500", "Choose from 60, 600"),
    ],
)
def test_a_mistake_names_its_remedy(fake_sdk, spec, remedy):
    with pytest.raises(PlaylabError, match=remedy):
        check_tracker(parse_spec(spec), GEOMETRY)


def test_a_missing_sdk_names_the_command_that_installs_it(monkeypatch, tmp_path):
    monkeypatch.setattr(device, "ENVIRONMENT", tmp_path)
    with pytest.raises(PlaylabError, match="--extra tobii"):
        check_tracker(parse_spec("tobii"), GEOMETRY)


def test_the_real_sdk_loads_and_finds_no_tracker():
    if not device.ENVIRONMENT.exists():
        pytest.skip("Tobii's SDK is not installed; the extra `tobii` brings it")
    assert run_in_private_network(__file__).startswith("No Tobii tracker was found")


if __name__ == "__main__":
    with pytest.raises(PlaylabError) as error:
        check_tracker(parse_spec("tobii"), GEOMETRY)
    print(json.dumps(str(error.value)))
