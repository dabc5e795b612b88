"""A small store with known contents, and every code, answer and mishap that makes an export go wrong."""

import atexit
import functools
import itertools
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from analysis.export.formats import export_study
from analysis.simulation.cohort import SimulationPlan, simulate_cohort
from analysis.simulation.headless import headless_session
from analysis.study import open_study
from experiment_protocols.equipment.gaze import blank_samples
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.tasks.dilemma.match import Match
from experiment_protocols.tasks.platformer.game import Game
from experiment_protocols.tasks.platformer.task import game_order
from participants_db.enrolment.enrol import Enrolment, dismiss, enrol
from participants_db.notes import add_note
from participants_db.payments import accounts, pay
from participants_db.records import Look
from participants_db.store import open_store
from tests.support.protocols import protocol_with, record_round

EVERYONE = ("pilot", "simulated", "model")
SECRETS = ("Zdravka Quill", "a private note")
OCCUPATIONS = {
    "007": "None",
    "1e5": '"QA", lead\nsecond line',
    "Иван-1": "Инженер 工程师 🙂",
    "NA": "NA",
    "TRUE": "=1+1",
    "P-1": '\'=HYPERLINK("x") <script>&amp; _x000D_ \\n\t\x07.',
    "P1": "n/a",
    "P_1": "@" + "工" * 199,
}
ITEMS = [
    {"id": "age", "kind": "number", "text": "Age? " + "ж" * 250, "least": 16, "most": 110},
    {"id": "gender", "kind": "choice", "text": "Sex?", "options": {"F": "ж" * 90, "a long value": "Long"}},
    {"id": "occupation", "kind": "text", "text": "=Job?"},
    {"id": "with", "kind": "scale", "text": "With?", "least": -3, "most": 3, "low_label": "Never"},
]
TRIAL_MS, CHOICE_MS, STEP_MS = 3000, 2000, 10
# What the eye rests on in each trial, for 400 ms each. In the third it is lost, and in the fourth unplugged.
SCAN_PATHS = [
    ["feedback", "Ts", "Rs", "Ts", "move_1"],
    ["Rs", "Rc", None, "Ps", "move_2"],
    "lost",
    "unplugged",
    ["Ss"] * 5,
]


@contextmanager
def recording(store, code, protocol, kind="participant"):
    with headless_session(store, Enrolment(protocol, kind, code=code, seed=5)) as recorder:
        yield recorder


def play_dilemma(recorder, labels=(1, 2, 1, 1, 2), looks=()):
    match, recorder.block = Match(recorder.record.session.blocks_of("dilemma")[0]), "dilemma"
    for trial, label in enumerate(labels, 1):
        onset = trial * TRIAL_MS
        recorder.event(onset, "trial_onset", trial=trial)
        own_looks = [look for look in looks if look.trial == trial]
        record_round(recorder, match, label, onset, onset + CHOICE_MS, own_looks)


def record_scan_paths(recorder, source):
    rng = np.random.default_rng(1)
    for trial, path in enumerate(SCAN_PATHS, 1):
        if path == "unplugged":
            continue
        samples = blank_samples(TRIAL_MS // STEP_MS)
        samples["time_ms"] = trial * TRIAL_MS + STEP_MS * np.arange(len(samples))
        for place, aoi in enumerate([] if path == "lost" else path):
            x, y = recorder.record.aois["dilemma"][1][aoi].centre if aoi else (30, 30)
            look = samples[40 * place : 40 * place + 40]
            look["x_px"], look["y_px"] = x + rng.normal(0, 0.5, 40), y + rng.normal(0, 0.5, 40)
        recorder.gaze(samples, source)


def play_game(recorder, position, ticks):
    [block], recorder.block = recorder.record.session.blocks_of("platformer"), "platformer"
    settings, name = block.settings, game_order(block)[position - 1]
    game = Game(settings.level, settings.versions[name], settings.time_limit_s)
    game.key(100.25, "SPACE", "down")
    game.key(102.75, "SPACE", "up")
    game.advance_to(ticks)
    recorder.game_started(20_000 * position, name)
    recorder.game_progress(position, game.hand_over())


def fill(path):
    own = protocol_with(questionnaire=ITEMS)
    hover = protocol_with(questionnaire=ITEMS, dilemma={"reveal_on_hover": True})
    with open_store(path, create=True) as store:
        sessions = {}
        for code, occupation in OCCUPATIONS.items():
            with recording(store, code, hover if code == "NA" else own) as recorder:
                _take_part(recorder, code)
                recorder.block = "questionnaire"
                recorder.answers(90_000, {"age": "23", "gender": "F", "occupation": occupation, "with": "-2"})
            sessions[code] = recorder.record.session
        pay(store, "007", accounts(store)[0].owed, SECRETS[0])
        add_note(store, sessions["007"], SECRETS[1])
        dismiss(store, sessions["P1"], "excluded", "-fell asleep")
        dismiss(store, enrol(store, Enrolment(own, "participant", code="ABSENT")), "no_show", "")
        with recording(store, "MODEL1", protocol_with(tasks=["dilemma"]), "model") as recorder:
            order = itertools.count(TRIAL_MS)
            path_taken = ("Ts", "Ts", "Rs", "elsewhere", "Ps")
            play_dilemma(recorder, looks=[Look(aoi, next(order), next(order), trial=1) for aoi in path_taken])
        simulate_cohort(store, SimulationPlan(load_protocol("quick"), 1, 3, gaze_hz=60))
    return path


def _take_part(recorder, code):
    note, recorder.block = recorder.event, "dilemma"
    recorder.comprehension(100, 1, "40", False)
    recorder.comprehension(200, 1, "12", True)
    if code == "007":
        failed = dict.fromkeys(("accuracy_deg", "precision_deg", "worst_deg"))
        note(300, "calibration", attempt=1, passed=False, problem="No eye.", **failed)
        note(400, "calibration_decision", attempt=1, decision="repeat")
        note(500, "calibration", attempt=2, accuracy_deg=0.4, precision_deg=0.1, worst_deg=1, passed=True)
        note(600, "calibration_decision", attempt=2, decision="accept")
        note(5500, "trial_onset", trial=2)
        note(5600, "paused", cause="focus")
        note(5700, "drift_check", trial=2, error_deg=None, passed=False)
        note(19_000, "timing", task="dilemma", frames=900, worst_frame_ms=17.5)
    play_dilemma(
        recorder,
        looks=[Look("Tc", 3100, 3400, trial=1), Look("Sc", 3500, 3600, trial=1)] if code == "NA" else (),
    )
    if source := {"007": "asl", "1e5": "mouse", "NA": "asl"}.get(code):
        record_scan_paths(recorder, source)
    play_game(recorder, 1, 10_000)
    if code == "007":
        recorder.game_resumed(21_000, 1)
    play_game(recorder, 2, 120 if code == "P1" else 10_000)


def exporting(folder, formats):
    with open_study(folder / "lab.db", EVERYONE) as study:
        for format in formats:
            export_study(study, folder / format, format, overwrite=True)


@functools.cache
def shared_store():
    """Made once for a test run; no test may change it."""
    folder = tempfile.mkdtemp(prefix="playlab данни ")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return fill(Path(folder) / "awkward.db")


def awkward_study(include=EVERYONE):
    return open_study(shared_store(), include)


@functools.cache
def expected_tables():
    with awkward_study() as study:
        return study.tables()
