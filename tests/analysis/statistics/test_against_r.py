"""The values that R 4.2.2 (car, survival, afex, lme4, psych) gives for synthetic tables."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from analysis.statistics.means import independent_t
from analysis.statistics.nonparametric import cochran_q, pearson_chi_square
from analysis.statistics.reliability import cronbach_alpha
from analysis.statistics.survival import cox, kaplan_meier, log_rank
from app.cli.main import main

TABLES = Path(__file__).parent / "tables"
EXPECTED = json.loads((TABLES / "expected.json").read_text(encoding="utf-8"))
EXPECTED_MODELS = json.loads((TABLES / "expected_models.json").read_text(encoding="utf-8"))
EXPECTED_MORE = json.loads((TABLES / "expected_more.json").read_text(encoding="utf-8"))
GAMES = pd.read_csv(TABLES / "platformer.csv")
OUR_NAMES = {"huynh_feldt_spss": "huynh_feldt", "p_r": "p"}
OTHER_VARIANTS = ("lecoutre", "not_wanted", "uncapped", "without_tie", "tukey")


def assert_matches(ours, expected):
    if not isinstance(expected, dict):
        assert ours == pytest.approx(expected, rel=1e-6, abs=1e-300)
        return
    for key, value in expected.items():
        if not any(variant in key for variant in OTHER_VARIANTS):
            assert_matches(ours[OUR_NAMES.get(key, key)], value)


@pytest.fixture
def printed(capsys):
    def run(table, *words):
        assert main(["stats", str(TABLES / table), *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def stats(printed):
    def run(table, value, within, *more):
        return printed(table, "--value", value, "--subject", "participant", "--within", within, *more)

    return run


@pytest.mark.parametrize("value", EXPECTED["descriptives"])
def test_descriptives(stats, value):
    ours = stats("platformer.csv", value, "game")["descriptives"]
    for level in ours.values():
        level["quartiles_type6_spss"] = [level["q1"], level["median"], level["q3"]]
    assert_matches(ours, EXPECTED["descriptives"][value])


@pytest.mark.parametrize("value", EXPECTED["friedman"])
def test_friedman(stats, value):
    assert_matches(stats("platformer.csv", value, "game")["friedman"], EXPECTED["friedman"][value])


def test_repeated_measures_anova(stats):
    assert_matches(
        stats("platformer.csv", "unique_states", "game")["anova"], EXPECTED["rm_anova_unique_states"]
    )


def test_mixed_anova(stats):
    ours = stats("pd_cooperation.csv", "coop_rate", "ci", "--between", "group")["anova"]
    assert_matches(ours, EXPECTED["mixed_anova_coop_rate"])


def test_factorial_anova_as_afex(stats):
    more = "--within", "ci", "--between", "framing", "--between", "feedback"
    effects = stats("pd_factorial.csv", "cooperation", "block", *more)["anova"]["effects"]
    assert list(effects) == list(EXPECTED_MODELS["pd_factorial.csv"])
    assert_matches(effects, EXPECTED_MODELS["pd_factorial.csv"])
    corrected = {name: effect["greenhouse_geisser"] for name, effect in effects.items()}
    assert_matches(corrected, EXPECTED_MORE["greenhouse_geisser"])


def test_factors_between_subjects_alone_as_afex(printed):
    words = (
        "--value",
        "cooperation",
        "--subject",
        "participant",
        "--between",
        "framing",
        "--between",
        "feedback",
    )
    assert_matches(printed("pd_factorial.csv", *words)["anova"]["effects"], EXPECTED_MORE["between_alone"])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        *EXPECTED_MODELS["pd_trials.csv"].items(),
        *((formula, {"fixed": terms}) for formula, terms in EXPECTED_MORE["models"].items()),
    ],
)
def test_mixed_models_as_lme4(printed, formula, expected):
    family = "binomial" if formula.startswith("cooperated") else "gaussian"
    ours = printed("pd_trials.csv", "--formula", formula, "--family", family)
    assert list(ours["fixed"]) == list(expected["fixed"])
    for term, values in expected["fixed"].items():
        assert {key: ours["fixed"][term][key] for key in values} == pytest.approx(values, abs=1e-3)
    if "log_likelihood" in expected:
        assert ours["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-3)


def test_cronbachs_alpha_as_psych():
    cells = pd.read_csv(TABLES / "pd_factorial.csv")
    scale = cronbach_alpha(cells.pivot(index="participant", columns=["block", "ci"], values="cooperation"))
    assert_matches([scale.alpha, *scale.alpha_ci95], EXPECTED_MORE["alpha"])


def test_success():
    assert_matches(
        asdict(pearson_chi_square(pd.crosstab(GAMES.game, GAMES.success))), EXPECTED["success"]["pearson"]
    )
    q = cochran_q(GAMES.pivot(index="participant", columns="game", values="success"))
    assert_matches({"Q": q.chi_sq, "df": q.df, "p": q.p}, EXPECTED["success"]["cochran_q"])


def test_the_chi_square_of_the_thesis():
    assert round(pearson_chi_square([(won, 32 - won) for won in (26, 27, 27, 25, 29, 26)]).chi_sq, 2) == 2.10


@pytest.mark.parametrize(("aoi", "expected"), EXPECTED["t_tests_human_minus_model"].items())
def test_t_tests(aoi, expected):
    looks = (
        pd.read_csv(TABLES / "pd_fixations.csv").set_index(["aoi", "group"]).fixations_per_game.sort_index()
    )
    ours = asdict(independent_t(looks[aoi, "human"], looks[aoi, "model"]))
    assert_matches(ours | {"levene_mean_spss": ours["levene"]}, expected)


@pytest.mark.parametrize(("game", "expected"), EXPECTED["survival"]["kaplan_meier"].items())
def test_kaplan_meier(game, expected):
    played = GAMES[GAMES.game == game]
    curve = kaplan_meier(played.time_s, played.success)
    survival, se = curve.at(expected["times"])
    assert_matches(
        {
            "events": curve.events,
            "surv": survival,
            "greenwood_se": se,
            "restricted_mean_300": curve.restricted_mean(300),
        },
        {key: expected[key] for key in ("events", "surv", "greenwood_se", "restricted_mean_300")},
    )
    assert curve.median == expected["median_first_time_at_or_below_half"]


@pytest.mark.parametrize(
    ("key", "strata"), [("logrank", None), ("logrank_stratified_by_participant", GAMES.participant)]
)
def test_log_rank(key, strata):
    assert_matches(
        asdict(log_rank(GAMES.time_s, GAMES.success, GAMES.game, strata)), EXPECTED["survival"][key]
    )


@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("cox_efron", {}),
        ("cox_efron_cluster_participant", {"clusters": GAMES.participant}),
        ("cox_efron_strata_participant", {"strata": GAMES.participant}),
    ],
)
def test_cox(key, options):
    covariates = {f"game{game}": GAMES.game == game for game in ("RG", "MG", "NG", "NRG", "LG")}
    fit = cox(GAMES.time_s, GAMES.success, covariates | {"position": GAMES.position}, **options)
    expected = EXPECTED["survival"][key]
    assert {name: term.coef for name, term in fit.terms.items()} == pytest.approx(expected["coef"], abs=1e-6)
    assert {name: term.se for name, term in fit.terms.items()} == pytest.approx(expected["se"], rel=1e-5)
    assert fit.loglik == pytest.approx(expected["loglik"], rel=1e-6)
