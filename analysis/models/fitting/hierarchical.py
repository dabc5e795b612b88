"""Hierarchical fits: on its link's scale, each parameter is normal among the players."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from analysis.compute.parallel import Pool
from analysis.compute.progress import progress
from analysis.models.data.players import MAX_PLAYERS
from analysis.models.data.trials import Trials
from analysis.models.fitting import diagnostics
from analysis.models.fitting.candidates import Candidate
from analysis.models.fitting.importance_sampling import (
    Draws,
    Normal,
    SamplerSettings,
    effective_sample_size,
    refine,
    resample,
)
from analysis.models.sarl.compiled import kernel
from analysis.models.sarl.equations import Floats
from analysis.statistics import require
from experiment_protocols.seeds import derive

THOROUGH = SamplerSettings(batch=1024, rounds=7, target_ess=1200, passes=6, chains=4, sweeps=12_500)
# Enough to predict, but not for intervals.
QUICK = SamplerSettings(batch=128, rounds=9, target_ess=80, passes=4, chains=1, sweeps=4000)

# The hyperprior of the players' variance is a scaled inverse chi-squared, around this share of `prior_sd`.
PRIOR_SD_RATIO, _PRIOR_DF = 0.7, 3
# The group's sampler tries SDs above the prior's. Its points come from a wider prior, so that it has enough
# of them in the tails. Without that, the chains disagree wherever the data say little.
_WIDENING = 1.4
_KEPT_DRAWS = 1000
_PRIOR_TOLERANCE = 0.35  # a pass that moves the prior less than this is the last


@dataclass(frozen=True)
class Fit:
    """Draws from the posterior, on the links' scales, one chain after another."""

    candidate: Candidate
    players: Floats  # draw, player, parameter
    means: Floats  # draw, parameter: the group's
    sds: Floats
    effective_draws: Floats  # player
    sampler: SamplerSettings

    @property
    def predictive(self) -> Normal:
        """The predictive distribution of a new player's parameters."""
        variances = self.means.var(axis=0) + (self.sds**2).mean(axis=0)
        return Normal(self.means.mean(axis=0), np.diag(np.sqrt(variances)))

    @property
    def r_hats(self) -> Floats:
        """By parameter, the larger R-hat of the group's mean and SD."""
        return self._diagnostic(diagnostics.r_hat).max(axis=0)

    @property
    def group_ess(self) -> Floats:
        """By parameter, the smaller effective sample size of the group's mean and SD."""
        return self._diagnostic(diagnostics.bulk_ess).min(axis=0)

    def _diagnostic(self, of_chains: Callable[[Floats], float]) -> Floats:
        both = self.means.T, self.sds.T
        return np.array(
            [[of_chains(draws.reshape(self.sampler.chains, -1)) for draws in each] for each in both]
        )

    @property
    def reliability(self) -> Floats:
        """By parameter, the correlation to expect between the players' estimates and their true values."""
        between = self.players.mean(axis=0).var(axis=0)
        return np.sqrt(between / (between + self.players.var(axis=0).mean(axis=0)))


