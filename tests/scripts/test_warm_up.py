"""When the set-up warms the caches, and that a user who cannot write to the checkout gains from it."""

import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

from tests.support.shared import CHECKOUT

KERNEL = """
from experiment_protocols.compiling import kernel_over

@kernel_over()
def double(number):
    return 2 * number

print(double(2), sum(double.stats.cache_hits.values()))
"""


def test_it_runs_once_for_each_user_version_and_set_of_libraries(tmp_path, monkeypatch):
    source, steps = tmp_path / "app" / "main.py", tmp_path / "steps.txt"
    source.parent.mkdir()
    for file in (source, steps, tmp_path / "pyvenv.cfg"):
        file.touch()
    places = SimpleNamespace(CHECKOUT=tmp_path, ENVIRONMENT=tmp_path, FINISHED_STEPS=steps, program=str)
    monkeypatch.setitem(sys.modules, "environment", places)
    runs = []
    monkeypatch.setattr(subprocess, "call", runs.append)
    warm_up = runpy.run_path(str(CHECKOUT / "scripts" / "user_setup.py"))["warm_up"]

    def log_in(user):
        for name in ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"):
            monkeypatch.setenv(name, str(tmp_path / user))

    changes = [
        lambda: log_in("admin"),
        lambda: os.utime(source, (1, 1)),
        lambda: steps.write_text("agents"),
        lambda: log_in("student"),
    ]
    for count, change in enumerate(changes, 1):
        change()
        warm_up()
        warm_up()
        assert len(runs) == count
    log_in("steps.txt")  # a home that takes no files would otherwise mean a wait at every start
    warm_up()
    assert len(runs) == len(changes)


def test_a_user_with_a_cache_of_their_own_takes_the_installed_kernels(tmp_path):
    def run(**variables):
        command = [sys.executable, tmp_path / "rules.py"]
        return subprocess.check_output(command, env=os.environ | variables, text=True).split()

    (tmp_path / "rules.py").write_text(KERNEL)
    assert run() == ["4", "0"]
    assert run(NUMBA_CACHE_DIR=str(tmp_path / "own")) == ["4", "1"]
