"""Parameter recovery: fitting simulated players whose parameters are known."""

from typing import NamedTuple

import numpy as np

from analysis.compute.parallel import Pool
from analysis.models.candidates import MODEL_2005, SARL, SARL_WITH_LOOKS
from analysis.models.equations import Floats
from analysis.models.fitting import USUAL_VARIETY, Fit, fit
from analysis.models.likelihood import Trials
from analysis.models.parameters import MODELS
from analysis.models.runs import run_seeds, simulate
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

IDENTIFIED_FROM = 0.8
CANDIDATES = {"sarl": (SARL_WITH_LOOKS, SARL), "2005": (MODEL_2005,)}


class Recovery(NamedTuple):
    truth: Floats  # player, parameter, on the links' scales
    fit: Fit

    @property
    def correlations(self) -> Floats:
        estimates = np.median(self.fit.players, axis=0)
        return np.array([np.corrcoef(*pair)[0, 1] for pair in zip(self.truth.T, estimates.T, strict=True)])

    @property
    def coverage(self) -> Floats:
        """How often the 95% interval holds the true value."""
        low, high = np.quantile(self.fit.players, [0.025, 0.975], axis=0)
        return ((low <= self.truth) & (self.truth <= high)).mean(axis=0)


def recover(name: str, settings: DilemmaSettings, count: int, pool: Pool, seed: int) -> list[Recovery]:
    truth, players = known_players(name, settings, count, seed)
    return [Recovery(truth, fit(candidate, players, pool, seed)) for candidate in CANDIDATES[name]]


def known_players(name: str, settings: DilemmaSettings, count: int, seed: int) -> tuple[Floats, list[Trials]]:
    """Parameters that vary as the prior expects people's to, and one run with each set."""
    model, seeds = MODELS[name], run_seeds(seed, count)
    suited = CANDIDATES[name][0].suited_to(simulate(model, settings, seeds[:1]).analysed)
    rng = np.random.default_rng(derive(seed, "truth"))
    truth = rng.normal(suited.centres, USUAL_VARIETY * suited.spreads, (count, len(suited.free)))
    players = []
    for point, own_seed in zip(truth, seeds, strict=True):
        values = {
            free.name: float(free.natural(value)) for free, value in zip(suited.free, point, strict=True)
        }
        players += simulate(model.changed(values), settings, [own_seed]).analysed
    return truth, players
