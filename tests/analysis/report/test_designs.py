"""Each design's analyses find what was planted, and nothing else. bench_report tries many seeds."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from analysis.report.blocks import NOT_SIGNIFICANT, Figure, MainResults, Section
from analysis.report.main_results import MOST_LINES, main_results_section
from analysis.report.pictures import draw_pictures
from analysis.report.writer import report_sections
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.person import NO_EFFECTS, Effects
from analysis.statistics import apa
from analysis.study import Study
from tests.support.protocols import design_with
from tests.support.report import Reading, disagreements_with_r, estimate_of, has_lme4

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
BELIEF = {"id": "belief", "kind": "slider", "text": "How likely?", "least": 0, "most": 100, "optional": False}
SCALE = {"id": "grid", "kind": "grid", "text": "Agree?", "least": 1, "most": 7, "score": "trust"}
SCALE |= {"rows": {"a": "A", "b": "B", "c": "C", "d": "D"}, "reversed": ["b"]}
FRAMED = {
    "dilemma": {"games_per_index": 16, "training_games": 5, "questions": [BELIEF]},
    "questionnaire": [SCALE],
}
GROUP_GAME = {"games": [[50, 40, 25, 12]], "supergames": 12, "continuation": 0.5, "training_games": 0}
GROUP_GAME |= {"opponent": {"strategy": "human"}}
GAZE_CLAIMS = ("spread of fixations", "fixations on payoffs", "Over the last 2 s", "ANOVA, cooperation")


def simulated(lab, base, people, changes=(), **options):
    simulate_cohort(lab.store, SimulationPlan(design_with(base, **dict(changes)), people, seed=1, **options))
    study = Study(lab.store, "simulated")
    return study, Reading(report_sections(study))


def test_planted_effects_are_found_at_their_size(lab):
    effects = Effects(reciprocity=0.9, inertia=0.6, condition_on_cooperation={("labels", "named"): 1.2})
    study, report = simulated(lab, "framing", 32, FRAMED, gaze_hz=60, effects=effects)
    log_odds = {"after the other's C": 0.9, "after one's own C": 0.6, "with the index": 1.5}
    for words, planted in (log_odds | {"with labels named (vs neutral)": 1.2}).items():
        assert report.verdicts[f"Cooperation {words}"] == "Higher"
        assert math.log(report.estimate(f"Cooperation {words}")) == pytest.approx(planted, rel=0.4)
    found = {
        "Log response time with the index": "Higher",
        "Belief with one's own C": "Higher",
        "Fixations on own payoffs against the other's": "More",
        "Cooperation after a last look in C's row": "Higher",
        "Held-out prediction with gaze": "Better",
        "Pupil after the onset, before C": "Higher",
        "Pupil after the feedback, with the other's D": "Higher",
        "Cooperation rate by labels": "Differs",
        "Cooperation rate by reward": NOT_SIGNIFICANT,
    }
    assert {topic: report.verdicts[topic] for topic in found} == found
    assert max(map(report.p, GAZE_CLAIMS)) < 0.01 and report.estimate("Reliability of trust") > 0.6
    # 0.12 mm at its peak is 3% of the pupil, and the window holds two thirds of the peak.
    assert report.estimate("Pupil after the feedback, with the other's D") == pytest.approx(2, rel=0.15)
    after = [float(row[2]) for row in report.table("Cooperation after each")]
    assert after[0] > after[2] > after[3] < after[1]

    wide = study["wide"]
    comparers = int(re.search(r"(\d+) within a cell", report.text)[1])
    assert 3 <= comparers == (wide.transitions_within_cell > 0.3).sum() <= 10
    assert report.table("Cooperation rate by index")[0][2] == apa.number(wide.cooperation_ci10.mean(), 3)
    assert report.table("Mean fixations")[0][2] == apa.number(wide.fixations_Ts.mean())
    assert report.table("Shares of the classes")[0][2] == apa.number(wide.transitions_within_cell.mean())
    assert "playlab-ivt" in report.text and "could not be computed" not in report.text


def test_none_are_found_where_none_were_planted(lab):
    _, report = simulated(lab, "framing", 24, FRAMED, gaze_hz=60, effects=NO_EFFECTS)
    # Predictors that know nothing can only make held-out prediction worse.
    assert report.verdicts["Held-out prediction with gaze"] != "Better"
    tests = [
        estimate_of(each)[2] for each in report.findings if each.verdict and "Held-out" not in each.topic
    ]
    p_values = [*tests, *map(report.p, GAZE_CLAIMS)]
    assert len(p_values) > 25 and min(p_values) > 0.05 / len(p_values)
    assert report.estimate("Reliability of trust") < 0.5


def test_hidden_feedback_and_other_games_get_their_own_predictors(lab):
    _, report = simulated(lab, "one-shot", 8, gaze_hz=60)
    assert math.log(report.estimate("Cooperation with C's advantage")) == pytest.approx(3, rel=0.4)
    assert [topic for topic in report.verdicts if re.search("index|other's [CD]$|own C", topic)] == []
    assert "Feedback was hidden" in report.text and "could not be computed" not in report.text


def test_groups_are_the_independent_units_and_strategies_are_found(lab):
    changes = {"tasks": ["dilemma"], "dilemma": GROUP_GAME | {"continuation": 0.75}}
    effects = Effects(strategies={"TFT": 1.0})
    study, report = simulated(lab, None, 24, changes, effects=effects, seats=4)
    tests = re.findall(r"\bt\((\d+)\) = [^;]*?d =", report.text)
    assert tests and max(map(int, tests)) <= 5 and "(1 | group)" in report.text
    groups = (
        study["dilemma_trials"].groupby(["group", "participant"]).cooperated.mean().groupby("group").mean()
    )
    assert f"the cooperation rate was M = {groups.mean():.2f}, SD = {groups.std():.2f}" in report.text
    _, _, always_d, *_, tit_for_tat, _, _, tremble = report.table("Strategy shares")[0]
    assert float(always_d) + float(tit_for_tat) > 0.85 and float(tremble) == pytest.approx(0.06, abs=0.02)
    assert "With fewer than 20 groups" in report.text


def test_conditions_are_tested_on_the_groups_that_had_them(lab):
    factors = {"stakes": {"low": {}, "high": {}}}
    effects = replace(
        NO_EFFECTS, supergames_on_cooperation=2, condition_on_cooperation={("stakes", "high"): 3}
    )
    design = design_with(None, tasks=["dilemma"], factors=factors, dilemma=GROUP_GAME)
    reports = []
    for people in (4, 4, 16):
        simulate_cohort(lab.store, SimulationPlan(design, people, seed=1, effects=effects, seats=4))
        reports.append(lab.read())
    one, two, six = reports
    assert "tests need at least two" in one.text and not any(one.verdicts.values())
    assert "too few groups to test stakes" in two.text and not any(
        "stakes" in topic for topic in two.verdicts
    )
    assert six.verdicts["First-round cooperation ten supergames later"] == "Higher"
    assert re.search(r"was higher with stakes high \(vs low\), b = [^t]*t\(4\)", six.text)
    assert "The effect of stakes was significant, F(1, 4)" in six.text


def test_the_report_applies_and_counts_the_rules_as_the_export_does(lab):
    rules = {"min_rt_ms": 1000, "min_valid_gaze": 0.85, "max_wrong_answers": 1}
    study, report = simulated(
        lab, "dilemma", 10, {"exclusion": rules, "dilemma": {"games_per_index": 8}}, gaze_hz=60
    )
    trials, wide = study["dilemma_trials"].query("training == 0"), study["wide"].query("excluded == 0")
    counted = {row[0]: int(row[3]) for row in report.table("What each rule")}
    assert counted == trials.excluded_by.value_counts().to_dict() and len(counted) == 3
    assert f"Over {(trials.excluded == 0).sum()} analysed decisions" in report.text
    assert f"The data come from {len(wide)} simulated" in report.text and len(wide) < 10
    assert report.table("Cooperation rate by index")[0][2] == apa.number(wide.cooperation_ci10.mean(), 3)
    assert report.table("Mean fixations")[0][2] == apa.number(wide.fixations_Ts.mean())
    assert "responses faster than 1,000 ms" in report.text


def test_blocks_are_compared_practice_has_no_section_and_no_figure_is_cut(lab):
    _, report = simulated(lab, "beliefs", 5)
    assert [title.partition(", sim")[0] for title in report.titles if "Dilemma" in title] == [
        "Prisoner's Dilemma: block first",
        "Prisoner's Dilemma: block second",
    ]
    assert {"Cooperation rate by block", "Score trust by block", "SVO angle (°)"} <= set(report.verdicts)
    assert "first and second, in a counterbalanced order" in report.text
    sections = [section for section in report.sections if section.title.startswith(("Blocks", "SVO"))]
    draw_pictures(sections)
    for drawing in (block.drawing for each in sections for block in each.blocks if isinstance(block, Figure)):
        box = drawing.get_tightbbox()
        assert min(box.min) >= 0 and (box.max <= drawing.get_size_inches()).all()


@pytest.mark.parametrize("sizes", [[1], [40], [12, 12, 3, 1], [2] * 30])
def test_the_main_results_fit_their_lines_and_drop_minor_ones_first(lab, sizes):
    sections, random = [Section(str(size)) for size in sizes], np.random.default_rng(1)
    for section, size in zip(sections, sizes, strict=True):
        for number in range(size):
            section.finding(str(number), "", minor=number > 0 and random.random() < 0.5)
    tables = Study(lab.store).tables()
    [shown] = Reading([main_results_section(Study(lab.store), tables, sections)]).of(MainResults)
    lines = [finding for findings in shown.by_section.values() for finding in findings]
    assert min(sum(sizes) + len(sizes), MOST_LINES - 1) <= len(lines) + len(shown.by_section) <= MOST_LINES
    major = [sum(not each.minor for each in sections[place - 1].findings) for place in shown.by_section]
    assert not any(each.minor for each in lines) or sum(not each.minor for each in lines) == sum(major)


@pytest.mark.skipif(not has_lme4(), reason="R or its package lme4 is not installed")
def test_the_script_beside_the_export_gives_the_main_results(lab, tmp_path):
    """One design with a little of everything. bench_report runs the script on each built-in protocol."""
    short = {"task": "dilemma", "supergames": 3, "feedback": False, "eye_tracking": False}
    changes = {
        "tasks": ["dilemma", "short", "svo"],
        "blocks": {"short": short | {"supergames": 0, "continuation": 0, "games": [[50, 40, 25, 12]] * 4}},
        "dilemma": GROUP_GAME | {"questions": [BELIEF], "deadline_s": 3.2, "on_timeout": "repeat"},
        "factors": {"source": {"b": {}, "a": {}}},
        "exclusion": {"min_rt_ms": 900},
        "questionnaire": [SCALE],
    }
    study, report = simulated(lab, None, 16, changes, gaze_hz=60, seats=4)
    assert len(report.findings) > 25 and "Commonest strategy for a" in report.verdicts
    assert not (wrong := disagreements_with_r(study, report.findings, tmp_path / "изнесено 1")), str(wrong)
