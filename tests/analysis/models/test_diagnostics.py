import numpy as np
import pytest
from pytest import approx
from scipy.signal import lfilter

from analysis.models.data.players import Group, Player
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.fitting.candidates import MODEL_2005
from analysis.models.fitting.diagnostics import bulk_ess, r_hat
from analysis.models.fitting.hierarchical import THOROUGH, Fit
from analysis.models.report.estimates import fit_section
from analysis.models.report.output import as_text

NOISE = np.random.RandomState(1).normal(size=(4, 250))
ONE_CHAIN = np.array([[1], [0], [0], [0]])
CHAINS = {
    "independent": NOISE,
    "autocorrelated": lfilter([1], [1, -0.8], NOISE),
    "one shifted": NOISE + ONE_CHAIN,
    "one wider": NOISE * (1 + 3 * ONE_CHAIN),
    "all drifting": NOISE + np.linspace(0, 2, 250),
}


@pytest.mark.parametrize(
    ("name", "expected_r_hat", "expected_ess"),
    [
        ("independent", 0.999937, 1077.2),
        ("autocorrelated", 1.011379, 159.3),
        ("one shifted", 1.113506, 23.9),
        ("one wider", 1.204571, 1047.8),
        ("all drifting", 1.121169, 21.9),
    ],
)
def test_against_arviz_0_23(name, expected_r_hat, expected_ess):
    assert r_hat(CHAINS[name]) == approx(expected_r_hat, abs=1e-5)
    assert bulk_ess(CHAINS[name]) == approx(expected_ess, rel=0.03)


@pytest.mark.parametrize("level", ["means", "sds", None])
def test_the_user_is_told_which_parameter_has_not_converged(level):
    draws = {name: np.tile(NOISE.reshape(-1, 1), 5) / 10 + 1 for name in ("means", "sds")}
    if level:
        draws[level][:250, 1] += 0.1
    fit = Fit(MODEL_2005, draws["means"][:, None], **draws, effective_draws=[1200], sampler=THOROUGH)
    trials = Trials(*[None] * 4, np.array([True]), np.array([NO_GAZE]), None)
    said = " ".join(as_text([fit_section(Group("person", [Player("A", trials)], False), fit)]).split())
    assert ("estimates of beta have not converged" in said) == ("--draws 4800" in said) == bool(level)
