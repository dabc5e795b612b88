"""One player's posterior, by adaptive multiple importance sampling.

It needs no gradient and no starting guess, and a sampled likelihood only costs it some efficiency.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.stats import qmc

from analysis.models.data.trials import Trials
from analysis.models.fitting.candidates import Candidate
from analysis.models.sarl.equations import Floats

_LINK_LIMIT = 30.0  # on a link's scale; beyond it a probability would round to 0 or 1
_TEMPERING_POWERS = 0.6 ** np.arange(16)
_COVARIANCE_INFLATION = 1.25
_SOBOL_BITS = 30


class Normal(NamedTuple):
    """A multivariate normal distribution."""

    mean: Floats
    cholesky: Floats  # the Cholesky factor of its covariance

    def log_density(self, points: Floats) -> Floats:
        standard = np.einsum("ij,nj->ni", np.linalg.inv(self.cholesky), points - self.mean)
        return -0.5 * np.einsum("ni,ni->n", standard, standard) - np.log(self.cholesky.diagonal()).sum()

    def draw(self, rng: np.random.Generator, count: int, chains: int) -> Floats:
        """Quasi-random points, which cover the distribution more evenly than random ones.

        Point i belongs to chain i % chains, and each chain's points are randomised independently.
        """
        size = len(self.mean)
        shifts = rng.integers(2**_SOBOL_BITS, size=(chains, size))
        cube = ((_sobol(count // chains, size)[:, None] ^ shifts) + 0.5) / 2**_SOBOL_BITS
        steps = np.einsum("ij,nj->ni", self.cholesky, special.ndtri(cube.reshape(-1, size)))
        return (self.mean + steps).clip(-_LINK_LIMIT, _LINK_LIMIT)


@cache
def _sobol(count: int, size: int) -> NDArray[np.int64]:
    """The first points of Sobol's sequence, as whole numbers."""
    return (qmc.Sobol(size, scramble=False).random(count) * 2**_SOBOL_BITS).astype(np.int64)


class SamplerSettings(NamedTuple):
    """How many draws a fit takes."""

    batch: int  # draws a round: a power of 2 for each chain
    rounds: int  # at most, in each pass
    target_ess: int  # effective draws, at which a pass ends early
    passes: int  # at most; each takes its prior from the group that the last one found
    chains: int  # of the group's sampler, each on a share of the draws, so that sampling error shows
    sweeps: int  # of each chain

    def with_draws(self, target_ess: int) -> "SamplerSettings":
        """For another number of effective draws for each player, with the other limits in proportion."""
        factor = target_ess / self.target_ess
        rounds, sweeps = (math.ceil(factor * limit) for limit in (self.rounds, self.sweeps))
        return self._replace(target_ess=target_ess, rounds=max(rounds, self.rounds), sweeps=sweeps)


class Draws(NamedTuple):
    """Equal batches, one from each proposal."""

    points: Floats
    log_likelihood: Floats
    proposals: tuple[Normal, ...]
    log_mixture: Floats  # the proposals' summed density

    def log_weights(self, prior: Normal) -> Floats:
        """The importance weights under this prior, scaled so that the largest is 1."""
        logs = self.log_likelihood + prior.log_density(self.points) - self.log_mixture
        return logs - logs.max()


def effective_sample_size(weights: Floats) -> Floats:
    """Kish's formula, over the last axis."""
    return weights.sum(axis=-1) ** 2 / (weights**2).sum(axis=-1)


def refine(
    candidate: Candidate, prior: Normal, sampler: SamplerSettings, job: tuple[Trials, Draws | None], seed: int
) -> Draws:
    """Adds batches to the player's draws until they describe the posterior under this prior."""
    (trials, draws), rng = job, np.random.default_rng(seed)
    if draws is None:
        draws = Draws(np.empty((0, len(prior.mean))), np.empty(0), (), np.empty(0))
    for _ in range(sampler.rounds):
        proposal = prior
        if draws.proposals:
            log_weights = draws.log_weights(prior)
            if effective_sample_size(np.exp(log_weights)) >= sampler.target_ess:
                break
            proposal = _fit_proposal(draws.points, log_weights)
        points = proposal.draw(rng, sampler.batch, sampler.chains)
        likelihoods = candidate.likelihoods(points, trials, int(rng.integers(2**53)))
        draws = _add_batch(draws, proposal, points, np.log(likelihoods).sum(axis=1))
    return draws


def resample(points: Floats, log_weights: Floats, count: int) -> Floats:
    """`count` points of equal weight, by systematic resampling."""
    cumulative = np.exp(log_weights - log_weights.max()).cumsum()
    return points[np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])]


def _fit_proposal(points: Floats, log_weights: Floats) -> Normal:
    """While a few draws hold all the weight, tempers the weights until enough count for a covariance."""
    for power in _TEMPERING_POWERS:
        weights = np.exp(power * log_weights)
        if effective_sample_size(weights) >= 3 * points.shape[1] + 5:
            break
    weights /= weights.sum()
    mean = np.einsum("n,ni->i", weights, points)
    covariance = np.einsum("ni,nj->ij", (points - mean) * weights[:, None], points - mean)
    return Normal(mean, np.linalg.cholesky(_COVARIANCE_INFLATION * covariance + 1e-6 * np.eye(len(mean))))


def _add_batch(draws: Draws, proposal: Normal, points: Floats, log_likelihood: Floats) -> Draws:
    proposals = (*draws.proposals, proposal)
    earlier = np.logaddexp(draws.log_mixture, proposal.log_density(draws.points))
    later = np.logaddexp.reduce([each.log_density(points) for each in proposals])
    return Draws(
        np.concatenate([draws.points, points]),
        np.concatenate([draws.log_likelihood, log_likelihood]),
        proposals,
        np.concatenate([earlier, later]),
    )
