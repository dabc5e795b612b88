"""Does once what would otherwise slow the first use of a command: `python -m app.warm_up`.

That is Python's bytecode, numba's machine code and matplotlib's list of fonts. The set-up scripts run it.
"""

import compileall
import importlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

PACKAGES = ("experiment_protocols", "participants_db", "analysis", "app")


def warm_up() -> None:
    """The two halves share no kernel, so that no cache file has two writers."""
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        other_half = pool.submit(_models_and_figures)
        _tasks_and_agents()
        other_half.result()


def _tasks_and_agents() -> None:
    from analysis.simulation.cohort import SimulationPlan, simulate_cohort
    from analysis.verification import verify_store
    from experiment_protocols.protocol.loading import load_protocol
    from experiment_protocols.tasks.platformer.levels import castle_text, parse_level
    from experiment_protocols.tasks.platformer.solver import solve
    from participants_db.store import open_store

    protocol = load_protocol("quick")
    with TemporaryDirectory() as folder, open_store(Path(folder, "warm-up.db"), create=True) as store:
        simulate_cohort(store, SimulationPlan(protocol, participants=1, seed=1))
        verify_store(store)
    solve(parse_level(castle_text()).without_hazards())  # as for a lab's own map
    if find_spec("jax"):
        from analysis.agents.warm_up import compile_kernels

        compile_kernels()


def _models_and_figures() -> None:
    from analysis.models.warm_up import compile_kernels

    for package in PACKAGES:
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)
    importlib.import_module("matplotlib.font_manager")
    compile_kernels()


if __name__ == "__main__":
    warm_up()
