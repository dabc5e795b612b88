import json
from pathlib import Path

import pandas as pd
import pytest

from app.cli.main import main

TABLES = Path(__file__).parents[2] / "analysis" / "statistics" / "tables"
ANALYSES = [("--value", "y", "--subject", "id", "--within", "level"), ("--formula", "y ~ level + (1 | id)")]
CLEAN = "id,level,y,group\n" + "".join(
    f"{subject},{level},{value},{'ab'[place % 2]}\n"
    for place, (subject, values) in enumerate(
        {"007": (1, 2, 4), "7": (2, 2, 7), "p": (0, 3, 3), "q": (5, 4, 9)}.items()
    )
    for level, value in zip(("0.1", "0.5", "10"), values, strict=True)
)


@pytest.fixture
def command(tmp_path, capsys):
    """The JSON with the text beside it, or the message of a refusal."""

    def run(table, *options):
        if isinstance(table, str):
            (tmp_path / "t.csv").write_text(table, encoding="utf-8")
            table = tmp_path / "t.csv"
        words = ["stats", str(table), *options]
        if main(words):
            return capsys.readouterr().err
        printed = capsys.readouterr().out
        assert "nan" not in printed
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out) | {"text": printed}

    return run


@pytest.fixture
def stats(command):
    return lambda text, *more: command(text, "--value", "y", "--subject", "id", "--within", "level", *more)


def marked(column, usual, mark):
    """CLEAN with a further column, and a further subject whose rows have the mark in it."""
    header, *rows = CLEAN.splitlines()
    added = [f"r,{level},{value},a,{mark}" for level, value in (("0.1", 90), ("0.5", 50), ("10", 0))]
    return "\n".join([f"{header},{column}", *(f"{row},{usual}" for row in rows), *added])


def test_the_text_quotes_the_tests_in_apa_style(stats):
    result = stats(CLEAN)
    assert result["n_subjects"] == 4
    assert "level: F(2, 6) = 9.61, p = .013, ηp² = .76, 90% CI [" in result["text"]
    assert "χ²(2, N = 4) = 5.57, p = .062, Kendall's W = .70" in result["text"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN.replace("p,10,3", "P ,10,3"), "Read P as p."),
        (CLEAN.replace("p,10,3,a", "p,10,2,a\np,10,4,A\np,10,NA,"), "Averaged"),
        (CLEAN + "r,0.1,8,a\nr,0.5,,a\n", "leave out 1 subject with a missing cell (r)"),
        (CLEAN + "r,0.1,8,\nr,0.5,1,\nr,10,1,\n", "having no group: r"),
        (CLEAN + "r,0.1,8,#NULL!\nr,0.5,1,.\nr,10,1,NaN\n", "having no group: r"),
        (CLEAN.replace("p,0.5", "p,0.50"), "Read 0.50 as 0.5."),
        (CLEAN + "p,20,,a\n", "Left out level 20"),
        (CLEAN.replace(",", ";").replace(".", ",").upper(), ""),
    ],
)
def test_an_untidy_table_gives_the_same_tests_and_says_what_it_did(stats, text, note):
    clean, untidy = stats(CLEAN, "--between", "group"), stats(text, "--between", "group")
    assert (untidy["anova"], untidy["friedman"]) == (clean["anova"], clean["friedman"])
    assert note in " ".join(untidy["notes"])


def test_levels_that_differ_in_case_stay_apart_when_a_subject_has_both(stats):
    assert stats(CLEAN.replace("0.1", "Ts").replace("0.5", "TS"))["levels"] == ["Ts", "TS", "10"]


