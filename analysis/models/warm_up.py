"""Compiling the models' kernels ahead of their first use."""

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.data.players import Group, Player
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.fitting.candidates import SARL
from analysis.models.fitting.hierarchical import QUICK, fit
from analysis.models.sarl.parameters import MODELS
from analysis.models.simulation.runs import simulate_yoked


def compile_kernels() -> None:
    """Fills numba's cache for every `model` command, by simulating and fitting one game."""
    moves, true = np.zeros(1, np.int8), np.ones(1, bool)
    game = Trials(np.array([[5.0, 3, 1, 0]]), moves, moves, true, true, np.full(1, NO_GAZE), moves[:0])
    simulate_yoked(MODELS["sarl"], Group("participant", [Player("", game)], True), 1)
    fit(SARL, [game], Pool(), 1, QUICK)
