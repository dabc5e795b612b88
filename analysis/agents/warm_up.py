"""Compiling the agents' kernels ahead of their first use."""

from analysis.agents.environment.envs import PlatformerEnv, PlatformerVectorEnv
from analysis.agents.learning.explorer import Archive
from analysis.agents.learning.imitation import shuffle_patches


def compile_kernels() -> None:
    """Fills numba's cache for the environments and every `agent` command, by taking a step with each."""
    game = PlatformerEnv(random_starts=True)
    picture, _ = game.reset(seed=1)
    game.step(0)
    shuffle_patches(picture.reshape(1, 1, *picture.shape[:2]).copy(), 1)
    archive = Archive(PlatformerVectorEnv(observation="state"), seed=1)
    archive.explore(1)
    archive.action_values()