def test_a_level_may_be_called_na(stats):
    assert stats(CLEAN.replace("0.1", "NA").replace("0.5", "PA"))["levels"] == ["NA", "PA", "10"]


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize(
    ("column", "usual", "mark"),
    [
        *(("status", "dropped_out", status) for status in ("excluded", "no_show", "declined", "enrolled")),
        ("excluded", "0", "1"),
        ("training", "", "1.0"),
        ("training", "FALSE", "TRUE"),
    ],
)
def test_excluded_and_training_rows_stay_out_unless_kept(command, analysis, column, usual, mark):
    def result(table, *more):
        printed = command(table, *analysis, *more)
        return printed.get("anova") or printed["fixed"], " ".join(printed["text"].split())

    tests, text = result(marked(column, usual, mark))
    assert tests == result(CLEAN)[0]
    assert f"Left out 3 rows with {column} = {mark}. To keep them, add --keep {column}." in text
    assert result(marked(column, usual, mark), "--keep", column)[0] == result(marked("x", 0, 1))[0] != tests


def test_a_marking_column_that_is_a_factor_leaves_nobody_out(stats):
    ostracism = CLEAN.replace("group", "status").replace(",a", ",included").replace(",b", ",excluded")
    assert stats(ostracism, "--between", "Status")["anova"]["n"] == 4


def test_a_table_of_excluded_people_alone_is_refused(stats):
    assert "No row of" in stats(marked("status", "no_show", "excluded"))


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("column", ["kind", "source", "dilemma_settings", "stroop_settings"])
def test_an_exports_rows_are_not_pooled_silently(command, analysis, column):
    table = marked(column, "usual", "other")
    assert f"differ in {column} (usual: 12 rows, other: 3 rows)" in command(table, *analysis)["notes"][-1]
    taken = command(table, *analysis, "--where", f"{column}=usual")
    assert taken["notes"][-1] == f"Took 12 of 15 rows, with {column} = usual."
    assert taken.get("n", taken.get("n_subjects")) in (12, 4)


def test_settings_that_are_a_factor_are_not_pooled(stats):
    assert not stats(CLEAN.replace("group", "dilemma_settings"), "--between", "Dilemma settings")["notes"]


def test_where_takes_any_value_of_one_column_and_all_of_several(stats):
    result = stats(CLEAN, "--where", "level=0,10", "--where", "level=10", "--where", "group=A")
    assert (result["levels"], result["n_subjects"]) == (["0.1", "10"], 2)
    assert "No row has group = c. Give --where one of these: a, b." in stats(CLEAN, "--where", "group=c")


def test_cooperation_can_be_tested_from_the_choices(command, tmp_path):
    trials = pd.read_csv(TABLES / "pd_trials.csv")
    trials.assign(choice=trials.cooperated.map({1: "C", 0: "D"})).to_csv(tmp_path / "trials.csv", index=False)
    for key, options in (
        ("anova", ["--subject", "participant", "--within", "ci", "--value", "{}"]),
        ("fixed", ["--family", "binomial", "--formula", "{} ~ ci + (1 | participant)"]),
    ):
        words, numbers = (
            command(tmp_path / "trials.csv", *(each.format(column) for each in options))
            for column in ("choice", "cooperated")
        )
        assert words[key] == numbers[key]
        assert "In choice, counted C as 1 and D as 0." in words["notes"]


def test_two_factors_within_subjects_from_a_long_or_a_wide_table(command, tmp_path):
    design = "--value", "rt", "--subject", "id", "--within", "size", "--within", "load"
    long = command(TABLES / "two_within.csv", *design)
    assert [each["F"] for each in long["anova"]["effects"].values()] == pytest.approx(
        [125.71, 19.15, 0.04], abs=0.005
    )
    assert "size × load: F(1, 5) = 0.04, p = .848" in long["text"]

    table = pd.read_csv(TABLES / "two_within.csv").pivot(index="id", columns=["size", "load"], values="rt")
    table.columns = [f"rt_{size}_{load}" for size, load in table.columns]
    wide = command(table.to_csv(), *design, "--wide", ",".join(table.columns))
    assert (wide["anova"], wide["descriptives"]) == (long["anova"], long["descriptives"])


