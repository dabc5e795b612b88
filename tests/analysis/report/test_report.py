import html
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from analysis.report.blocks import Figure, Notice, ResultTable
from analysis.simulation.headless import headless_session
from analysis.simulation.person import NO_EFFECTS, Effects
from analysis.statistics import apa
from analysis.study import Study
from app.cli.main import main
from experiment_protocols.equipment.station import Station
from experiment_protocols.key_log import GameLog
from participants_db.enrolment.enrol import Enrolment, dismiss, enrol

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
DILEMMA = 'tasks = ["dilemma"]\n[dilemma]\ngames_per_index = 3\ntraining_games = 5\n'
PLATFORMER = 'tasks = ["platformer"]\n[platformer]\nplay = ["OG", "RG", "TG"]\n'


PLANTED = (
    "test, finishing time [a-z ]+ by version",
    "the time to finish",
    "test, finishing time [a-z ]+ by position",
    "For each later position",
)
FAMILY_ALPHA = 0.05 / len(PLANTED)


def test_planted_effects_are_found_in_the_platformer(lab):
    lab.simulate('tasks = ["platformer"]', 48, effects=Effects(version_differences=4))
    report = lab.read()
    assert max(map(report.p, PLANTED)) < FAMILY_ALPHA
    assert "(slower, HR" in report.text and float(report.table("Cox")[-1][3]) > 1
    assert len(report.of(Figure)) == 9
    assert len(report.of(Notice)) == 1  # that the data are simulated
    assert report.table("Finishing time")[1][2] == apa.number(
        Study(lab.store, "simulated")["wide"].time_s_RG.mean()
    )


def test_none_are_found_in_the_platformer_where_none_were_planted(lab):
    lab.simulate('tasks = ["platformer"]', 36, effects=NO_EFFECTS)
    report = lab.read()
    assert min(map(report.p, PLANTED)) > FAMILY_ALPHA
    assert "could not be computed" not in report.text


def test_someone_who_stopped_early_cannot_hide_a_trend(lab):
    protocol = lab.protocol(DILEMMA)
    for turn in (8, 9, 10, 11):
        lab.person(protocol, [2] * turn + [1] * (15 - turn))
    lab.person(protocol, [1] * 6 + [2])
    assert re.search(
        r"Over trials, cooperation rose: .*?t\(3\).*? 1 participant with too few", lab.read().text
    )


def test_one_participant_without_gaze_gets_descriptives_and_reasons(lab):
    lab.simulate("", 1)
    report = lab.read()
    assert not re.search(r"\bp [=<>]", report.text)
    assert "ANOVA on cooperation could not be computed, because fewer than two" in report.text
    assert "because no valid gaze was recorded" in report.text
    assert len(report.table("Finishing time")) == 6


def test_training_and_excluded_people_are_left_out_and_no_variance_is_said(lab):
    protocol = lab.protocol(DILEMMA)
    for _ in range(3):
        lab.person(protocol, [1] * 5 + [2] * 10)
    dismiss(lab.store, lab.person(protocol, [1] * 15), "excluded", "Fell asleep")
    enrol(lab.store, Enrolment(protocol, "participant"))
    report = lab.read()
    assert "Over 30 analysed decisions, the cooperation rate was M = 0.00, SD = 0.00" in report.text
    assert "ANOVA on cooperation could not be computed, because the differences" in report.text
    assert [row[3:5] for row in report.table("Sessions that were")] == [
        ["Fell asleep", "Left out"],
        ["—", "Left out"],
    ]
    assert "simulated" not in report.text


def test_kinds_and_settings_are_never_pooled_and_wordings_only_if_asked(lab):
    lab.simulate(DILEMMA, 2)
    lab.simulate(DILEMMA + "feedback_s = 3\n", 3)
    lab.person(lab.protocol(DILEMMA), [1] * 15)
    lab.person(lab.protocol(f'language = "bg"\n{DILEMMA}'), [1] * 15)
    assert sum(title.startswith("Prisoner's Dilemma") for title in lab.read().titles) == 4
    report = lab.read(pool=True)
    assert sum(title.startswith("Prisoner's Dilemma") for title in report.titles) == 3
    assert re.findall(r"Over (\d+) analysed", report.text) == ["20", "20", "30"]
    assert [row[1:] for row in report.table("Where the dilemma")] == [
        ["feedback_s", "1.5", "2"],
        ["feedback_s", "3.0", "3"],
    ]
    assert "their protocols differ in language" in report.text