def fit(
    candidate: Candidate,
    players: Sequence[Trials],
    pool: Pool,
    seed: int,
    sampler: SamplerSettings = THOROUGH,
) -> Fit:
    """Samples each player apart, which is the work to share out, and then the group from those draws."""
    require(len(players) <= MAX_PLAYERS, f"a fit takes at most {MAX_PLAYERS:,} players at once")
    candidate = candidate.adapted_to(players)
    prior = Normal(candidate.prior_means, np.diag(candidate.prior_sds * np.hypot(1, PRIOR_SD_RATIO)))
    previous: Sequence[Draws | None] = [None] * len(players)
    short_chains = sampler._replace(sweeps=sampler.sweeps // 10)  # enough to find the next prior
    for number in progress(range(sampler.passes), candidate.title):
        work, jobs = partial(refine, candidate, prior, sampler), list(zip(players, previous, strict=True))
        previous = draws = pool.map(work, jobs, derive(seed, "players", number), "Players")
        found = _fit_group(candidate, draws, prior, short_chains, derive(seed, "group", number)).predictive
        if number + 1 == sampler.passes or (number and _distance(prior, found) < _PRIOR_TOLERANCE):
            break
        prior = found
    return _fit_group(candidate, draws, prior, sampler, derive(seed, "group"))


def _distance(old: Normal, new: Normal) -> float:
    """The largest change of a mean, in SDs, or of an SD, in its logarithm."""
    before, after = old.cholesky.diagonal(), new.cholesky.diagonal()
    return np.abs([(new.mean - old.mean) / before, np.log(after / before)]).max()


def _fit_group(
    candidate: Candidate, draws: Sequence[Draws], prior: Normal, sampler: SamplerSettings, seed: int
) -> Fit:
    wide, rng = prior._replace(cholesky=_WIDENING * prior.cholesky), np.random.default_rng(seed)
    log_weights = [each.log_weights(wide) for each in draws]
    kept = _KEPT_DRAWS // sampler.chains
    length, hyperprior = (kept, max(sampler.sweeps // kept, 1)), (candidate.prior_means, candidate.prior_sds)
    chains = []
    for chain in range(sampler.chains):
        share, count = slice(chain, None, sampler.chains), 2 * sampler.target_ess
        weighted = zip(draws, log_weights, strict=True)
        points = np.array([resample(each.points[share], logs[share], count) for each, logs in weighted])
        table = np.dstack([points, np.array([wide.log_density(each) for each in points])])
        chains.append(_sample_group(table, hyperprior, length, rng))
    players, means, sds = map(np.concatenate, zip(*chains, strict=True))
    effective_draws = np.array([effective_sample_size(np.exp(each.log_weights(prior))) for each in draws])
    return Fit(candidate, players, means, sds, effective_draws, sampler)


@kernel
def _sample_group(
    table: Floats, hyperprior: tuple[Floats, Floats], length: tuple[int, int], rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Draws of the players, the means and the SDs, by Metropolis within Gibbs.

    Each player moves among their own rows of `table`. A row is a point, and then its log density under the
    prior that it was drawn for. `length` is the number of draws to keep, and the sweeps between two.
    """
    (prior_means, prior_sds), (kept, thinning) = hyperprior, length
    players, rows, size = len(table), table.shape[1], len(prior_means)
    points, means, sds = np.empty((kept, players, size)), np.empty((kept, size)), np.empty((kept, size))
    current, proposed = table[:, 0].copy(), table[:, 0].copy()
    mean, precision, picks = np.zeros(size), np.zeros(size), np.zeros(players, np.int64)
    for sweep in range(-kept * thinning // 5, kept * thinning):
        for j in range(size):
            total = squares = 0.0
            for player in range(players):
                total, squares = total + current[player, j], squares + current[player, j] ** 2
            mean_precision = players * precision[j] + prior_sds[j] ** -2
            mean[j] = (total * precision[j] + prior_means[j] * prior_sds[j] ** -2) / mean_precision
            mean[j] += rng.standard_normal() / np.sqrt(mean_precision)
            squares += players * mean[j] ** 2 - 2 * total * mean[j]
            squares += _PRIOR_DF * (PRIOR_SD_RATIO * prior_sds[j]) ** 2
            precision[j] = rng.chisquare(players + _PRIOR_DF) / squares
        for _ in range(2):
            for player in range(players):
                picks[player] = int(rng.random() * rows)
            # A large group's table outgrows the CPU's cache. In a loop of their own, the reads overlap.
            for j in range(size + 1):
                for player in range(players):
                    proposed[player, j] = table[player, picks[player], j]
            for player in range(players):
                log_ratio = current[player, size] - proposed[player, size]
                for j in range(size):
                    old, new = current[player, j] - mean[j], proposed[player, j] - mean[j]
                    log_ratio += 0.5 * precision[j] * (old * old - new * new)
                if rng.standard_exponential() > -log_ratio:
                    for j in range(size + 1):
                        current[player, j] = proposed[player, j]
        if sweep >= 0 and sweep % thinning == 0:
            for j in range(size):
                means[sweep // thinning, j], sds[sweep // thinning, j] = mean[j], precision[j] ** -0.5
                for player in range(players):
                    points[sweep // thinning, player, j] = current[player, j]
    return points, means, sds
