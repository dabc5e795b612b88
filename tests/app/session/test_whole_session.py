"""One participant from the start screen to the export, in real windows, killed once in each task."""

import csv
import subprocess
import time
from decimal import ROUND_HALF_UP, Decimal

from app.cli.main import main
from app.start.form import StartForm
from app.start.scene import StartScene
from experiment_protocols.equipment.geometry import Box
from experiment_protocols.equipment.station import Station
from tests.support.display import wait_for, x_display
from tests.support.lab_session import PAST_THE_DOUBLE_CLICK_S, LabSession

SIZE = (1024, 768)
PROTOCOL = """
[dilemma]
games_per_index = 2
training_games = 5
feedback_s = 0.3

[platformer]
time_limit_s = 3
play = ["OG", "NG"]
"""
LABELS = [1, 2, 2, 1, 1, 2, 1, 2, 2, 2]
OCCUPATION = '=Инженер, "QA"'


def read(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in_start_screen(display, protocol):
    scene = StartScene(SIZE)
    buttons = scene.buttons(StartForm.for_station(Station(), False, {}), [], more=False)
    wait_for(lambda: display.shows(buttons["start:"].box), "the start screen")
    display.type("P007 ")
    display.key("Tab")
    display.type(str(protocol))
    display.key("Tab")
    display.type("18,5")
    display.click(*buttons["tracker:mouse"].box.centre)
    display.click(*buttons["start:"].box.centre)


def read_dilemma_instructions(lab):
    while (event := lab.next_event("screen")).data["name"] == "dilemma_instructions":
        time.sleep(PAST_THE_DOUBLE_CLICK_S)
        lab.display.key("Return")
    time.sleep(PAST_THE_DOUBLE_CLICK_S)
    lab.display.click(*Box(*event.data["buttons"]["40"]).centre)
    lab.press("explanation")
    for answer in ("12", "18", "To earn as much as I can"):
        lab.press("comprehension", answer)
    lab.press("dilemma_ready")


def start_game(lab):
    lab.screen("game_ready")
    lab.display.key("space")
    lab.next_event("screen", name="game")


def answer_questionnaire(lab):
    lab.press("questionnaire")
    lab.screen("item_age")
    lab.display.type("230")
    lab.display.key("Return", "BackSpace", "Return")  # 230 is refused, and 23 is not
    for item, option in (("gender", "female"), ("education", None), ("occupation", None)):
        buttons = lab.screen(f"item_{item}")
        if item == "occupation":
            lab.display.type(OCCUPATION)
        elif option:
            lab.display.click(*buttons["male"].centre)
            lab.display.click(*buttons[option].centre)
        lab.display.click(*buttons["_skip" if item == "education" else "_next"].centre)
    for item, option in (("gaming_interest", "7"), ("hardest_game", "NG")):
        lab.press(f"item_{item}", option)
        lab.display.key("Return")


def test_a_session_killed_in_each_task_exports_what_was_clicked_and_typed(tmp_path):
    protocol, db, out = tmp_path / "short.toml", tmp_path / "лаб 1" / "data.db", tmp_path / "out"
    protocol.write_text(PROTOCOL)
    db.parent.mkdir()
    with x_display(SIZE) as display, LabSession(display, db, "P007").start("run") as lab:
        # Without a Cyrillic layout, xdotool would lend each letter a key for too short a moment.
        subprocess.run(["setxkbmap", "us,ru"], env=display.env, check=True)
        fill_in_start_screen(display, protocol)
        lab.press("handover")
        lab.take_part(until=lambda record: record.named("consent"))
        read_dilemma_instructions(lab)
        for trial in range(1, 7):
            lab.choose(trial, LABELS[trial - 1])
        lab.kill()

        lab.start("resume", "p007").press("handover")
        lab.press("dilemma_ready")
        for trial in range(7, 11):
            lab.choose(trial, LABELS[trial - 1])
        lab.press("platformer_instructions")
        lab.press("comprehension", "Finish it quickly")
        start_game(lab)
        display.key("a")
        display.xdotool("keydown", "d")
        lab.until(lambda record: len(record.games[0].log.events) == 3, "the keys")
        lab.kill()
        display.xdotool("keyup", "d")
        assert not lab.record().games[0].log.outcome

        lab.start("resume", "P007").press("handover")
        start_game(lab)
        start_game(lab)
        display.key("w", "space")
        answer_questionnaire(lab)
        lab.press("payment")
        lab.press("debrief")
        printed = lab.output()

    assert main(["verify", "--db", str(db)]) == 0
    assert main(["export", "--out", str(out), "--db", str(db)]) == 0
    trials = read(out, "dilemma_trials")
    assert [int(row["label"]) for row in trials] == LABELS
    assert [row["choice"] for row in trials] == ["CD"[label - 1] for label in LABELS]
    assert all(float(row["rt_ms"]) > 0 for row in trials)
    points = sum(int(row["points"]) for row in trials)
    money = str((Decimal(points) / 200).quantize(Decimal("0.01"), ROUND_HALF_UP))
    (person,) = read(out, "participants")
    assert [person[key] for key in ("participant", "kind", "status")] == ["P007", "participant", "finished"]
    assert (person["points"], person["payment"]) == (str(points), money)
    assert f"Pay {money} EUR" in printed

    games = [(row["game"], float(row["time_s"]), row["interrupted"]) for row in read(out, "platformer_games")]
    assert games == [("OG", 3, "1"), ("NG", 3, "0")]
    keys = [" ".join((row["game"], row["key"], row["action"])) for row in read(out, "keystrokes")]
    assert keys[:4] == ["OG A down", "OG A up", "OG D down", "OG D up"]
    assert keys[4:] == ["NG W down", "NG W up", "NG SPACE down", "NG SPACE up"]
    (answers,) = read(out, "questionnaire")
    typed = {"age": "23", "gender": "female", "education": "", "gaming_interest": "7", "hardest_game": "NG"}
    assert typed.items() <= answers.items()
    assert OCCUPATION in [answer.value for answer in lab.record().answers]
    assert [row["correct"] for row in read(out, "comprehension")] == ["0", "1", "1", "1", "1"]
    assert lab.record().session.station == Station(monitor_inches=18.5, tracker="mouse")
    assert len(read(out, "samples")) > 0
