"""SARL's kernel beside the same model in Python lists, and the model commands from start to end."""

import random
import tempfile
import timeit
from pathlib import Path

from analysis.models.sarl.parameters import MODELS
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import run_seeds, schedule_for
from analysis.models.warm_up import compile_kernels
from experiment_protocols.protocol.loading import load_protocol
from tests.support.measuring import timed_run
from tests.support.plain_sarl import play_at_random


def _kernel():
    model, rng = MODELS["sarl"], random.Random(1)
    schedule = schedule_for(load_protocol("dilemma").settings("dilemma"), run_seeds(1, 1000))
    listed = schedule.payoffs[:100].tolist()

    def games_a_second(work, games):
        return games / min(timeit.repeat(work, number=1, repeat=7))

    ours = games_a_second(lambda: play(model, schedule), schedule.draws.size)
    plain = games_a_second(lambda: [play_at_random(model.parameters, run, rng) for run in listed], 100 * 100)
    figure = f"{ours:,.0f} games/s, {ours / plain:.0f} times Python lists ({plain:,.0f} games/s)"
    return "SARL's kernel on one core, given the games", figure, "100 times"


def _command(what, target_ess, *words):
    seconds, megabytes = timed_run("-m", "app", "model", *words)
    return what, f"{seconds:.1f} s and {megabytes:.0f} MB", target_ess


def measure() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as name:
        lab, runs = (["--db", Path(name) / file] for file in ("lab.db", "runs.db"))
        timed_run("-m", "app", "simulate", "--participants", "40", "--gaze", "--protocol", "dilemma", *lab)
        compile_kernels()
        people = ["--include", "simulated", "--cores", "2", *lab]
        grid = ["--vary", "epsilon=" + ",".join(f"0.{n}" for n in range(10, 60))]
        return [
            _kernel(),
            _command("`model fit` of 40 participants with looks, on two cores", "under 60 s", "fit", *people),
            _command("The same from choices alone", "under 60 s", "fit", "--choices-only", *people),
            _command("`model compare` on them", "none", "compare", *people),
            _command("`model strategies` on them", "none", "strategies", "--include", "simulated", *lab),
            _command("`model sweep` of 50 points, 1,000 runs each", "none", "sweep", *grid),
            _command("`model simulate` storing 1,000 runs", "none", "simulate", "--runs", "1000", *runs),
        ]
