"""Strategy frequency estimation, after Dal Bó and Fréchette (2011).

Each participant follows one strategy in all supergames, and makes the other move with one probability, the
tremble. This module needs no numba, so a first call is as quick as a later one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from analysis.models.sarl.equations import Floats
from analysis.statistics import require
from experiment_protocols.tasks.dilemma.payoffs import MOVE_LETTERS

RESAMPLES = 1000
_BATCH_CELLS = 20_000  # resamples times participants in one run of EM, which then fits the CPU's cache
_START_TREMBLES = np.array([0.01, 0.05, 0.15, 0.3, 0.45])
_MIN_TREMBLE = 1e-12
_MAX_ITERATIONS = 20_000
# EM stops once no share and no tremble moves further than this in one iteration.
_TOLERANCE, _BOOTSTRAP_TOLERANCE = 1e-8, 2e-5


class Strategy(NamedTuple):
    """A state machine that starts each supergame in state 0."""

    description: str
    moves: str  # by state
    successors: tuple[tuple[int, int, int, int], ...]  # by state, after CC, CD, DC and DD (own move first)


STRATEGIES = {
    "ALLD": Strategy("Always defect", "D", ((0, 0, 0, 0),)),
    "ALLC": Strategy("Always cooperate", "C", ((0, 0, 0, 0),)),
    "GRIM": Strategy("Grim trigger", "CD", ((0, 1, 1, 1), (1, 1, 1, 1))),
    "TFT": Strategy("Tit-for-tat", "CD", ((0, 1, 0, 1), (0, 1, 0, 1))),
    "WSLS": Strategy("Win-stay, lose-shift", "CD", ((0, 1, 1, 0), (0, 1, 1, 0))),
    "T2": Strategy("Two-round punishment", "CDD", ((0, 1, 1, 1), (2, 2, 2, 2), (0, 0, 0, 0))),
}


@dataclass(frozen=True)
class StrategyEstimate:
    """Maximum-likelihood estimates, with 95% bootstrap percentile intervals."""

    shares: dict[str, float]
    tremble: float
    shares_ci95: dict[str, tuple[float, float]] | None  # None without resamples, or with one to resample
    tremble_ci95: tuple[float, float] | None
    participants: int
    groups: int | None  # of people who played each other
    decisions: int
    log_likelihood: float
    indistinguishable: list[list[str]]
    """Sets of strategies that fit every participant equally well. Their total share is split evenly."""


class Mixture(NamedTuple):
    """Several fits of the model, a row each."""

    shares: Floats  # fit, strategy
    trembles: Floats


def estimate_strategies(
    decisions: pd.DataFrame | Mapping[str, ArrayLike], resamples: int = RESAMPLES, seed: int = 1
) -> StrategyEstimate:
    """The shares of STRATEGIES among these participants. Raises NotComputable if the rows cannot give them.

    `decisions` has a row a round, with `participant`, and `choice` and `opponent_choice` as C or D. Optional
    columns: `block` and `supergame`, either of which starts the strategies afresh, `period` (or the rows are
    in order), and `training`, whose rows the strategies react to but are not scored on. With a `group` in
    every row, the bootstrap resamples groups.
    """
    errors, counts, groups = _count_errors(pd.DataFrame(decisions))
    units = np.arange(len(counts)) if groups is None else groups
    mixture, log_likelihood = fit_mixture(errors, counts)
    names, ties = list(STRATEGIES), [tie for tie in _ties(errors) if mixture.shares[0, tie].sum() > 0.001]
    shares_ci95 = tremble_ci95 = None
    if resamples and units.max() > 0:
        fits = _bootstrap(errors, counts, units, mixture.trembles[0], resamples, np.random.default_rng(seed))
        shares_ci95 = dict(zip(names, map(_interval, fits.shares.T), strict=True))
        tremble_ci95 = _interval(fits.trembles)
        for tie in ties:  # any one of them could hold all of their share, or none
            whole = 0.0, _interval(fits.shares[:, tie].sum(axis=1))[1]
            shares_ci95 |= {names[strategy]: whole for strategy in tie}
    return StrategyEstimate(
        dict(zip(names, mixture.shares[0].round(6).tolist(), strict=True)),
        round(float(mixture.trembles[0]), 6),
        shares_ci95,
        tremble_ci95,
        len(counts),
        None if groups is None else int(groups.max()) + 1,
        int(counts.sum()),
        round(log_likelihood, 6),
        [[names[strategy] for strategy in tie] for tie in ties],
    )


def deviations(moves: NDArray, opponent_moves: NDArray, starts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """[round, strategy]: whether the move differs from the strategy's. `starts` marks first rounds."""
    outcomes = 2 * moves + opponent_moves
    # A fifth input leads every state back to the start.
    inputs = np.where(starts[1:], 4, outcomes[:-1]).tolist()

    def prescribed(strategy: Strategy) -> NDArray[np.int64]:
        table = [(*row, 0) for row in strategy.successors]
        states = accumulate(inputs, lambda state, seen: table[state][seen], initial=0)
        return np.array([MOVE_LETTERS.index(move) for move in strategy.moves])[list(states)]

    return np.column_stack([prescribed(strategy) != moves for strategy in STRATEGIES.values()])


