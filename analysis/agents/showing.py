"""A trained agent's video, and the picture of what its filters make of a frame."""

import os
from pathlib import Path

import jax.numpy as jnp
import numpy as np

from analysis.agents.episodes import play
from analysis.agents.job import Job
from analysis.agents.network import Network, filter_outputs
from analysis.agents.policy import Agent
from analysis.agents.stacks import drawn
from analysis.agents.training import AS_PEOPLE, FILTERS, VIDEO, load_agent
from analysis.compute.progress import progress
from analysis.export.video import write_video
from analysis.report import style
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND
from experiment_protocols.tasks.platformer.replay import Replay

FPS = 30
UNFINISHED_VIDEO_S = 60
FILTERS_SHOWN = 8


def show(folder: Path) -> Replay:
    """Lets the agent play one game as a person would, and writes the video and the filters' picture."""
    # Otherwise ffmpeg is started through a fork, which can deadlock beside JAX's threads.
    os.environ["IMAGEIO_FFMPEG_NO_PREVENT_SIGINT"] = "1"
    job, agent = load_agent(folder)
    env = job.games(1, **AS_PEOPLE)
    replay = play(agent, env, job.scale.frames, derive(job.seed, "video")).replay(0, env.setting)
    states = (
        replay.states if replay.outcome == "won" else replay.states[: UNFINISHED_VIDEO_S * TICKS_PER_SECOND]
    )
    shown = [*states[:: TICKS_PER_SECOND // FPS], *[states[-1]] * FPS]
    write_video(folder / VIDEO, map(scene_of(job.level, job.version).draw, progress(shown, "Filming")), FPS)
    ticks = len(states) // 5 - job.scale.repeat * np.arange(job.scale.frames)[::-1]
    draw_filters(job, agent, states[ticks.clip(0)], folder / FILTERS)
    return replay


def draw_filters(job: Job, agent: Agent, stack: np.ndarray, path: Path) -> None:
    """A row for each convolution: the input's last frame, and the filters whose outputs vary most."""
    frames = drawn(job.games(1).setting.camera, stack)
    layers = [np.asarray(layer[0]) for layer in filter_outputs(_seeing(agent), jnp.asarray(frames[None]))]
    figure, panels = style.new_figure(len(layers), 1 + FILTERS_SHOWN, height=2.7)
    for axes in panels:
        axes.set_axis_off()
    panels[0].imshow(frames[-1], cmap="gray", vmin=0, interpolation="none")
    panels[0].set_title("Input")
    for number, layer in enumerate(layers):
        row = panels[number * (1 + FILTERS_SHOWN) + 1 :][:FILTERS_SHOWN]
        row[0].set_title(f"Layer {number + 1}")
        for axes, channel in zip(row, np.argsort(-layer.std(axis=(0, 1))), strict=False):
            axes.imshow(layer[:, :, channel], cmap="magma", interpolation="none")
    figure.savefig(path, dpi=150)


def _seeing(agent: Agent) -> Network:
    """The network that takes the frames. Of several, the first."""
    return next(iter(agent.get("features", {}).values()), agent["network"])
