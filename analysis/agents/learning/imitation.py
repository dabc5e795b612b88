"""Supervised learning of actions from examples. It trains the clone and distils the explorer."""

from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from analysis.agents.environment.cameras import Camera
from analysis.agents.environment.frame_stacks import Examples, draw_stacks
from analysis.agents.environment.stepping import ACTIONS
from analysis.agents.learning.network import Network, forward, new_network
from experiment_protocols.tasks.platformer.compiled import kernel

UPDATES_PER_ROUND = 8
BATCH = 64
PEAK_LEARNING_RATE = 2e-3
PATCH_GRID = 8
MAX_SHUFFLED_SHARE = 0.9


class Imitation:
    """Minimises the cross-entropy to the examples. `shuffle` augments them with `shuffle_patches`."""

    def __init__(
        self, examples: Examples, camera: Camera, updates: int, seed: int, shuffle: bool = False
    ) -> None:
        self._examples, self._camera, self._shuffle = examples, camera, shuffle
        self.rounds = -(-updates // UPDATES_PER_ROUND)
        inputs = examples.stacks.shape[1], *camera.space.shape
        network = new_network(inputs, ACTIONS, np.random.default_rng(seed))
        self.state: dict[str, Any] = {"network": network, "optimiser": _optimiser(self.rounds).init(network)}

    @property
    def network(self) -> Network:
        return self.state["network"]

    def advance(self, done: int, rng: np.random.Generator) -> None:
        state, (stacks, probabilities) = self.state, self._examples
        places = rng.integers(len(stacks), size=(UPDATES_PER_ROUND, BATCH))
        frames = draw_stacks(self._camera, stacks[places])
        if self._shuffle:
            shuffle_patches(frames.reshape(-1, *frames.shape[2:]), int(rng.integers(2**32)))
        learner = jax.block_until_ready((state["network"], state["optimiser"]))  # or batches would pile up
        state["network"], state["optimiser"] = _update(learner, (frames, probabilities[places]), self.rounds)


def _optimiser(rounds: int) -> optax.GradientTransformation:
    return optax.adam(optax.cosine_onecycle_schedule(rounds * UPDATES_PER_ROUND, PEAK_LEARNING_RATE, 0.1))


@partial(jax.jit, static_argnames="rounds")
def _update(learner: Any, batches: tuple[jax.Array, jax.Array], rounds: int) -> Any:
    """The network and the optimiser's state, after one update on each batch."""

    def loss(network: Network, frames: jax.Array, probabilities: jax.Array) -> jax.Array:
        return optax.softmax_cross_entropy(forward(network, frames), probabilities).mean()

    def one_update(learner: Any, batch: tuple[jax.Array, jax.Array]) -> tuple[Any, None]:
        network, opt_state = learner
        changes, opt_state = _optimiser(rounds).update(jax.grad(loss)(network, *batch), opt_state)
        return (optax.apply_updates(network, changes), opt_state), None

    return jax.lax.scan(one_update, learner, batches)[0]


@kernel
def shuffle_patches(stacks: np.ndarray, seed: int) -> None:
    """Covers random patches of each stack of crops, but not the player's, with others from the same height.

    Floors stay while things vanish and turn up, so a network cannot find its way by any one landmark.
    """
    np.random.seed(seed)
    side = stacks.shape[2] // PATCH_GRID
    for frames in stacks:
        share, source = MAX_SHUFFLED_SHARE * np.random.random(), frames.copy()
        for row, column in np.ndindex(PATCH_GRID, PATCH_GRID):
            central = abs(2 * row + 1 - PATCH_GRID) <= 1 and abs(2 * column + 1 - PATCH_GRID) <= 3
            if not central and np.random.random() < share:
                other = np.random.randint(PATCH_GRID)
                for frame in range(len(frames)):
                    for y in range(row * side, (row + 1) * side):
                        for x in range(side):
                            frames[frame, y, column * side + x] = source[frame, y, other * side + x]
