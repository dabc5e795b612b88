"""Parameter recovery: fitting simulated players whose parameters are known."""

from typing import NamedTuple

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.data.trials import Trials
from analysis.models.fitting.candidates import MODEL_2005, SARL, SARL_WITH_LOOKS
from analysis.models.fitting.hierarchical import PRIOR_SD_RATIO, Fit, fit
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import MODELS
from analysis.models.simulation.runs import run_seeds, simulate
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

IDENTIFIED_FROM = 0.8
CANDIDATES = {"sarl": (SARL_WITH_LOOKS, SARL), "2005": (MODEL_2005,)}


class Recovery(NamedTuple):
    """A fit beside the true parameters."""

    truth: Floats  # player, parameter, on the links' scales
    fit: Fit

    @property
    def correlations(self) -> Floats:
        """By parameter, between the players' true values and their estimates."""
        estimates = np.median(self.fit.players, axis=0)
        return np.array([np.corrcoef(*pair)[0, 1] for pair in zip(self.truth.T, estimates.T, strict=True)])

    @property
    def coverage(self) -> Floats:
        """How often the 95% interval holds the true value."""
        low, high = np.quantile(self.fit.players, [0.025, 0.975], axis=0)
        return ((low <= self.truth) & (self.truth <= high)).mean(axis=0)


def recover(name: str, settings: DilemmaSettings, count: int, pool: Pool, seed: int) -> list[Recovery]:
    """Simulates `count` players of the named model, and fits each of its candidates."""
    truth, players = simulate_players(name, settings, count, seed)
    return [Recovery(truth, fit(candidate, players, pool, seed)) for candidate in CANDIDATES[name]]


def simulate_players(
    name: str, settings: DilemmaSettings, count: int, seed: int
) -> tuple[Floats, list[Trials]]:
    """Parameters that vary as the prior expects people's to, and one run with each set."""
    model, seeds = MODELS[name], run_seeds(seed, count)
    adapted = CANDIDATES[name][0].adapted_to(simulate(model, settings, seeds[:1]).trials)
    rng = np.random.default_rng(derive(seed, "truth"))
    truth = rng.normal(adapted.prior_means, PRIOR_SD_RATIO * adapted.prior_sds, (count, len(adapted.free)))
    players = []
    for point, own_seed in zip(truth, seeds, strict=True):
        values = {
            free.name: float(free.from_link(value)) for free, value in zip(adapted.free, point, strict=True)
        }
        players += simulate(model.changed(values), settings, [own_seed]).trials
    return truth, players
