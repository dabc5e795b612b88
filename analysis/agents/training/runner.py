"""A job from start to end in its folder: training or resuming, the tests, and the agent's file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import jax
import numpy as np
from filelock import FileLock, Timeout

from analysis.agents.environment.levels import MINI_GAMES
from analysis.agents.learning.episodes import play
from analysis.agents.learning.policy import Agent
from analysis.agents.learning.scales import STICKY
from analysis.agents.training.checkpoints import Checkpoints
from analysis.agents.training.job import RUN_FILE, Job, Result, Run
from analysis.agents.training.planning import TrainingRequest
from analysis.agents.training.recipes import RECIPES, Training
from analysis.compute.progress import progress
from experiment_protocols.errors import PlaylabError
from experiment_protocols.tasks.platformer import physics

VIDEO, FILTERS = "video.mp4", "filters.png"
PARTICIPANT_RULES = {"sticky": STICKY, "death_ends": False}
_TESTS = (
    PARTICIPANT_RULES,
    {"sticky": STICKY, "random_starts": True},
    {"sticky": STICKY, "random_starts": True, "hazards": False},
)
_REPLAYED_RUNS = 10
_AGENT = "agent"
_STAGES = ("clone", "ddqn", "policy", *MINI_GAMES)
_OWN_FILES = (RUN_FILE, VIDEO, FILTERS, *(f"{name}.npz" for name in (_AGENT, *_STAGES)))


def train(request: TrainingRequest, folder: Path, overwrite: bool = False) -> Run:
    """Resumes from the folder's checkpoints if it holds the same job. A finished job is only read."""
    job = request.job
    with _locked_run(folder, job, overwrite) as run:
        checkpoints = Checkpoints(folder, job)
        if run.result:
            checkpoints.load(_AGENT)
            return run
        training = Training(job, checkpoints, request.demonstrations)
        agent = RECIPES[job.recipe](training)
        checkpoints.save(_AGENT, dict(agent))
        run = Run(job=job, result=_evaluate(agent, training))
        run.write(folder)
        for stage in _STAGES:
            checkpoints.path(stage).unlink(missing_ok=True)
        return run


def train_in_sweep(task: tuple[TrainingRequest, Path, bool], unused_seed: int) -> Run:
    """`train` for a pool. A job has its own seed, so `agent train` gives the same agent as a sweep."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or one worker would take a whole GPU
    return train(*task)


def device() -> str:
    """CPU or GPU, whichever JAX will use."""
    return jax.default_backend().upper()


def load_agent(folder: Path) -> tuple[Job, Agent]:
    run = Run.read(folder)
    if not run.result:
        raise PlaylabError(f"The training in {folder} has not ended. Run its `playlab agent train` again.")
    return run.job, cast(Agent, Checkpoints(folder, run.job).load(_AGENT))


@contextmanager
def _locked_run(folder: Path, job: Job, overwrite: bool) -> Iterator[Run]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise PlaylabError(
            f"Another training is running in {folder}. Wait, or choose another --out."
        ) from None
    with lock:
        present = [path for name in _OWN_FILES if (path := folder / name).exists()]
        if overwrite:
            for path in present:
                path.unlink()
        elif present and folder / RUN_FILE not in present:
            raise PlaylabError(f"{present[0]} already exists. Choose another --out, or add --overwrite.")
        if not (folder / RUN_FILE).exists():
            Run(job=job).write(folder)
        run = Run.read(folder)
        if differing := [name.replace("_", " ") for name, value in job if getattr(run.job, name) != value]:
            raise PlaylabError(
                f"{folder} holds a run that differs in: {', '.join(differing)}. "
                "Choose another --out, or add --overwrite."
            )
        yield run


def _evaluate(agent: Agent, training: Training) -> Result:
    job, (cpu_s, wall_s) = training.job, training.checkpoints.elapsed()
    envs = [job.make_env(job.scale.test_runs, **options) for options in _TESTS]
    as_people, ten_starts, no_hazards = (
        play(agent, env, job.scale.frames, training.seed("test")) for env in progress(envs, "Testing")
    )
    replays = [
        as_people.replay(run, envs[0].config) for run in range(min(_REPLAYED_RUNS, job.scale.test_runs))
    ]
    return Result(
        as_people=as_people.won.sum(),
        ten_starts=ten_starts.won.sum(),
        no_hazards=no_hazards.won.sum(),
        finishing_s=as_people.seconds[as_people.won].round(2).tolist(),
        deaths=as_people.games[:, physics.DEATHS].mean(),
        airborne=np.mean([np.mean(replay.states[:, physics.MODE] == physics.AIRBORNE) for replay in replays]),
        ladder_jumps=np.mean([len(replay.ladder_jumps) for replay in replays]),
        notes=training.notes,
        cpu_s=cpu_s,
        wall_s=wall_s,
    )
