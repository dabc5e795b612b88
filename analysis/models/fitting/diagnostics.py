"""Convergence of Markov chains, as defined by Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

Each function takes one quantity's draws as [chain, draw].
"""

import numpy as np
from scipy import fft, special, stats

from analysis.models.sarl.equations import Floats


def r_hat(chains: Floats) -> float:
    """Rank-normalised split R-hat: the larger of those for the draws and their distances from the median."""
    folded = np.abs(chains - np.median(chains))
    variances = (_variances(_split_scores(each)) for each in (chains, folded))
    return max(float(np.sqrt(total / within)) for within, total in variances)


def bulk_ess(chains: Floats) -> float:
    """The effective sample size for the centre of the distribution, with Geyer's monotone estimator."""
    scores = _split_scores(chains)
    length, (within, total) = scores.shape[1], _variances(scores)
    spectrum = np.abs(fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)) ** 2
    autocovariance = fft.irfft(spectrum).mean(axis=0)[:length] / length
    autocorrelation = np.r_[1, 1 - (within - autocovariance[1:]) / total]
    pair_sums = autocorrelation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pair_sums).clip(0).sum() - 1
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def _split_scores(chains: Floats) -> Floats:
    """Each chain cut in two, with every draw replaced by the normal score of its rank."""
    half = chains.shape[1] // 2
    halves = np.vstack([chains[:, :half], chains[:, -half:]])
    ranks = stats.rankdata(halves).reshape(halves.shape)
    return special.ndtri((ranks - 3 / 8) / (halves.size + 1 / 4))


def _variances(chains: Floats) -> tuple[float, float]:
    """The variance within chains, and that of the whole distribution."""
    within, length = chains.var(axis=1, ddof=1).mean(), chains.shape[1]
    return within, within * (length - 1) / length + chains.mean(axis=1).var(ddof=1)
