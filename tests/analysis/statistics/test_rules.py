import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from statsmodels.stats.anova import AnovaRM, anova_lm
from statsmodels.stats.contingency_tables import cochrans_q
from statsmodels.stats.multitest import multipletests

from analysis.statistics import NotComputable, apa
from analysis.statistics.anova import factorial_anova, one_way_anova, repeated_measures_anova
from analysis.statistics.descriptives import describe, within_participant_error_bars
from analysis.statistics.means import holm, independent_t, one_sample_t, paired_t
from analysis.statistics.nonparametric import cochran_q, friedman, kruskal_wallis, pearson_chi_square
from analysis.statistics.numerics import d_interval, eta_squared_interval
from analysis.statistics.reliability import cronbach_alpha
from analysis.statistics.survival import cox, kaplan_meier, log_rank

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators, st.lists(st.integers(2, 7), min_size=2, max_size=4), st.integers(2, 4))
def test_mixed_anova_agrees_with_type_three_regressions_on_contrasts(random, sizes, levels):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    table = random.normal(size=(len(groups), levels)) + groups[:, None] * np.arange(levels)
    total, *contrasts = [
        anova_lm(smf.ols("y ~ C(g, Sum)", pd.DataFrame({"y": y, "g": groups})).fit(), typ=3).sum_sq.to_numpy()
        for y in linalg.helmert(levels, full=True) @ table.T
    ]
    ours = repeated_measures_anova(table, groups)
    within, interaction = ours.within["sphericity_assumed"], ours.interaction["sphericity_assumed"]
    assert [within.ss, interaction.ss, within.ss_error] == pytest.approx(sum(contrasts))
    assert [ours.between.ss, ours.between.ss_error] == pytest.approx(total[1:])


@given(generators, st.integers(2, 12), st.integers(2, 9), st.sampled_from([1e-9, 1, 1e9]))
def test_anova_ignores_units_and_order_and_keeps_epsilon_in_bounds(random, subjects, levels, scale):
    table = random.normal(size=(subjects, levels))
    ours = repeated_measures_anova(table)
    moved = repeated_measures_anova((random.permutation(table, axis=1) + 1000) * scale)
    for name, test in ours.within.items():
        assert moved.within[name].p == pytest.approx(test.p, rel=1e-6)
    assert 1 / (levels - 1) <= ours.epsilon["greenhouse_geisser"] <= ours.epsilon["huynh_feldt"] + 1e-12
    assert ours.epsilon["huynh_feldt"] <= 1
    assert (ours.mauchly is not None) == (2 < levels <= subjects)


@settings(max_examples=8)
@given(generators, st.lists(st.integers(2, 3), min_size=2, max_size=3))
def test_several_factors_within_subjects_agree_with_statsmodels(random, counts):
    within = dict(zip("abc", counts, strict=False))
    rows = pd.MultiIndex.from_product([range(5), *map(range, counts)], names=["s", *within]).to_frame(False)
    rows["y"] = random.normal(size=len(rows))
    expected = AnovaRM(rows, "y", "s", list(within)).fit().anova_table["Pr > F"].to_dict()
    effects = factorial_anova(rows.y.to_numpy().reshape(5, -1), within, {}).effects
    assert {name: each.tests["sphericity_assumed"].p for name, each in effects.items()} == pytest.approx(
        expected
    )


@given(generators, st.integers(2, 6))
def test_error_bars_within_participants_pool_to_the_anovas_error_whatever_the_peoples_means(random, levels):
    table = random.normal(size=(8, levels))
    bars = within_participant_error_bars(np.vstack([table + random.normal(0, 50, (8, 1)), [np.nan] * levels]))
    ms_error = repeated_measures_anova(table).within["sphericity_assumed"].ms_error
    assert (bars.n, np.mean(bars.se**2)) == pytest.approx((8, ms_error / 8))
    assert bars.margin == pytest.approx(stats.t.ppf(0.975, 7) * bars.se)
    assert np.diff(bars.mean) == pytest.approx(np.diff(table.mean(axis=0)))


def test_huynh_feldt_counts_the_groups_as_spss_does():
    table = np.random.default_rng(1).normal(size=(15, 4)) * [1, 1, 3, 9]
    epsilon = repeated_measures_anova(table, np.arange(15) % 3).epsilon
    scaled = 3 * epsilon["greenhouse_geisser"]
    assert epsilon["huynh_feldt"] == pytest.approx((15 * scaled - 2) / (3 * (15 - 3 - scaled)))


@given(generators)
def test_two_levels_are_a_paired_t_test(random):
    table = random.normal(size=(9, 2))
    ours, expected = paired_t(*table.T), stats.ttest_rel(*table.T)
    assert (ours.t, *ours.ci95) == pytest.approx((expected.statistic, *expected.confidence_interval()))
    assert [test.p for test in repeated_measures_anova(table).within.values()] == pytest.approx([ours.p] * 4)


