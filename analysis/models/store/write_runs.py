"""Model runs as sessions of the kind `model`, in the same tables as people's."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from analysis.compute.progress import progress
from analysis.models.data.scope import why_not_simulated
from analysis.models.sarl.deliberation import ZONES
from analysis.models.sarl.parameters import MODELS, Model
from analysis.models.simulation.engine import play
from analysis.models.simulation.runs import in_batches, looks_by_run, run_seeds, schedule_for
from analysis.simulation.headless import headless_session
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.design import Design
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.tasks.dilemma.match import Match, label_of
from participants_db.enrolment.enrol import Enrolment
from participants_db.recording.recorder import Recorder
from participants_db.records import Look
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store

# A model takes no time. These steps only keep its looks in order and give a replay its pace.
_NOMINAL_STEP_MS = 250.0


def dilemma_alone(design: Design) -> Protocol:
    """The protocol as a model plays it, without its other tasks."""
    settings = design.only_settings("dilemma")
    if reason := why_not_simulated(settings):
        raise PlaylabError(f"No model can play {design.name}: {reason}. Choose another with --protocol.")
    return design.conditions[0].with_only("dilemma", settings)


def store_runs(store: Store, model: Model, protocol: Protocol, runs: int, seed: int) -> list[Session]:
    """Plays the runs, and stores each as a session.

    The same seed gives the same runs in an empty store. A second call adds new runs, not copies.
    """
    options = {"model": model.name, "parameters": model.settings, "seed": seed}
    settings = protocol.settings("dilemma")
    earlier = sum(
        options.items() <= session.options.items() and session.protocol.settings("dilemma") == settings
        for session in list_sessions(store, ["model"])
    )

    def each_run() -> Iterator[Session]:
        for seeds in in_batches(run_seeds(seed, runs, earlier)):
            played = play(model, schedule_for(settings, seeds))
            for run, zones in enumerate(looks_by_run(played)):
                capped = {"capped_trials": (np.flatnonzero(played.capped[run]) + 1).tolist()}
                enrolment = Enrolment(protocol, "model", seed=seeds[run], options=options | capped)
                with headless_session(store, enrolment) as recorder:
                    _record(
                        recorder, played.moves[run].tolist(), played.look_counts[run].tolist(), zones.tolist()
                    )
                yield recorder.record.session

    return list(progress(each_run(), "Storing", runs))


def model_of(session: Session) -> Model | None:
    """The cognitive model that played this session, if one did."""
    model = MODELS.get(session.options.get("model", "")) if session.kind == "model" else None
    return model and model.changed(session.options["parameters"])


def _record(recorder: Recorder, moves: list[int], look_counts: list[int], zones: list[int]) -> None:
    [block] = recorder.record.session.blocks
    match, looked_at, now, recorder.block = Match(block), iter(zones), 0.0, block.name
    for move, count in zip(moves, look_counts, strict=True):
        onset, planned = now, match.planned
        looks = [Look(ZONES[zone], now, now := now + _NOMINAL_STEP_MS) for zone in islice(looked_at, count)]
        now += _NOMINAL_STEP_MS
        played = match.play(label_of(move, match.orientation.cooperation_row))
        recorder.trial(
            onset,
            now,
            played._asdict(),
            training=planned.training,
            layout=planned.layout,
            paid_points=played.points * planned.paid,
            looks=looks,
        )
        now += 1000 * match.settings.feedback_s
