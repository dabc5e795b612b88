"""A stack is the last few states of a game, oldest first. Replay buffers hold stacks and draw them later.

That takes 88 bytes a frame where the thesis's pictures take 40,401, so a checkpoint can hold it all.
"""

from typing import NamedTuple

import numpy as np

from analysis.agents.environment.cameras import Camera
from experiment_protocols.tasks.platformer.physics import STATE_SIZE


class Examples(NamedTuple):
    """Inputs and targets for imitation learning."""

    stacks: np.ndarray
    probabilities: np.ndarray  # [example, action]


def initial_stacks(games: np.ndarray, frames: int) -> np.ndarray:
    """Each game's state, repeated `frames` times."""
    return np.repeat(games[:, None, :STATE_SIZE], frames, axis=1)


def append_frame(stacks: np.ndarray, games: np.ndarray) -> np.ndarray:
    """One frame longer. Without its first frame, this is the next stack."""
    return np.concatenate([stacks, games[:, None, :STATE_SIZE]], axis=1)


def draw_stacks(camera: Camera, stacks: np.ndarray) -> np.ndarray:
    """The observation of each state, in the shape of the stacks."""
    states = np.ascontiguousarray(stacks, np.int64).reshape(-1, STATE_SIZE)
    return camera.observe(states).reshape(*stacks.shape[:-1], *camera.space.shape)