def test_each_source_of_looks_stands_alone_and_no_gaze_is_not_zero(lab):
    protocol = lab.protocol(DILEMMA)
    for source in ("gazepoint", "mouse", None):
        lab.person(protocol, [1, 2, 2] * 5, source)
    report = lab.read()
    assert "Looks (tracker gazepoint)" in report.text and "Looks (the pointer, not gaze)" in report.text
    assert report.text.count("were M = 2.00 on own payoffs, and M = 0.00") == 2
    assert report.text.count("the commonest were Ts–Rs (1.00).") == 2
    assert "leave out 1 participant with no valid gaze" in report.text


def test_the_heat_map_is_hottest_where_people_looked_longest_before_the_choice(lab):
    lab.person(lab.protocol(DILEMMA), [1] * 15, "gazepoint")
    axes = next(figure for figure in lab.read().of(Figure) if figure.name == "heat-map").drawing.axes[0]
    heat, (left, right, bottom, top) = axes.images[0].get_array(), axes.images[0].get_extent()
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    hottest = np.linspace(left, right, heat.shape[1])[column], np.linspace(top, bottom, heat.shape[0])[row]
    boxes = zip(axes.texts, axes.patches, strict=True)
    assert [text.get_text() for text, box in boxes if box.get_bbox().contains(*hottest)] == ["Ts"]


def test_own_payoffs_hovers_and_swapped_labels(lab):
    rows = "".join(f"100,{60 + step},{55 - 2 * step},0\n" for step in range(14))
    (lab.folder / "games.csv").write_text(f"T,R,P,S\n{rows}", encoding="utf-8")
    settings = (
        'payoff_table = "games.csv"\ntraining_games = 0\nreveal_on_hover = true\ncounterbalance_labels = true'
    )
    lab.simulate(f'tasks = ["dilemma"]\n[dilemma]\n{settings}', 4, gaze_hz=60)
    report = lab.read()
    assert [row[0] for row in report.table("Cooperation rate")] == ["0.1", "0.3", "0.5"]
    assert "ran from 0.05 to 0.44" in report.text and "Looks (hovers, not gaze)" in report.text
    assert sum(figure.name == "heat-map" for figure in report.of(Figure)) == 2


def test_a_design_between_participants_gets_tests_between_participants(lab):
    lab.simulate(PLATFORMER + 'design = "between"', 15)
    report = lab.read()
    assert "H(2, N = 15)" in report.text and "F(2, 12)" in report.text
    assert "because each participant played one game" in report.text
    assert [row[0] for row in report.table("Cox")] == ["RG against OG", "TG against OG"]


def test_an_unfinished_game_is_no_result(lab):
    [first, *_] = lab.simulate(PLATFORMER, 4)
    whole = Study(lab.store, "simulated").record(first.code).games[0]
    with headless_session(lab.store, Enrolment(first.protocol, "simulated")) as recorder:
        recorder.block = "platformer"
        recorder.game_started(0, whole.game)
        recorder.game_progress(1, whole.log)
        recorder.game_started(10**6, "RG")
        recorder.game_progress(2, replace(GameLog(), ticks=5))
    report = lab.read()
    assert "cover 13 games. They leave out 1 unfinished game" in report.text
    assert "χ²(2, N = 4)" in report.text and "leaves out 1 participant with a missing value" in report.text
    assert f"The replay of {recorder.record.session.code} differs" in report.text


@pytest.mark.parametrize("play", ['["OG", "NG"]', '["LG"]'])
def test_when_everyone_times_out(lab, play):
    lab.simulate(f'tasks = ["platformer"]\n[platformer]\ntime_limit_s = 2\nplay = {play}', 3)
    report = lab.read()
    assert "The log-rank test could not be computed" in report.text
    assert report.table("Kaplan–Meier")[0][2:] == ["0", "3", "—", "2.00"]


