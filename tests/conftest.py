import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """No test may touch the default store of whoever runs it."""
    monkeypatch.setenv("PLAYLAB_DB", str(tmp_path / "default" / "playlab.db"))
