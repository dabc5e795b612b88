from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from analysis.compute.parallel import Pool
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.fitting import likelihood
from analysis.models.fitting.candidates import ALTERNATIVES, MODEL_2005, SARL, SARL_WITH_LOOKS
from analysis.models.fitting.hierarchical import PRIOR_SD_RATIO, QUICK, THOROUGH, fit
from analysis.models.fitting.prediction import compare_predictions, predict, predict_by_strategies
from analysis.models.fitting.recovery import Recovery, simulate_players
from analysis.models.sarl.compiled import as_records
from analysis.models.sarl.parameters import MODELS
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import run_seeds, schedule_for, simulate
from experiment_protocols.protocol.loading import load_protocol

STUDY = load_protocol("dilemma").settings("dilemma")
NOISY = MODELS["sarl"].changed({"noise": 0.4})
_, FIXED_RATE, TIT_FOR_TAT, REGRESSION = ALTERNATIVES


def trials_of(moves, opponent_moves=None, zones=None, new_partner=(0,)):
    """Games of 70, 66, 12, 10. `zones` are the first game's looks."""
    moves, opponent_moves = (
        np.array(["CD".index(move) for move in each], np.int8) for each in (moves, opponent_moves or moves)
    )
    counts = np.full(len(moves), NO_GAZE)
    counts[0] = NO_GAZE if zones is None else len(zones)
    payoffs, fresh = np.tile([70.0, 66, 12, 10], (len(moves), 1)), np.isin(range(len(moves)), new_partner)
    return Trials(
        payoffs,
        moves,
        opponent_moves,
        fresh,
        np.ones(len(moves), bool),
        counts,
        np.array(zones or [], np.int8),
    )


def likelihoods(model, trials, repeats=1):
    return likelihood.trial_likelihoods(as_records(model.parameters, repeats), model.looks, trials, 1)


def likelihoods_at(candidate, trials, *values):
    point = [free.to_link(value) for free, value in zip(candidate.free, values, strict=True)]
    return candidate.likelihoods(np.array([point], float), trials, 1)[0]


def test_the_likelihood_of_a_look_and_a_choice_by_hand():
    model = MODELS["sarl"].changed({"noise": 1, "epsilon": 0.02})
    # At first both values are 100, so each move has odds of 1/4, and another look a probability of 0.6.
    # A look at R (1 in 4) lifts V(C) by 0.02 x (100 x 66 x 0.5 - 100) = 64.
    assert likelihoods(model, trials_of("C", zones=[]))[0, 0] == approx(0.2)
    assert likelihoods(model, trials_of("C", zones=[1]))[0, 0] == approx(
        0.6 / 4 * special.expit(0.64 - np.log(4))
    )


def test_the_likelihood_of_a_choice_is_the_sum_over_all_looks_and_the_rate_in_play():
    model = NOISY.changed({"max_looks": 4, "epsilon": 0.03})
    every = [list(zones) for length in range(5) for zones in product(range(4), repeat=length)]
    exact = [sum(likelihoods(model, trials_of(move, zones=zones))[0, 0] for zones in every) for move in "CD"]
    assert sum(exact) == approx(1)
    sampled = likelihoods(model, trials_of("C"), repeats=2000)
    assert sampled.mean() == approx(exact[0], abs=0.003) and sampled.std() < 0.05
    runs = 40_000
    schedule = schedule_for(STUDY, [1])._replace(
        payoffs=np.tile([70.0, 66, 12, 10], (runs, 1, 1)),
        new_partner=np.array([True]),
        draws=np.zeros((runs, 1)),
        seeds=np.array(run_seeds(1, runs)),
    )
    assert np.mean(play(model, schedule).moves == 0) == approx(exact[0], abs=0.008)


@pytest.mark.parametrize("model", [NOISY, MODELS["2005"].changed({"k": 0.002})])
def test_predictions_are_calibrated_on_the_models_own_play(model):
    players = [trials.without_looks() for trials in simulate(model, STUDY, run_seeds(1, 150)).trials]
    given = np.concatenate([likelihoods(model, trials, 4).mean(axis=0) for trials in players])
    cooperated = np.concatenate([trials.moves[trials.scored] == 0 for trials in players])
    predicted = np.where(cooperated, given, 1 - given)
    for third in np.array_split(np.argsort(predicted), 3):
        assert cooperated[third].mean() == approx(predicted[third].mean(), abs=0.02)


def test_the_alternatives_by_hand():
    trials = trials_of("CCDC", opponent_moves="CDDC", new_partner=(0, 3))
    assert likelihoods_at(FIXED_RATE, trials, 0.3) == approx([0.3, 0.3, 0.7, 0.3])
    assert likelihoods_at(TIT_FOR_TAT, trials, 0.9, 0.6) == approx([0.6, 0.9, 0.9, 0.6])
    # The index is 0.9, so its term is 5 x 0.4 = 2.
    assert likelihoods_at(REGRESSION, trials, -1, 5, 0.5, 2) == approx(special.expit([1, 3.5, 0.5, 1]))


