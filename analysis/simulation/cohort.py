"""Whole sessions of scripted participants."""

from dataclasses import dataclass, field

import numpy as np

from analysis.compute.progress import progress
from analysis.gaze.simulator import simulate_gaze
from analysis.simulation.dilemma import play_dilemma
from analysis.simulation.headless import HeadlessSession, headless_session
from analysis.simulation.person import Effects, Person
from experiment_protocols.protocol.forms import Check
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND
from participants_db.enrolment.enrol import Enrolment
from participants_db.sessions import Session, find_session, list_sessions
from participants_db.store import Store

GAZE_SOURCE = "simulated"
GAZE_HZ = 60  # as the paper's tracker
_READING_MS = 8000.0
_EVEN_DIFFICULTY = 0.3


@dataclass(frozen=True)
class Cohort:
    protocol: Protocol
    participants: int
    seed: int
    gaze_hz: float | None = None
    effects: Effects = field(default_factory=Effects)


def simulate_cohort(store: Store, cohort: Cohort) -> list[Session]:
    """Adds the cohort to the store. The same seed in an empty store gives the same data."""
    earlier = len(list_sessions(store, ["simulated"]))  # so that a second run adds new people, not copies
    numbers = range(earlier, earlier + cohort.participants)
    return [_simulate(store, cohort, number) for number in progress(numbers, "Simulating")]


def _simulate(store: Store, cohort: Cohort, number: int) -> Session:
    protocol, seed = cohort.protocol, derive(cohort.seed, "participant", number)
    person = Person.drawn(seed, cohort.effects)
    with headless_session(store, Enrolment(protocol, "simulated", seed=seed)) as run:
        now = _READING_MS
        ticks: dict[str, int] = {}
        for task in protocol.tasks:
            now = _answer_checks(person, run, task, getattr(protocol, task).comprehension, now)
            if task == "dilemma":
                path = play_dilemma(person, run.session.new_match(), run.layout, run.recorder, now)
                now = path.end_ms
                if cohort.gaze_hz:
                    # Its own generator, so that asking for gaze changes no choice or key.
                    eye = np.random.default_rng(derive(seed, "eye"))
                    run.recorder.gaze(simulate_gaze(path, run.geometry, cohort.gaze_hz, eye), GAZE_SOURCE)
            else:
                ticks, now = _play_platformer(person, run, now)
        slowest = max(ticks, key=ticks.__getitem__, default=None)
        for item in protocol.items():
            run.recorder.answer(now := now + _READING_MS, item.id, person.answer(item, slowest))
    return find_session(store, run.session.code)


def _answer_checks(
    person: Person, run: HeadlessSession, task: str, checks: tuple[Check, ...], now: float
) -> float:
    for number, check in enumerate(checks, 1):
        wrong = [option for option in check.options if option != check.answer]
        for answer in [*wrong[: person.rng.geometric(1 - person.carelessness) - 1], check.answer]:
            run.recorder.comprehension(now := now + _READING_MS, task, number, answer, answer == check.answer)
    return now + _READING_MS


def _play_platformer(person: Person, run: HeadlessSession, now: float) -> tuple[dict[str, int], float]:
    from experiment_protocols.tasks.platformer.scripted import play_scripted  # numba is slow to import

    settings, effects = run.session.protocol.platformer, person.effects
    ticks = {}
    for position, name in enumerate(run.session.cell.games, 1):
        run.recorder.game_started(now, position, name)
        log = play_scripted(
            settings.level,
            settings.versions[name],
            settings.time_limit_s,
            person.skill,
            position - 1 if effects.practice_helps else 0,
            person.rng,
            None if effects.versions_differ else _EVEN_DIFFICULTY,
        )
        run.recorder.game_progress(position, log)
        ticks[name] = log.ticks
        now += log.ticks * 1000 / TICKS_PER_SECOND + _READING_MS
    return ticks, now
