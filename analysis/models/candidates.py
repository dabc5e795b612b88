"""The models that can be fitted, with their free parameters and priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from analysis.models.compiled import as_records
from analysis.models.equations import Floats, P, R, S, T
from analysis.models.likelihood import TINY, Trials, trial_chances
from analysis.models.parameters import Parameters
from experiment_protocols.tasks.dilemma.payoffs import PUBLISHED_MEANS

_LINKS = {"logit": (special.logit, special.expit), "log": (np.log, np.exp), "plain": (np.positive,) * 2}
_PAPER = Parameters()


class Free(NamedTuple):
    """A fitted parameter. On its link's scale, the group's mean is normal around `centre` beforehand."""

    name: str
    link: Literal["logit", "log", "plain"]
    centre: float
    spread: float
    payoff_power: int = 0  # how it scales with the size of the payoffs

    def natural(self, linked: Floats) -> Floats:
        return _LINKS[self.link][1](linked)

    def linked(self, natural: float) -> float:
        return _LINKS[self.link][0](natural)


@dataclass(frozen=True)
class Candidate:
    title: str
    free: tuple[Free, ...]
    rule: Callable[[dict[str, Floats], Trials, int], Floats]
    uses_looks: bool = False

    @property
    def centres(self) -> Floats:
        return np.array([free.linked(free.centre) for free in self.free], float)

    @property
    def spreads(self) -> Floats:
        return np.array([free.spread for free in self.free], float)

    def chances(self, points: Floats, trials: Trials, seed: int) -> Floats:
        """By point (on the links' scales) and scored trial, the chance of what the player did."""
        values = {free.name: free.natural(column) for free, column in zip(self.free, points.T, strict=True)}
        return self.rule(values, trials if self.uses_looks else trials.without_looks(), seed)

    def suited_to(self, players: Sequence[Trials]) -> "Candidate":
        """With priors in the units of these payoffs, and nothing free that only a new partner would show."""
        size = np.mean([trials.payoffs[:, T].mean() for trials in players]) / PUBLISHED_MEANS[T]
        meet_again = any(trials.new_partner[1:].any() for trials in players)
        free = (
            free._replace(centre=free.centre * size**free.payoff_power)
            for free in self.free
            if meet_again or free.name != "start_belief"
        )
        return replace(self, free=tuple(free))


def _sarl(values: dict[str, Floats], trials: Trials, seed: int) -> Floats:
    return trial_chances(as_records(_PAPER, len(values["k"]), **values), True, trials, seed)


def _model_2005(values: dict[str, Floats], trials: Trials, seed: int) -> Floats:
    return trial_chances(as_records(_PAPER, len(values["k"]), **values), False, trials, seed)


def _fixed_rate(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    return _logistic(trials, (special.logit(values["rate"]), np.ones(len(trials.moves))))


def _tit_for_tat(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    last = _last(trials.replies, trials)
    return _logistic(
        trials, (special.logit(values["copying"]), last), (special.logit(values["opening"]), last == 0)
    )


def _regression(values: dict[str, Floats], trials: Trials, _: int) -> Floats:
    return _logistic(
        trials,
        (values["intercept"], np.ones(len(trials.moves))),
        (values["index"], cooperation_index(trials.payoffs) - 0.5),
        (values["own_last"], _last(trials.moves, trials)),
        (values["opponent_last"], _last(trials.replies, trials)),
    )


def cooperation_index(payoffs: Floats) -> Floats:
    return (payoffs[..., R] - payoffs[..., P]) / (payoffs[..., T] - payoffs[..., S])


def _last(moves: np.ndarray, trials: Trials) -> Floats:
    """The move before each game: 1 for C, -1 for D, and 0 at the start with a partner."""
    return np.where(trials.new_partner, 0, np.r_[0, 1.0 - 2 * moves[:-1]])


def _logistic(trials: Trials, *terms: tuple[Floats, np.ndarray]) -> Floats:
    toward_move = 1.0 - 2 * trials.moves
    log_odds = sum(np.outer(weight, (feature * toward_move)[trials.scored]) for weight, feature in terms)
    return special.expit(log_odds).clip(TINY)


_LEARNING = (
    Free("alpha", "logit", _PAPER.alpha, 1.5),
    Free("beta", "logit", _PAPER.beta, 1.5),
    Free("start_weight", "log", 60, 0.7, 1),
    Free("start_belief", "logit", _PAPER.start_belief, 1.5),
)
_DELIBERATION = (
    Free("epsilon", "logit", 0.2, 1),
    Free("k", "log", _PAPER.k, 1, -2),
    Free("a_bu", "log", 0.3, 1.5),
    Free("noise", "log", 0.4, 1),
)

SARL_WITH_LOOKS = Candidate("SARL (choices and looks)", _LEARNING + _DELIBERATION, _sarl, uses_looks=True)
SARL = Candidate("SARL (choices alone)", _LEARNING + _DELIBERATION, _sarl)
MODEL_2005 = Candidate("2005 model", (*_LEARNING, Free("k", "log", 0.001, 1.5, -2)), _model_2005)
RIVALS = (
    MODEL_2005,
    Candidate("Fixed cooperation rate", (Free("rate", "logit", 0.5, 2),), _fixed_rate),
    Candidate(
        "Noisy tit-for-tat",
        (Free("copying", "logit", 0.8, 2), Free("opening", "logit", 0.5, 2)),
        _tit_for_tat,
    ),
    Candidate(
        "Logistic regression",
        (
            Free("intercept", "plain", 0, 2),
            Free("index", "plain", 0, 3),
            Free("own_last", "plain", 0, 1.5),
            Free("opponent_last", "plain", 0, 1.5),
        ),
        _regression,
    ),
)