def test_each_session_shows_how_well_it_was_recorded(lab):
    enrolment = Enrolment(
        lab.protocol(DILEMMA), "participant", station=Station(tracker="gazepoint://lab-pc:4242")
    )
    with headless_session(lab.store, enrolment) as recorder:
        recorder.block = "dilemma"
        for attempt, (accuracy, decision) in enumerate([(2.5, "repeat"), (0.4, "accept")], 1):
            recorder.event(attempt, "calibration", attempt=attempt, accuracy_deg=accuracy, passed=attempt > 1)
            recorder.event(attempt, "calibration_decision", attempt=attempt, decision=decision)
        recorder.event(3, "paused", cause="focus")
        recorder.event(4, "timing", task="platformer", frames=400, missed_frames=1)
    report = lab.read()
    [table] = [table for table in report.of(ResultTable) if table.title == "Each analysed session"]
    shown = dict(zip(table.header, table.rows[0], strict=True))
    assert [shown[name] for name in ("Accuracy (°)", "Pauses", "Late frames (%)")] == ["0.40", "1", "0.25"]
    assert "nobody made a decision" in report.text
    assert "recorded through" not in report.text and "lab-pc" not in report.text


def test_the_methods_claim_only_the_gaze_and_calibration_that_were_recorded(lab):
    protocol = lab.protocol(DILEMMA)
    lab.person(protocol, [1, 2, 2] * 5)
    assert "Gaze was recorded" not in lab.read().text
    lab.person(protocol, [1, 2, 2] * 5, "gazepoint", calibrated=True)
    assert "Gaze was recorded through gazepoint for 1 of the 2." in lab.read().text


def test_stored_model_runs_get_a_section_of_their_own(lab):
    assert main(["model", "simulate", "sarl", "--runs", "3", "--db", str(lab.folder / "lab.db")]) == 0
    report = lab.read()
    assert [title for title in report.titles if "SARL" in title or "Dilemma" in title] == [report.titles[2]]
    assert report.table("Sessions by kind") == [["Finished", "3"], ["Analysed", "—"]]


def test_an_agent_is_set_beside_people_and_not_counted_among_them(lab):
    [first, *_] = lab.simulate('tasks = ["platformer"]\n[platformer]\nplay = ["OG"]', 6)
    [game] = Study(lab.store, "simulated").record(first.code).games
    enrolment = Enrolment(
        first.protocol, "model", options={"agent": "copycat", "fingerprint": "0", "demonstrations": ""}
    )
    with headless_session(lab.store, enrolment) as recorder:
        recorder.block = "platformer"
        recorder.game_started(0, game.game)
        recorder.game_progress(1, game.log)
    report = lab.read()
    assert "The results cover 6 games." in report.text
    assert any("copycat" in row for table in report.of(ResultTable) for row in table.rows)


def test_the_page_stands_alone_and_keeps_text_as_text(lab):
    protocol = lab.protocol(DILEMMA)
    typed = ["<script>alert(1)</script>", "工程师", r"$\nope{$", '=1+"QA",\nlead']
    for answer in typed:
        lab.person(protocol, [1, 2, 2] * 5, answers={"occupation": answer})
    dismiss(lab.store, lab.person(protocol, [1]), "excluded", "<img src=x>")
    status, page = lab.write()
    text = page.read_text(encoding="utf-8")
    assert status == 0 and "<script" not in text and "<img src=x" not in text
    assert all(answer in html.unescape(text) for answer in typed)
    assert "`" not in text and "<code>playlab model compare</code>" in text
    assert set(re.findall(r'(?:src|href)="(#|\w+:|)', text)) == {"#", "data:"}
    pictures = sorted(page.with_name("report_figures").glob("*.png"))
    assert len(pictures) == text.count("<img") == 5
    for picture in pictures:
        with Image.open(picture) as image:
            assert round(image.info["dpi"][0]) == 300
        assert b"<svg" in picture.with_suffix(".svg").read_bytes()


def test_simulated_figures_say_so_and_nothing_is_replaced_unasked(lab, capsys):
    lab.simulate(
        'tasks = ["dilemma"]\nquestionnaire = []\n[dilemma]\ngames_per_index = 1\ntraining_games = 0', 2
    )
    assert lab.write()[0] == 1 and "--include simulated" in capsys.readouterr().err
    _, page = lab.write("--include", "simulated")
    folder = page.with_name("report_figures")
    assert [b"Simulated data" in file.read_bytes() for file in folder.glob("*.svg")] == [True] * 4
    assert lab.write("--include", "simulated")[0] == 1 and "already exists" in capsys.readouterr().err
    for name in ("figure-99-old.png", "mine.png"):
        (folder / name).touch()
    assert lab.write("--include", "simulated", "--overwrite")[0] == 0
    assert (folder / "mine.png").exists() and not (folder / "figure-99-old.png").exists()
    assert (
        main(
            ["report", "--db", str(lab.folder / "lab.db"), "--out", str(lab.folder / "lab.db"), "--overwrite"]
        )
        == 1
    )
