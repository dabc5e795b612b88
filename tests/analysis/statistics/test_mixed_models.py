import contextlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.statistics import NotComputable, apa_models
from analysis.statistics.mixed_models import fit_mixed_model
from experiment_protocols.errors import PlaylabError

TRIALS = pd.read_csv(Path(__file__).parent / "tables" / "pd_trials.csv").assign(
    last=lambda rows: np.where(rows.opponent_last, "C", "D"),
    row=lambda rows: range(len(rows)),
    twice=lambda rows: 2 * rows.ci,
    revealing=lambda rows: rows.cooperated * (rows.ci > 0.8),
    always=1,
)
SINGULAR, SOUND = "log_rt ~ ci + (1 + ci | participant)", "log_rt ~ ci + (1 | participant)"


def test_the_first_sound_formula_is_taken_and_the_others_are_explained():
    failing = "log_rt ~ ci + (1 | row)"
    model = fit_mixed_model(TRIALS, [failing, SINGULAR, SOUND, "log_rt ~ ci"])
    assert (model.formula, model.singular) == (SOUND, False)
    assert apa_models.cautions(model) == [
        f"The model {failing} was not used, because row has 1,650 random effects for only 1,650 rows.",
        f"The model {SINGULAR} was not used, because the fit was singular.",
    ]


def test_a_singular_fit_is_given_as_such_where_there_is_no_other():
    model = fit_mixed_model(TRIALS, [SINGULAR, "log_rt ~ ci + (1 | always)"])
    assert (model.formula, model.singular) == (SINGULAR, True)
    assert "The fit is singular" in apa_models.cautions(model)[-1]


def test_a_factor_has_random_slopes_and_the_order_that_the_caller_gives_it():
    numeric = fit_mixed_model(
        TRIALS, "cooperated ~ opponent_last + (opponent_last | participant)", "binomial"
    )
    for levels, term in (
        (pd.Categorical(TRIALS["last"], ["D", "X", "C"]), "C"),
        (TRIALS["last"] == "C", "TRUE"),
    ):
        model = fit_mixed_model(
            TRIALS.assign(last=levels), "cooperated ~ last + (last | participant)", "binomial"
        )
        assert model.fixed[f"last{term}"] == numeric.fixed["opponent_last"]
        assert list(model.random["participant"].sd) == ["(Intercept)", f"last{term}"]


def test_counts_of_successes_give_the_fit_of_the_single_trials():
    counts = TRIALS.groupby(["participant", "ci"]).cooperated.agg(yes="sum", n="size").reset_index()
    summed = fit_mixed_model(
        counts.assign(no=counts.n - counts.yes), "cbind(yes, no) ~ ci + (1 | participant)", "binomial"
    )
    single = fit_mixed_model(TRIALS, "cooperated ~ ci + (1 | participant)", "binomial")
    assert summed.fixed["ci"].ci95 == pytest.approx(single.fixed["ci"].ci95, abs=1e-4)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([1e-4, 1, 1e4]))
def test_units_the_order_of_rows_and_incomplete_rows_change_no_test(seed, scale):
    changed = pd.concat([TRIALS.assign(ci=TRIALS.ci * scale), TRIALS[:5].assign(participant=None)])
    formula = "cooperated ~ ci + last + (1 | participant)"
    model, plain = (
        fit_mixed_model(rows, formula, "binomial")
        for rows in (changed.sample(frac=1, random_state=seed), TRIALS)
    )
    assert (model.n, model.n_missing) == (len(TRIALS), 5)
    assert model.fixed["ci"].statistic == pytest.approx(plain.fixed["ci"].statistic, abs=1e-3)


def test_a_term_that_others_determine_is_named():
    model = fit_mixed_model(TRIALS, "log_rt ~ ci + twice + (1 | participant)")
    assert (list(model.fixed), model.redundant) == (["(Intercept)", "ci"], ["twice"])


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("cooperated ~ revealing + (1 | participant)", "separates the two outcomes"),
        ("cooperated ~ revealing", "separates the two outcomes"),
        ("always ~ ci + (1 | participant)", "same value in every row"),
        ("cooperated ~ log(opponent_last)", "not a finite number"),
        ("cooperated ~ ci + twice + (twice | participant)", "other terms determine it"),
    ],
)
def test_data_that_give_no_fit_say_why(formula, reason):
    with pytest.raises(NotComputable, match=reason):
        fit_mixed_model(TRIALS, formula, "binomial")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log_rt + ci", "one response"),
        ("log_rt ~ ci last", "two names"),
        ("log_rt ~ ci + (1 | participant", "brackets do not match"),
        ("log_rt ~ ci + 1 | participant", "brackets of its own"),
        ("log_rt ~ ci + (ci || participant)", "uncorrelated"),
        ("log_rt ~ ci + (0 + ci | participant)", "without its random intercept"),
        ("log_rt ~ (ci | participant)", "no fixed effect"),
        ("log_rt ~ poly(ci, 2)", "poly\\(\\) is not available"),
        ("log_rt ~ log(last)", "holds text"),
        ("log_rt ~ log_rt", "cannot also be"),
        ("log_rt ~ cl", "no column 'cl'"),
        ("log_rt ~ factor(row)", "1,649 coefficients"),
    ],
)
def test_a_formula_that_cannot_be_read_is_refused(formula, message):
    with pytest.raises(PlaylabError, match=message):
        fit_mixed_model(TRIALS, formula)


PIECES = ["ci", "last", "participant", "(1|participant)", "log(", "I(", "cbind(", *"++*:/-^()|,~012` ."]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_formula_gives_a_model_or_a_message(terms):
    with contextlib.suppress(PlaylabError):
        assert fit_mixed_model(TRIALS[::10], f"log_rt ~ {terms}").fixed


def test_apa_style():
    model = fit_mixed_model(
        TRIALS, "cooperated ~ ci + opponent_last + condition + (1 | participant)", "binomial"
    )
    assert (
        apa_models.coefficient(model, "ci")
        == "b = 1.94, SE = 0.20, z = 9.87, p < .001, OR = 6.98, 95% CI [4.75, 10.27]"
    )
    table = apa_models.coefficient_table(model, {"ci": "Index"})
    assert table[2] == ["Index", "1.94", "0.20", "9.87", "< .001", "6.98", "[4.75, 10.27]"]
    linear = fit_mixed_model(TRIALS, SOUND)
    assert apa_models.coefficient(linear, "ci").startswith("b = 0.152, SE = 0.030, t(16")
    assert "restricted maximum likelihood" in apa_models.method(linear)