def test_a_wide_table_is_explained_and_then_read(command):
    words = TABLES / "wide.csv", "--value", "score", "--subject", "id", "--within", "time"
    assert "a long table is needed" in command(*words)
    assert "--wide pre,post,later" in command(*words)
    assert "time: F(2, 10) = 12.88" in command(*words, "--wide", "pre,post", "--wide", "later")["text"]


def test_a_turkish_windows_file_keeps_its_letters_and_the_readers_notes_are_shown(command):
    result = command(
        TABLES / "turkish_windows.csv", "--value", "time", "--subject", "subject", "--within", "game"
    )
    assert result["levels"] == ["Başlangıç", "Işık", "Dağ"]
    assert "Windows-1254" in result["text"]


def test_one_factor_between_subjects_has_a_test_on_ranks(command):
    result = command(CLEAN, "--value", "y", "--subject", "id", "--between", "group")
    assert (list(result["anova"]["effects"]), result["friedman"]) == (["group"], None)
    assert "H(1, N = 4) = 2.40" in result["text"]


def test_a_formula_takes_names_with_spaces_and_says_what_is_missing(command):
    table = marked("x.1", "u", "NA").replace("level", "the level").replace("p,10,3,a", "p,10,3,")
    result = command(table, "--formula", "y ~ `the level` + group + (1 | id)")
    assert (list(result["fixed"]), result["n_missing"]) == (["(Intercept)", "`the level`", "groupb"], 1)
    assert "x.1 has only one level" in command(table, "--formula", "y ~ x.1")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, "--value y --subject id", "needs --value, --subject, and --within or --between"),
        (CLEAN, "--value y --subject id --within level --within Level", "named twice"),
        (CLEAN, "--value y --subject id --within group", "Give it as --between"),
        (CLEAN, "--value y --subject id --between level", "give it as --within"),
        (CLEAN, "--value y --subject id --within level --family binomial", "Add --formula"),
        (CLEAN, "--subject id --wide y,level --within a --within b", "must end in its own levels"),
        (CLEAN, "--formula y~level --within level", "--within belongs to an ANOVA"),
        (CLEAN, "--formula y~level --formula level~y", "one response"),
        (CLEAN, "--formula y~level --family binomial", "outcomes of 0 and 1"),
        (CLEAN.replace("p,0.5", "p,O.5"), "--formula y~level", "line 9: level is 'O.5'"),
    ],
)
def test_options_that_do_not_fit_are_refused(command, text, options, message):
    assert message in command(text, *options.split())


def test_no_variance_still_gives_descriptives(stats):
    result = stats("id,level,y\n1,a,5\n1,b,5\n2,a,5\n2,b,5\n")
    assert (result["anova"], result["friedman"], result["descriptives"]["a"]["sd"]) == (None, None, 0)
    assert "Not computed, because the differences between levels do not vary" in result["text"]


def test_more_levels_than_subjects_gives_the_corrected_test_without_mauchly(stats):
    result = stats(CLEAN[: CLEAN.index("p,0.1")])
    assert (result["anova"]["mauchly"], result["anova"]["correction"]) == (None, "greenhouse_geisser")
    assert "too few subjects" in result["text"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("p,10,3,a", "p,10,3,b"), "line 10: id 'p' is in group 'b', but in 'a' above"),
        (CLEAN.replace("p,10", ",10"), "line 10: id is missing"),
        (CLEAN.replace("p,10", "p,#N/A"), "line 10: level is missing"),
        (CLEAN + "r,0.1,8,NA\n", "line 14: group is NA, which may be"),
        (CLEAN.replace(",b", ",a"), "group has 1 group"),
        ("id,level,y,group\n1,a,1,a\n2,a,2,b\n", "level has 1 level"),
        ("id,level,y,group\n1,a,,a\n2,b,,b\n", "no numbers in y"),
        ("id,level,y,group\n" + "".join(f"1,{level},1,a\n" for level in range(201)), "2 to 200"),
    ],
)
def test_a_table_that_is_no_such_design_is_refused(stats, text, message):
    assert message in stats(text, "--between", "group")
