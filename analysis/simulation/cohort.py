"""Whole sessions of scripted participants."""

from dataclasses import dataclass, field

import numpy as np

from analysis.compute.progress import progress
from analysis.gaze.simulator import ScanPath, simulate_gaze
from analysis.simulation.block import READING_MS, SimulatedBlock
from analysis.simulation.headless import headless_session
from analysis.simulation.person import Effects, Person
from analysis.task import TaskAnalysis, analysis_of
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive
from participants_db.enrolment.enrol import Enrolment
from participants_db.sessions import Session, find_session, list_sessions
from participants_db.store import Store

GAZE_SOURCE = "simulated"
GAZE_HZ = 60  # as the paper's tracker


@dataclass(frozen=True)
class Cohort:
    protocol: Design | Protocol
    participants: int
    seed: int
    gaze_hz: float | None = None
    effects: Effects = field(default_factory=Effects)


def simulate_cohort(store: Store, cohort: Cohort) -> list[Session]:
    """Adds the cohort to the store. The same seed in an empty store gives the same data."""
    for task in {
        task
        for protocol in Enrolment(cohort.protocol, "simulated").design.conditions
        for task in protocol.tasks
    }:
        if type(analysis_of(task)).simulate is TaskAnalysis.simulate:
            raise PlaylabError(f"The task {task} has no scripted player, so it cannot be simulated.")
    earlier = len(list_sessions(store, ["simulated"]))  # so that a second run adds new people, not copies
    numbers = range(earlier, earlier + cohort.participants)
    return [_simulate(store, cohort, number) for number in progress(numbers, "Simulating")]


def _simulate(store: Store, cohort: Cohort, number: int) -> Session:
    seed = derive(cohort.seed, "participant", number)
    person, now_ms = Person.drawn(seed, cohort.effects), READING_MS
    eye = np.random.default_rng(
        derive(seed, "eye")
    )  # its own, so that asking for gaze changes no choice or key
    with headless_session(store, Enrolment(cohort.protocol, "simulated", seed=seed)) as recorder:
        session = recorder.record.session
        assert session.geometry
        for block in session.blocks:
            recorder.block = block.name
            simulation = SimulatedBlock(block, person, recorder, session.geometry, now_ms)
            _answer_checks(simulation)
            analysis_of(block.task).simulate(simulation)
            now_ms = simulation.now_ms
            if cohort.gaze_hz and block.settings.eye_tracking and simulation.gaze_stops:
                start_ms, x_px, y_px = np.array(simulation.gaze_stops).T
                path = ScanPath(start_ms, x_px, y_px, now_ms)
                recorder.gaze(simulate_gaze(path, session.geometry, cohort.gaze_hz, eye), GAZE_SOURCE)
    return find_session(store, session.code)


def _answer_checks(simulation: SimulatedBlock) -> None:
    """As in a real session, a question that an earlier block asked is not asked again."""
    block, person, recorder = simulation.block, simulation.person, simulation.recorder
    recorder.event(simulation.now_ms, "screen", name=f"{block.task}_instructions")
    for number, check in block.new_checks():
        wrong = [option for option in check.options if option != check.answer]
        for answer in [*wrong[: person.rng.geometric(1 - person.carelessness) - 1], check.answer]:
            simulation.now_ms += READING_MS
            recorder.comprehension(simulation.now_ms, number, answer, answer == check.answer)
    simulation.now_ms += READING_MS
