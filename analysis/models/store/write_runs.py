"""Model runs as sessions of the kind `model`, in the same tables as people's."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from analysis.compute.progress import progress
from analysis.models.sarl.deliberation import ZONES
from analysis.models.sarl.parameters import MODELS, Model
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import in_batches, looks_by_run, run_seeds, schedule_for
from analysis.simulation.headless import HeadlessSession, headless_session
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.tasks.dilemma.match import Look, Timing, label_of
from participants_db.enrolment.enrol import Enrolment
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store

# A model takes no time. These steps only keep its looks in order and give a replay its pace.
_NOMINAL_STEP_MS = 250.0


def dilemma_alone(protocol: Protocol) -> Protocol:
    """The protocol without its other tasks."""
    if "dilemma" not in protocol.tasks:
        raise PlaylabError(f"The protocol {protocol.name} has no dilemma. Choose another with --protocol.")
    return protocol.model_copy(update={"tasks": ("dilemma",), "questionnaire": ()})


def store_runs(store: Store, model: Model, protocol: Protocol, runs: int, seed: int) -> list[Session]:
    """Plays the runs, and stores each as a session.

    The same seed gives the same runs in an empty store. A second call adds new runs, not copies.
    """
    options = {"model": model.name, "parameters": model.settings, "seed": seed}
    earlier = sum(
        options.items() <= session.options.items() and session.protocol.dilemma == protocol.dilemma
        for session in list_sessions(store, ["model"])
    )

    def each_run() -> Iterator[Session]:
        for seeds in in_batches(run_seeds(seed, runs, earlier)):
            played = play(model, schedule_for(protocol.dilemma, seeds))
            for run, zones in enumerate(looks_by_run(played)):
                capped = {"capped_trials": (np.flatnonzero(played.capped[run]) + 1).tolist()}
                enrolment = Enrolment(protocol, "model", seed=seeds[run], options=options | capped)
                with headless_session(store, enrolment) as headless:
                    _record(
                        headless, played.moves[run].tolist(), played.look_counts[run].tolist(), zones.tolist()
                    )
                yield headless.session

    return list(progress(each_run(), "Storing", runs))


def model_of(session: Session) -> Model | None:
    """The cognitive model that played this session, if one did."""
    model = MODELS.get(session.options.get("model", "")) if session.kind == "model" else None
    return model and model.changed(session.options["parameters"])


def _record(headless: HeadlessSession, moves: list[int], look_counts: list[int], zones: list[int]) -> None:
    match, looked_at, now = headless.session.new_match(), iter(zones), 0.0
    for move, count in zip(moves, look_counts, strict=True):
        onset = now
        looks = [
            Look(match.trial, ZONES[zone], now, now := now + _NOMINAL_STEP_MS)
            for zone in islice(looked_at, count)
        ]
        now += _NOMINAL_STEP_MS
        headless.recorder.decision(
            match.play(label_of(move, match.cooperation_label)), Timing(onset, now), looks
        )
        now += 1000 * match.settings.feedback_s
