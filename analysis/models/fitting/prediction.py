"""Predicting each player's last games from their earlier ones."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from analysis.compute.parallel import Pool
from analysis.compute.progress import progress
from analysis.models.data.players import Group
from analysis.models.data.trials import Trials
from analysis.models.fitting import strategies
from analysis.models.fitting.candidates import ALTERNATIVES, SARL, SARL_WITH_LOOKS, Candidate
from analysis.models.fitting.hierarchical import QUICK, fit
from analysis.models.sarl.equations import Floats
from analysis.statistics import require
from experiment_protocols.seeds import derive

HELD_OUT_SHARE = 0.3
MIN_GAMES = 4
_EVERY_NTH_DRAW = 5


class Prediction(NamedTuple):
    """One model's predictions of the held-out choices."""

    title: str
    parameter_count: int
    likelihoods: list[Floats]  # by player and held-out game, the probability of the move that was made

    @property
    def losses(self) -> Floats:
        """Each player's mean log loss."""
        return np.array([-np.log(each).mean() for each in self.likelihoods])

    @property
    def accuracies(self) -> Floats:
        """Each player's share of correct predictions. A tie counts as half."""
        return np.array([np.mean(0.5 + 0.5 * np.sign(each - 0.5)) for each in self.likelihoods])


def compare_predictions(group: Group, pool: Pool, seed: int) -> list[Prediction]:
    """Every model's predictions, the best first."""
    players = [trials for trials in group.trials if trials.scored.sum() >= MIN_GAMES]
    require(players, f"nobody has {MIN_GAMES} analysed games")
    candidates = [*[SARL_WITH_LOOKS] * group.has_looks, SARL, *ALTERNATIVES]
    predictions = [
        predict(candidate, players, pool, derive(seed, candidate.title))
        for candidate in progress(candidates, "Comparing")
    ]
    predictions.append(predict_by_strategies(players))
    return sorted(predictions, key=lambda prediction: prediction.losses.mean())


def predict(candidate: Candidate, players: Sequence[Trials], pool: Pool, seed: int) -> Prediction:
    """The fit is handed the earlier games only, and no look of a held-out game helps to predict it."""
    starts = [_first_held_out(trials) for trials in players]
    earlier = [trials.first(start) for trials, start in zip(players, starts, strict=True)]
    fitted = fit(candidate, earlier, pool, seed, QUICK)
    jobs = [
        (trials._replace(scored=trials.scored & (np.arange(len(trials.moves)) >= start)), draws)
        for trials, start, draws in zip(
            players, starts, fitted.players[::_EVERY_NTH_DRAW].swapaxes(0, 1), strict=True
        )
    ]
    likelihoods = pool.map(partial(_mean_likelihoods, fitted.candidate), jobs, seed, "Predicting")
    return Prediction(candidate.title, len(fitted.candidate.free), likelihoods)


def predict_by_strategies(players: Sequence[Trials]) -> Prediction:
    """The strategy mixture, fitted to the earlier games. Those also give each player's likely strategy."""
    earlier, held_out = [], []
    for trials in players:
        wrong = strategies.deviations(trials.moves, trials.opponent_moves, trials.new_partner)
        start = _first_held_out(trials)
        earlier.append(wrong[:start][trials.scored[:start]])
        held_out.append(wrong[start:][trials.scored[start:]])
    errors, counts = np.array([each.sum(axis=0) for each in earlier], float), np.array([*map(len, earlier)])
    fitted, _ = strategies.fit_mixture(errors, counts)
    # An estimate of 0 would rule a held-out choice out. Add-one smoothing stands in for the others' priors.
    smoothed = strategies.Mixture(
        (fitted.shares * len(players) + 1) / (len(players) + len(strategies.STRATEGIES)),
        (fitted.trembles * counts.sum() + 1) / (counts.sum() + 2),
    )
    [tremble], [posteriors] = smoothed.trembles, strategies.posteriors(errors, smoothed)
    likelihoods = [
        np.where(wrong, tremble, 1 - tremble) @ own for wrong, own in zip(held_out, posteriors.T, strict=True)
    ]
    share, name = max(zip(fitted.shares[0], strategies.STRATEGIES, strict=True))
    majority = f" ({share:.0%} {strategies.STRATEGIES[name].description.lower()})" if share > 0.51 else ""
    return Prediction(f"Strategy mixture{majority}", len(strategies.STRATEGIES), likelihoods)


def _first_held_out(trials: Trials) -> int:
    scored = np.flatnonzero(trials.scored)
    return scored[-max(1, round(HELD_OUT_SHARE * len(scored)))]


def _mean_likelihoods(candidate: Candidate, job: tuple[Trials, Floats], seed: int) -> Floats:
    trials, draws = job
    return candidate.likelihoods(draws, trials.without_looks(), seed).mean(axis=0)
