"""Hierarchical fits: on its link's scale, each parameter is normal among the players."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from analysis.compute.parallel import Pool
from analysis.compute.progress import progress
from analysis.models.candidates import Candidate
from analysis.models.compiled import kernel
from analysis.models.equations import Floats
from analysis.models.likelihood import Trials
from analysis.models.sampling import Draws, Effort, Normal, effective_count, refine, resampled
from analysis.statistics import require
from experiment_protocols.seeds import derive

THOROUGH = Effort(batch=800, rounds=8, goal=1200, passes=6, chains=4, sweeps=400)
# Enough to predict, but not for intervals.
QUICK = Effort(batch=200, rounds=6, goal=80, passes=4, chains=1, sweeps=50)

# Beforehand, the players' SD is about this share of a parameter's spread, with the weight of three players.
USUAL_VARIETY, _VARIETY_WEIGHT = 0.7, 3
_FEWEST_SWEEPS, _MOST_SWEEPS = 2000, 100_000
# A larger group mixes more slowly and gets more sweeps, but only up to here, so that time stays linear.
_LARGE_GROUP = 270
MOST_PLAYERS = 2000
_KEPT = 1000
_SETTLED = 0.35


@dataclass(frozen=True)
class Fit:
    """Draws from the posterior, on the links' scales."""

    candidate: Candidate
    players: Floats  # draw, player, parameter
    means: Floats  # draw, parameter: the group's
    sds: Floats
    effective_draws: Floats  # player

    @property
    def newcomer(self) -> Normal:
        """What to expect of one more player from the same group."""
        variances = self.means.var(axis=0) + (self.sds**2).mean(axis=0)
        return Normal(self.means.mean(axis=0), np.diag(np.sqrt(variances)))

    @property
    def reliability(self) -> Floats:
        """By parameter, the correlation to expect between the players' estimates and their true values."""
        between = self.players.mean(axis=0).var(axis=0)
        return np.sqrt(between / (between + self.players.var(axis=0).mean(axis=0)))


def fit(
    candidate: Candidate, players: Sequence[Trials], pool: Pool, seed: int, effort: Effort = THOROUGH
) -> Fit:
    """Samples each player apart, which is the work to share out, and then the group from those draws."""
    require(len(players) <= MOST_PLAYERS, f"a fit takes at most {MOST_PLAYERS:,} players at once")
    candidate = candidate.suited_to(players)
    prior = Normal(candidate.centres, np.diag(candidate.spreads * np.hypot(1, USUAL_VARIETY)))
    so_far: Sequence[Draws | None] = [None] * len(players)
    for number in progress(range(effort.passes), candidate.title):
        work, jobs = partial(refine, candidate, prior, effort), list(zip(players, so_far, strict=True))
        so_far = draws = pool.map(work, jobs, derive(seed, "players", number), "Players")
        found = _fit_group(candidate, draws, prior, effort, derive(seed, "group", number))
        if number and _distance(prior, found.newcomer) < _SETTLED:
            break
        prior = found.newcomer
    return found


def _distance(old: Normal, new: Normal) -> float:
    """The largest change of a mean, in SDs, or of an SD, in its logarithm."""
    before, after = old.root.diagonal(), new.root.diagonal()
    return np.abs([(new.mean - old.mean) / before, np.log(after / before)]).max()


def _fit_group(candidate: Candidate, draws: Sequence[Draws], prior: Normal, effort: Effort, seed: int) -> Fit:
    log_weights, rng = [each.log_weights(prior) for each in draws], np.random.default_rng(seed)
    sweeps = int(np.clip(effort.sweeps * min(len(draws), _LARGE_GROUP), _FEWEST_SWEEPS, _MOST_SWEEPS))
    length, beforehand = (_KEPT // effort.chains, sweeps // _KEPT), (candidate.centres, candidate.spreads)
    chains = []
    for chain in range(effort.chains):
        share, count = slice(chain, None, effort.chains), 2 * effort.goal // effort.chains
        weighted = zip(draws, log_weights, strict=True)
        points = np.array([resampled(each.points[share], logs[share], count) for each, logs in weighted])
        log_prior = np.array([prior.log_density(each) for each in points])
        chosen, means, sds = _sample_group(points, log_prior, beforehand, length, rng)
        chains.append((points[np.arange(len(draws)), chosen], means, sds))
    players, means, sds = map(np.concatenate, zip(*chains, strict=True))
    return Fit(
        candidate, players, means, sds, np.array([effective_count(np.exp(logs)) for logs in log_weights])
    )


@kernel
def _sample_group(
    points: Floats,
    log_prior: Floats,
    beforehand: tuple[Floats, Floats],
    length: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[NDArray[np.int64], Floats, Floats]:
    """A Gibbs sampler in which each player moves among their own `points`, drawn under `log_prior`."""
    (players, choices, size), (centres, spreads), (kept, thinning) = points.shape, beforehand, length
    chosen = np.empty((kept, players), np.int64)
    means, sds = np.empty((kept, size)), np.empty((kept, size))
    current, mean, precision = np.zeros(players, np.int64), np.zeros(size), np.zeros(size)
    for sweep in range(-kept * thinning // 5, kept * thinning):
        for j in range(size):
            total = squares = 0.0
            for player in range(players):
                value = points[player, current[player], j]
                total, squares = total + value, squares + value * value
            certainty = players * precision[j] + spreads[j] ** -2
            mean[j] = (total * precision[j] + centres[j] * spreads[j] ** -2) / certainty
            mean[j] += rng.standard_normal() / np.sqrt(certainty)
            squares += players * mean[j] ** 2 - 2 * total * mean[j]
            squares += _VARIETY_WEIGHT * (USUAL_VARIETY * spreads[j]) ** 2
            precision[j] = rng.chisquare(players + _VARIETY_WEIGHT) / squares
        for player in range(players):
            for _ in range(2):
                held, offered = current[player], int(rng.random() * choices)
                gain = log_prior[player, held] - log_prior[player, offered]
                for j in range(size):
                    old, new = points[player, held, j] - mean[j], points[player, offered, j] - mean[j]
                    gain += 0.5 * precision[j] * (old * old - new * new)
                if rng.standard_exponential() > -gain:
                    current[player] = offered
        if sweep >= 0 and sweep % thinning == 0:
            for player in range(players):
                chosen[sweep // thinning, player] = current[player]
            for j in range(size):
                means[sweep // thinning, j], sds[sweep // thinning, j] = mean[j], precision[j] ** -0.5
    return chosen, means, sds