def fit_mixture(errors: Floats, counts: Floats) -> tuple[Mixture, float]:
    """The best fit and its log-likelihood, from [participant, strategy] deviations in `counts` decisions."""
    # For one tremble the likelihood is concave in the shares, so only the tremble needs several starts.
    fits = _em(errors, counts, np.ones((len(_START_TREMBLES), len(counts))), _START_TREMBLES, _TOLERANCE)
    log_likelihoods = (
        np.log(_joint(errors, fits).sum(axis=1)).sum(axis=1)
        + errors.min(axis=1).sum() * np.log(fits.trembles / (1 - fits.trembles))
        + counts.sum() * np.log1p(-fits.trembles)
    )
    best = log_likelihoods.argmax()
    return Mixture(fits.shares[[best]], fits.trembles[[best]]), float(log_likelihoods[best])


def posteriors(errors: Floats, mixture: Mixture) -> Floats:
    """[fit, strategy, participant]: the probability that the participant follows the strategy."""
    joint = _joint(errors, mixture)
    return joint / joint.sum(axis=1, keepdims=True)


def _joint(errors: Floats, mixture: Mixture) -> Floats:
    """Share times likelihood, relative to the likelihood of each participant's closest strategy."""
    excess = np.ascontiguousarray((errors - errors.min(axis=1, keepdims=True)).T)
    log_odds = np.log(mixture.trembles / (1 - mixture.trembles))
    # Both floors keep the product above the subnormal numbers, which are slow, and its sum above zero.
    likelihoods = np.exp(np.maximum(log_odds[:, None, None] * excess, -400))
    return np.maximum(mixture.shares, 1e-100)[:, :, None] * likelihoods


def _em(errors: Floats, counts: Floats, weights: NDArray, trembles: Floats, tolerance: float) -> Mixture:
    """Expectation-maximisation for each row of [fit, participant] `weights`, from equal shares."""
    fits = Mixture(np.full((len(weights), len(STRATEGIES)), 1 / len(STRATEGIES)), trembles.copy())
    active = np.arange(len(weights))
    for _ in range(_MAX_ITERATIONS):
        old, weight = Mixture(fits.shares[active], fits.trembles[active]), weights[active]
        members = posteriors(errors, old) * weight[:, None]
        shares = members.sum(axis=2) / weight.sum(axis=1, keepdims=True)
        trembles = (np.einsum("fsp,ps->f", members, errors) / (weight @ counts)).clip(_MIN_TREMBLE, 0.5)
        fits.shares[active], fits.trembles[active] = shares, trembles
        change = np.maximum(np.abs(shares - old.shares).max(axis=1), np.abs(trembles - old.trembles))
        if not len(active := active[change > tolerance]):
            break
    return fits


def _bootstrap(
    errors: Floats, counts: Floats, units: NDArray, tremble: float, resamples: int, rng: np.random.Generator
) -> Mixture:
    """`units` numbers each participant's independent unit, from 0."""
    size, batch, parts = units.max() + 1, max(_BATCH_CELLS // len(counts), 1), []
    for done in range(0, resamples, batch):
        weights = rng.multinomial(size, np.full(size, 1 / size), min(batch, resamples - done))[:, units]
        parts.append(_em(errors, counts, weights, np.full(len(weights), tremble), _BOOTSTRAP_TOLERANCE))
    return Mixture(*map(np.concatenate, zip(*parts, strict=True)))


def _count_errors(decisions: pd.DataFrame) -> tuple[Floats, Floats, NDArray | None]:
    """Each participant's deviations from each strategy, their number of scored decisions, and any group."""
    for column in ("participant", "choice", "opponent_choice"):
        require(column in decisions, f"there is no column {column}")
    require(len(decisions), "there is no decision")
    keys = [key for key in ("participant", "block", "supergame", "period") if key in decisions]
    rows = decisions.sort_values(keys, kind="stable")
    moves, opponent_moves = (
        pd.Index(list(MOVE_LETTERS)).get_indexer(pd.Index(rows[column]))
        for column in ("choice", "opponent_choice")
    )
    require(min(moves.min(), opponent_moves.min()) >= 0, "a move is missing, or is neither C nor D")
    people = pd.factorize(rows["participant"], use_na_sentinel=False)[0]
    starts = ~rows.duplicated([key for key in keys if key != "period"]).to_numpy()
    if "period" in rows:
        repeated = rows["period"].diff().eq(0).to_numpy() & ~starts
        require(not repeated.any(), "a participant has the same period twice in one supergame")
    scored = rows["training"].to_numpy() == 0 if "training" in rows else np.ones(len(rows), bool)
    require(scored.any(), "there is no decision outside training")
    by_person = pd.DataFrame(deviations(moves, opponent_moves, starts)[scored]).groupby(people[scored])
    groups = None
    if "group" in rows and rows["group"].notna().all():
        groups = pd.factorize(rows["group"][scored].groupby(people[scored]).first())[0]
    return by_person.sum().to_numpy(np.float64), by_person.size().to_numpy().astype(np.float64), groups


def _ties(errors: Floats) -> list[list[int]]:
    equal = {tuple(np.flatnonzero((errors == column[:, None]).all(axis=0)).tolist()) for column in errors.T}
    return [list(strategies) for strategies in sorted(equal) if len(strategies) > 1]


def _interval(draws: Floats) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975]).round(4).tolist()
    return low, high