@given(generators)
def test_ranks_with_ties_agree_with_scipy_and_statsmodels(random):
    table = random.integers(0, 3, (12, 4))
    assert friedman(table).chi_sq == pytest.approx(stats.friedmanchisquare(*table.T).statistic, abs=1e-9)
    assert cochran_q(table % 2).p == pytest.approx(cochrans_q(table % 2).pvalue)


def test_holm_agrees_with_statsmodels():
    p_values = [0.04, 0.001, 0.7, 0.04, 0.03, 0.6]
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


@given(st.floats(0, 1e12), st.floats(1, 20), st.floats(1, 5000))
def test_the_interval_of_eta_squared_leaves_zero_when_the_test_is_significant(f, df, df_error):
    low, high = eta_squared_interval(f, df, df_error)
    assert 0 <= low <= high <= 1
    assert (low > 0) == (stats.f.sf(f, df, df_error) < 0.05)


@given(st.floats(-1e6, 1e6), st.integers(1, 5000))
def test_the_interval_of_d_holds_the_estimate(t, df):
    low, high = d_interval(t, df, 1)
    assert low < t < high
    assert (low > 0 or high < 0) == (stats.t.sf(abs(t), df) < 0.025)


def test_the_interval_of_d_covers_the_true_effect():
    random = np.random.default_rng(2)
    intervals = [
        independent_t(random.normal(0.8, 1, 12), random.normal(0, 1, 7)).pooled.d_ci95 for _ in range(400)
    ]
    assert 0.92 < np.mean([low < 0.8 < high for low, high in intervals]) < 0.98


@pytest.mark.parametrize(
    ("test", "data", "reason"),
    [
        (repeated_measures_anova, [np.full((5, 3), 0.1)], "do not vary"),
        (repeated_measures_anova, [np.add.outer([0.1, 0.7, 1.3], [0.1, 0.2, 0.3])], "do not vary"),
        (repeated_measures_anova, [[[1, 2], [3, np.nan]]], "fewer than two subjects"),
        (repeated_measures_anova, [[[1, 2], [3, 5]], ["a", "b"]], "no group has more than one"),
        (one_way_anova, [[1, 1, 2, 2], list("aabb")], "do not vary"),
        (factorial_anova, [np.c_[:6], {}, {"a": list("xxxxyy"), "b": list("ppqqpp")}], "has a y and b q"),
        (within_participant_error_bars, [[[1, 2], [3, np.nan]]], "fewer than two"),
        (cronbach_alpha, [[[1, 2], [2, 1]]], "same total"),
        (cronbach_alpha, [[[1], [2]]], "fewer than two items"),
        (friedman, [[[1, 1], [2, 2]]], "same value"),
        (kruskal_wallis, [[[1, 1], [1]]], "the same"),
        (pearson_chi_square, [[[4, 0], [5, 0]]], "one outcome"),
        (one_sample_t, [[0.3, 0.1 + 0.2]], "do not vary"),
        (describe, [[np.nan]], "no values"),
        (log_rank, [[9] * 4, [0] * 4, [0, 1] * 2], "nobody finished"),
        (log_rank, [[9] * 4, [1] * 4, [0, 1] * 2], "too few"),
        (cox, [[1, 2, 3, 4, 5, 6], [1] * 6, {"x": [0, 0, 0, 1, 1, 1]}], "infinite"),
        (cox, [[1, 2, 3, 4], [1] * 4, {"x": [0, 1, 0, 1], "y": [1, 0, 1, 0]}], "told apart"),
    ],
)
def test_no_answer_comes_with_a_reason(test, data, reason):
    with pytest.raises(NotComputable, match=reason):
        test(*data)


def test_a_curve_in_which_nobody_finished_has_no_median():
    curve = kaplan_meier([300, 300], [0, 0])
    assert (curve.median, curve.restricted_mean(300)) == (None, 300)


def test_apa_style():
    assert [apa.p_value(p) for p in (0.0004, 0.0496, 1)] == ["p < .001", "p = .050", "p > .999"]
    assert [apa.number(-0.001), apa.number(-1234.5), apa.bounded(-0.125)] == ["0.00", "−1,234.50", "−.13"]
    assert apa.t_test(one_sample_t([1, 2, 3, 6])).startswith("t(3) = 2.78, p = .069, d = 1.39, 95% CI [−0.")
    assert apa.reliability(cronbach_alpha([[1, 2], [2, 1], [4, 5], [5, 4]])).startswith(
        "Cronbach's α = .89, 95%"
    )
