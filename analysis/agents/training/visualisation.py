"""A trained agent's video, and the picture of its filters' outputs for a frame."""

import os
from pathlib import Path

import jax.numpy as jnp
import numpy as np

from analysis.agents.environment.frame_stacks import draw_stacks
from analysis.agents.learning.episodes import play
from analysis.agents.learning.network import Network, filter_outputs
from analysis.agents.learning.policy import Agent
from analysis.agents.training.job import Job
from analysis.agents.training.runner import FILTERS, PARTICIPANT_RULES, VIDEO, load_agent
from analysis.compute.progress import progress
from analysis.export.video import write_video
from analysis.report import style
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.replay import Replay

FPS = 30
UNFINISHED_VIDEO_S = 60
FILTERS_SHOWN = 8


def write_video_and_filters(folder: Path) -> Replay:
    """Lets the agent play one game as a person would, and writes the video and the filters' picture."""
    # Otherwise ffmpeg is started through a fork, which can deadlock beside JAX's threads.
    os.environ["IMAGEIO_FFMPEG_NO_PREVENT_SIGINT"] = "1"
    job, agent = load_agent(folder)
    env = job.make_env(1, **PARTICIPANT_RULES)
    replay = play(agent, env, job.scale.frames, derive(job.seed, "video")).replay(0, env.config)
    states = (
        replay.states if replay.outcome == "won" else replay.states[: UNFINISHED_VIDEO_S * TICKS_PER_SECOND]
    )
    shown = [*states[:: TICKS_PER_SECOND // FPS], *[states[-1]] * FPS]
    write_video(
        folder / VIDEO, map(scene_of(job.level, job.version).draw, progress(shown, "Writing the video")), FPS
    )
    ticks = len(states) // 5 - job.scale.repeat * np.arange(job.scale.frames)[::-1]
    draw_filters(job, agent, states[ticks.clip(0)], folder / FILTERS)
    return replay


def draw_filters(job: Job, agent: Agent, stack: np.ndarray, path: Path) -> None:
    """A row for each convolution: the input's last frame, and the filters whose outputs vary most."""
    frames = draw_stacks(job.make_env(1).config.camera, stack)
    layers = [
        np.asarray(layer[0])
        for layer in filter_outputs(_convolutional_network(agent), jnp.asarray(frames[None]))
    ]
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


def _convolutional_network(agent: Agent) -> Network:
    """The network that takes the frames. Of several, the first."""
    return next(iter(agent.get("features", {}).values()), agent["network"])
