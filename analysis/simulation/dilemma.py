"""A scripted participant's looks and choices in the dilemma."""

import math

import numpy as np

from analysis.gaze.simulator import ScanPath
from analysis.simulation.person import Person
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS, Layout
from experiment_protocols.tasks.dilemma.match import Look, Match, Timing, label_of
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT
from participants_db.recording.recorder import Recorder

_PULL = np.array([0.38, 0.30, 0.20, 0.12])  # of T, R, P and S on the eye
_FIRST_SACCADE_MS = 220


def play_dilemma(person: Person, match: Match, layout: Layout, recorder: Recorder, now: float) -> ScanPath:
    """Records every round from `now` on, and returns where the eye went."""
    rng = person.rng
    stops = [(now, "total_points")]
    trusted = False
    while not match.finished:
        trial, onset = match.trial, now
        recorder.event(onset, "trial_onset", trial=trial)
        now += _FIRST_SACCADE_MS * rng.uniform(0.8, 1.4)
        looks = []
        for aoi in _payoffs_looked_at(person, trial):
            looks.append(Look(trial, aoi, now, now := now + 110 + rng.gamma(4, 45)))
        label = label_of(_move(person, match.payoffs.ci, trusted), match.cooperation_label)
        stops += [*((look.onset_ms, look.aoi) for look in looks), (now, f"move_{label}")]
        now += 250 + rng.gamma(3, 110)
        x, y = layout.boxes[f"move_{label}"].centre + rng.uniform(-0.4, 0.4, 2) * layout.unit
        played = match.play(label)
        uncovered = looks if match.settings.reveal_on_hover else ()
        recorder.decision(played, Timing(onset, now, round(x), round(y)), uncovered)
        trusted = played.opponent_choice == "C"
        feedback_ms = 1000 * match.settings.feedback_s
        stops.append((now + 0.15 * feedback_ms, "feedback"))
        if rng.random() < 0.3:
            stops.append((now + 0.7 * feedback_ms, "total_points"))
        now += feedback_ms
    x_px, y_px = np.array([layout.boxes[aoi].centre for _, aoi in stops]).T
    return ScanPath(np.array([start for start, _ in stops]), x_px, y_px, now)


def _payoffs_looked_at(person: Person, trial: int) -> list[str]:
    warming_up = 0.8 * math.exp(-trial / 8) if person.effects.practice_helps else 0
    count = person.rng.poisson(person.looks_a_game * (1 + warming_up))
    pull = np.concatenate([_PULL * person.effects.own_payoff_preference, _PULL])
    looked_at: list[str] = []
    for chance in person.rng.random(count):
        # A second look at the same box would be the same fixation.
        shares = np.cumsum(
            [p * (aoi not in looked_at[-1:]) for p, aoi in zip(pull, PAYOFF_AOIS, strict=True)]
        )
        looked_at.append(PAYOFF_AOIS[np.searchsorted(shares, chance * shares[-1], side="right")])
    return looked_at


def _move(person: Person, index: float, trusted: bool) -> int:
    log_odds = person.cooperativeness + person.effects.index_on_cooperation * (index - 0.5)
    return COOPERATE if person.rng.logistic() < log_odds + person.reciprocity * trusted else DEFECT
