"""Whole sessions of scripted participants."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from analysis.compute.progress import progress
from analysis.gaze.simulator import ScanPath, simulate_gaze
from analysis.simulation.block import READING_MS, SimulatedBlock
from analysis.simulation.group import USUAL_SIZE, SimulatedGroup, group_sizes
from analysis.simulation.headless import headless_recorder
from analysis.simulation.person import Effects, Person
from analysis.task import TaskAnalysis, analysis_of
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive
from participants_db.enrolment.enrol import Enrolment, enrol
from participants_db.enrolment.slots import new_group
from participants_db.recording.exchanges import add_exchanges
from participants_db.sessions import Session, find_session, list_sessions
from participants_db.store import Store

GAZE_SOURCE = "simulated"
GAZE_HZ = 60  # as the paper's tracker


@dataclass(frozen=True)
class SimulationPlan:
    protocol: Design | Protocol
    participants: int
    seed: int
    gaze_hz: float | None = None
    effects: Effects = field(default_factory=Effects)
    seats: int | None = None  # people to a group, where they play each other


def simulate_cohort(store: Store, cohort: SimulationPlan) -> list[Session]:
    """Adds the cohort to the store. The same seed in an empty store gives the same data."""
    for task in {
        task
        for protocol in Enrolment(cohort.protocol, "simulated").design.conditions
        for task in protocol.tasks
    }:
        if type(analysis_of(task)).simulate is TaskAnalysis.simulate:
            raise PlaylabError(f"The task {task} has no scripted player, so it cannot be simulated.")
    earlier = len(list_sessions(store, ["simulated"]))  # so that a second run adds new people, not copies
    seeds = [derive(cohort.seed, "participant", earlier + place) for place in range(cohort.participants)]
    design = Enrolment(cohort.protocol, "simulated").design
    if not design.in_groups:
        enrolments = (Enrolment(design, "simulated", seed=seed) for seed in progress(seeds, "Simulating"))
        return [_simulate(store, cohort, enrol(store, enrolment)) for enrolment in enrolments]
    fewest = design.fewest_seats
    sizes, left = group_sizes(len(seeds), cohort.seats or max(USUAL_SIZE, fewest), fewest), iter(seeds)
    groups = (list(islice(left, size)) for size in progress(sizes, "Simulating"))
    return [session for members in groups for session in _simulate_group(store, cohort, design, members)]


def _simulate_group(store: Store, cohort: SimulationPlan, design: Design, seeds: list[int]) -> list[Session]:
    with store.writing() as connection:
        place = new_group(connection, design, "simulated", derive(seeds[0], "group"))
    members = [enrol(store, Enrolment(design, "simulated", seed=seed, group=place)) for seed in seeds]
    group = SimulatedGroup(members, place.seed)
    group.play(lambda member: _simulate(store, cohort, member, group))
    return [find_session(store, member.code) for member in members]


def _simulate(
    store: Store, cohort: SimulationPlan, session: Session, group: SimulatedGroup | None = None
) -> Session:
    seed = session.seed
    person, now_ms = Person.drawn(seed, cohort.effects), READING_MS
    eye = np.random.default_rng(
        derive(seed, "eye")
    )  # its own, so that asking for gaze changes no choice or key
    with headless_recorder(store, session) as recorder:
        session = recorder.record.session
        assert session.geometry
        for block in session.blocks:
            recorder.block = block.name
            simulation = SimulatedBlock(block, person, recorder, session.geometry, now_ms, group=group)
            _answer_checks(simulation)
            analysis_of(block.task).simulate(simulation)
            now_ms = simulation.now_ms
            if cohort.gaze_hz and block.settings.eye_tracking and simulation.gaze_stops:
                start_ms, x_px, y_px = np.array(simulation.gaze_stops).T
                path = ScanPath(start_ms, x_px, y_px, now_ms, simulation.dilations)
                recorder.event(float(start_ms[0]), "tracker_connected", tracker=GAZE_SOURCE, pupil_unit="mm")
                recorder.gaze(simulate_gaze(path, session.geometry, cohort.gaze_hz, eye), GAZE_SOURCE)
        if group:
            with store.writing() as connection:
                add_exchanges(connection, ((session, exchange) for exchange in recorder.record.exchanges))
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
