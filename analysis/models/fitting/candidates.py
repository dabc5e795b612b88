"""The models that can be fitted, with their free parameters and priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from analysis.models.data.trials import Trials
from analysis.models.fitting.likelihood import MIN_LIKELIHOOD, trial_likelihoods
from analysis.models.sarl.compiled import as_records
from analysis.models.sarl.equations import Floats, T
from analysis.models.sarl.parameters import Parameters
from experiment_protocols.tasks.dilemma.payoffs import PUBLISHED_MEANS

_LINKS = {"logit": (special.logit, special.expit), "log": (np.log, np.exp), "plain": (np.positive,) * 2}
_PAPER = Parameters()


class FreeParameter(NamedTuple):
    """A fitted parameter, with the normal hyperprior of the group's mean on its link's scale."""

    name: str
    link: Literal["logit", "log", "plain"]
    prior_median: float  # on the parameter's own scale
    prior_sd: float  # on the link's scale
    payoff_power: int = 0  # how it scales with the size of the payoffs

    def from_link(self, value: Floats) -> Floats:
        return _LINKS[self.link][1](value)

    def to_link(self, value: float) -> float:
        return _LINKS[self.link][0](value)


@dataclass(frozen=True)
class Candidate:
    """A model that can be fitted."""

    title: str
    free: tuple[FreeParameter, ...]
    likelihood: Callable[[dict[str, Floats], Trials, int], Floats]
    uses_looks: bool = False

    @property
    def prior_means(self) -> Floats:
        """On the links' scales."""
        return np.array([free.to_link(free.prior_median) for free in self.free], float)

    @property
    def prior_sds(self) -> Floats:
        return np.array([free.prior_sd for free in self.free], float)

    def likelihoods(self, points: Floats, trials: Trials, seed: int) -> Floats:
        """By point (on the links' scales) and scored trial, the probability of what the player did."""
        values = {free.name: free.from_link(column) for free, column in zip(self.free, points.T, strict=True)}
        return self.likelihood(values, trials if self.uses_looks else trials.without_looks(), seed)

    def adapted_to(self, players: Sequence[Trials]) -> "Candidate":
        """With priors in the units of these payoffs. `start_belief` is free only if partners change."""
        size = np.mean([trials.payoffs[:, T].mean() for trials in players]) / PUBLISHED_MEANS[T]
        several_partners = any(trials.new_partner[1:].any() for trials in players)
        free = (
            free._replace(prior_median=free.prior_median * size**free.payoff_power)
            for free in self.free
            if several_partners or free.name != "start_belief"
        )
        return replace(self, free=tuple(free))


def _sarl(values: dict[str, Floats], trials: Trials, seed: int) -> Floats:
    return trial_likelihoods(as_records(_PAPER, len(values["k"]), **values), True, trials, seed)


def _model_2005(values: dict[str, Floats], trials: Trials, seed: int) -> Floats:
    return trial_likelihoods(as_records(_PAPER, len(values["k"]), **values), False, trials, seed)


def _fixed_rate(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    return _logistic(trials, (special.logit(values["rate"]), np.ones(len(trials.moves))))


def _tit_for_tat(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    last = _last(trials.opponent_moves, trials)
    return _logistic(
        trials, (special.logit(values["copying"]), last), (special.logit(values["opening"]), last == 0)
    )


def _regression(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    return _logistic(
        trials,
        (values["intercept"], np.ones(len(trials.moves))),
        (values["index"], trials.cooperation_indices - 0.5),
        (values["own_last"], _last(trials.moves, trials)),
        (values["opponent_last"], _last(trials.opponent_moves, trials)),
    )


def _last(moves: np.ndarray, trials: Trials) -> Floats:
    """The move before each game: 1 for C, -1 for D, and 0 at the start with a partner."""
    return np.where(trials.new_partner, 0, np.r_[0, 1.0 - 2 * moves[:-1]])


def _logistic(trials: Trials, *terms: tuple[Floats, np.ndarray]) -> Floats:
    toward_move = 1.0 - 2 * trials.moves
    log_odds = sum(np.outer(weight, (feature * toward_move)[trials.scored]) for weight, feature in terms)
    return special.expit(log_odds).clip(MIN_LIKELIHOOD)


_LEARNING = (
    FreeParameter("alpha", "logit", _PAPER.alpha, 1.5),
    FreeParameter("beta", "logit", _PAPER.beta, 1.5),
    FreeParameter("start_weight", "log", 60, 0.7, 1),
    FreeParameter("start_belief", "logit", _PAPER.start_belief, 1.5),
)
_DELIBERATION = (
    FreeParameter("epsilon", "logit", 0.2, 1),
    FreeParameter("k", "log", _PAPER.k, 1, -2),
    FreeParameter("a_bu", "log", 0.3, 1.5),
    FreeParameter("noise", "log", 0.4, 1),
)

SARL_WITH_LOOKS = Candidate("SARL (choices and looks)", _LEARNING + _DELIBERATION, _sarl, uses_looks=True)
SARL = Candidate("SARL (choices alone)", _LEARNING + _DELIBERATION, _sarl)
MODEL_2005 = Candidate("2005 model", (*_LEARNING, FreeParameter("k", "log", 0.001, 1.5, -2)), _model_2005)
ALTERNATIVES = (
    MODEL_2005,
    Candidate("Fixed cooperation rate", (FreeParameter("rate", "logit", 0.5, 2),), _fixed_rate),
    Candidate(
        "Noisy tit-for-tat",
        (FreeParameter("copying", "logit", 0.8, 2), FreeParameter("opening", "logit", 0.5, 2)),
        _tit_for_tat,
    ),
    Candidate(
        "Logistic regression",
        (
            FreeParameter("intercept", "plain", 0, 2),
            FreeParameter("index", "plain", 0, 3),
            FreeParameter("own_last", "plain", 0, 1.5),
            FreeParameter("opponent_last", "plain", 0, 1.5),
        ),
        _regression,
    ),
)
