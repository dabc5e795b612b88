"""Emulated trackers for tests, and a private network for the libraries that open sockets of their own."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from app.clock import Clock
from app.trackers.check import Recording, running
from app.trackers.device import TrackerContext
from app.trackers.emulators.units import emulate
from app.trackers.spec import parse_spec
from experiment_protocols.equipment.geometry import Geometry
from tests.support.display import wait_for
from tests.support.shared import CHECKOUT

GEOMETRY = Geometry(1280, 1024, 33.7, 27.0, 60)
needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


def steady(seconds):
    return 0.25, 0.75


def wait_until(condition, seconds=20):
    wait_for(condition, "the tracker", seconds, step_s=0.01)


@contextmanager
def emulating(unit, line, eye=steady, rate_hz=60):
    """Runs an emulator on the line. Leaving the block unplugs it."""
    stop = threading.Event()
    thread = threading.Thread(target=emulate, args=(unit, line, eye, rate_hz, stop), daemon=True)
    with closing(line):
        thread.start()
        try:
            yield line
        finally:
            stop.set()
            thread.join()


@contextmanager
def tracking(spec, clock=None, files=None):
    recording = Recording()
    with running(
        parse_spec(spec), TrackerContext(GEOMETRY, clock or Clock(), files=files), recording
    ) as tracker:
        yield tracker, recording


def run_in_private_network(script, *words, **environment):
    """What the script prints as JSON on its last line, run where only a loopback of its own exists."""
    enter = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*enter, "true"], capture_output=True).returncode:
        pytest.skip("no private network namespace can be made here")
    done = subprocess.run(
        [*enter, sys.executable, str(script), *words],
        env={**os.environ, "PYTHONPATH": str(CHECKOUT), **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])