def test_a_new_partner_resets_the_belief_but_not_the_weights():
    trials = trials_of("DD", new_partner=(0, 1))
    # With w(P) = 56 after one game: 0.5 x (6600 + 1000 - 7000 - 56 x 12) = -36
    assert likelihoods_at(MODEL_2005, trials, 0.5, 0.4, 100, 0.5, 0.01)[1] == approx(special.expit(0.36))


def test_one_players_posterior_matches_numerical_integration():
    fitted = fit(FIXED_RATE, [trials_of("C" * 4 + "D" * 26)], Pool(), 1)
    grid = np.linspace(-8, 4, 1201)
    sds = PRIOR_SD_RATIO * 2 * np.sqrt(3 / stats.chi2.ppf((np.arange(200) + 0.5) / 200, 3))
    prior = stats.norm.pdf(grid[:, None], 0, np.hypot(2, sds)).mean(axis=1)
    sums = np.cumsum(prior * special.expit(grid) ** 4 * special.expit(-grid) ** 26)
    expected = grid[np.searchsorted(sums / sums[-1], [0.05, 0.5, 0.95])]
    assert np.quantile(fitted.players, [0.05, 0.5, 0.95]) == approx(expected, abs=0.1)


def test_looks_identify_what_the_docs_say_with_honest_intervals():
    truth, players = simulate_players("sarl", STUDY, 40, seed=4)
    recovery = Recovery(truth, fit(SARL_WITH_LOOKS, players, Pool(), 1, THOROUGH.with_draws(400)))
    r = {free.name: r for free, r in zip(recovery.fit.candidate.free, recovery.correlations, strict=True)}
    assert min(r["beta"], r["k"], r["noise"]) >= 0.8 > r["a_bu"]
    assert 0.9 <= recovery.coverage.mean() <= 0.99
    assert recovery.fit.reliability == approx(recovery.correlations, abs=0.25)
    low, high = np.quantile(recovery.fit.means, [0.005, 0.995], axis=0)
    assert ((low < truth.mean(axis=0)) & (truth.mean(axis=0) < high)).all()


def test_the_priors_follow_the_unit_of_the_payoffs():
    players = simulate(NOISY, STUDY, run_seeds(1, 3)).trials
    in_cents = [trials._replace(payoffs=trials.payoffs * 128) for trials in players]
    first, second = (predict(MODEL_2005, each, Pool(), 1).losses for each in (players, in_cents))
    assert first == approx(second, rel=1e-3)


@pytest.mark.parametrize(
    "candidate",
    [SARL_WITH_LOOKS, SARL, *ALTERNATIVES, None],
    ids=lambda each: each.title if each else "Mixture",
)
def test_nothing_held_out_reaches_the_fit_or_an_earlier_prediction(candidate):
    players = [trials.first(40) for trials in simulate(NOISY, STUDY, run_seeds(1, 3)).trials]
    start, later = 34, np.arange(40) >= 34  # the last 6 of 20 analysed games

    def rewritten(trials):
        kept = trials.first(start)
        return trials._replace(
            payoffs=trials.payoffs * np.where(np.arange(40) > start, 2, 1)[:, None],
            moves=trials.moves ^ later,
            opponent_moves=trials.opponent_moves ^ later,
            look_counts=np.r_[kept.look_counts, [1] * 6],
            zones=np.r_[kept.zones, [3] * 6].astype(np.int8),
        )

    before, after = (
        (predict(candidate, each, Pool(), 1) if candidate else predict_by_strategies(each)).likelihoods
        for each in (players, list(map(rewritten, players)))
    )
    assert np.shape(before) == (3, 6)
    assert np.array(before)[:, 0] == approx(1 - np.array(after)[:, 0], abs=1e-12)


def test_the_model_that_played_predicts_best():
    group = simulate(NOISY.changed({"noise": 0.2}), STUDY, run_seeds(1, 10))
    titles = [prediction.title for prediction in compare_predictions(group, Pool(), 1)]
    assert {*titles[:2]} == {SARL_WITH_LOOKS.title, SARL.title}


@pytest.mark.parametrize("moves", ["D" * 60, "C" * 60, "C"])
@pytest.mark.parametrize("candidate", [SARL, *ALTERNATIVES], ids=lambda each: each.title)
def test_players_who_never_vary_get_finite_estimates(candidate, moves):
    fitted = fit(candidate, [trials_of(moves)] * 2, Pool(), 1, QUICK)
    assert np.isfinite(fitted.players).all() and np.isfinite(fitted.means).all()
