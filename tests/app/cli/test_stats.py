import json

import pytest

from app.cli.main import main

CLEAN = "id,level,y,group\n" + "".join(
    f"{subject},{level},{value},{'ab'[place % 2]}\n"
    for place, (subject, values) in enumerate(
        {"007": (1, 2, 4), "7": (2, 2, 7), "p": (0, 3, 3), "q": (5, 4, 9)}.items()
    )
    for level, value in zip(("0.1", "0.5", "10"), values, strict=True)
)


@pytest.fixture
def stats(tmp_path, capsys):
    def run(text, *more):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        words = [
            "stats",
            str(tmp_path / "t.csv"),
            "--value",
            "y",
            "--subject",
            "id",
            "--within",
            "level",
            *more,
        ]
        if main(words):
            return capsys.readouterr().err
        printed = capsys.readouterr().out
        assert "nan" not in printed
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out) | {"text": printed}

    return run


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


def test_an_exports_rows_are_not_pooled_silently(stats):
    exported = CLEAN.replace("group", "dilemma_settings")
    assert "differ in dilemma_settings" in stats(exported)["text"]
    assert not stats(exported, "--between", "Dilemma settings")["notes"]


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
        ("id,level,y,group\n1,a,,a\n", "no numbers in y"),
        ("id,level,y,group\n" + "".join(f"1,{level},1,a\n" for level in range(201)), "2 to 200"),
    ],
)
def test_a_table_that_is_no_such_design_is_refused(stats, text, message):
    assert message in stats(text, "--between", "group")
