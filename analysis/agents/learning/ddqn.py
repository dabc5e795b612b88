"""Double DQN (van Hasselt, Guez and Silver, 2016). Every recipe that learns from reward is this class."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from analysis.agents.environment.frame_stacks import append_frame, draw_stacks, initial_stacks
from analysis.agents.environment.stepping import RUNNING, STATUS, WITH_SPACE
from analysis.agents.learning.network import Network, features_of, forward
from analysis.agents.learning.policy import Agent, output_count, select_actions
from analysis.agents.learning.scales import Scale
from analysis.agents.rewards import VectorRewarded
from experiment_protocols.tasks.platformer.physics import STATE_SIZE

UPDATES_PER_ROUND = 8  # fused into one call
EPSILON_DECAY_SHARE = 0.25  # of the run
LEARNING_STARTS = 1000  # steps in the replay buffer


class Batch(NamedTuple):
    """Transitions from the replay buffer."""

    frames: Any  # one more than the network takes: it sees all but the last, and then all but the first
    choices: Any
    rewards: Any
    terminated: Any


class Evaluation(NamedTuple):
    """The learner is timed at each target update, and its fastest network is kept."""

    finishing_time: Callable[[Network], float]
    tutor: Network | None = None  # a clone as the target network, frozen until the learner is faster


class _UpdateRule(NamedTuple):
    """What JAX compiles into the update. Learners that agree in it share the compiled code."""

    learning_rate: float
    discount: float
    has_tutor: bool
    target_is_clone: bool


def double_q_target(
    batch: Batch, online_next: jax.Array, target_next: jax.Array, discount: float
) -> jax.Array:
    """The online network picks the next action, and the target network values it, also after a timeout."""
    value = jnp.take_along_axis(target_next, online_next.argmax(axis=1)[:, None], axis=1)[:, 0]
    return batch.rewards + discount * jnp.where(batch.terminated, 0.0, value)


class Ddqn:
    """Trains `agent["network"]`. Its other networks stay frozen."""

    def __init__(
        self, agent: Agent, env: VectorRewarded, scale: Scale, seed: int, evaluation: Evaluation | None = None
    ) -> None:
        self._env, self._scale, self._evaluation, self._frozen = env, scale, evaluation, jax.device_put(agent)
        self._tutor = tutor = evaluation.tutor if evaluation else None
        self._steps_per_round = max(UPDATES_PER_ROUND * scale.update_period // env.num_envs, 1) * env.num_envs
        self.rounds = -(-scale.steps // self._steps_per_round)
        env.reset(seed=seed)
        # Checkpoints store these by position, in the alphabetical order of the keys.
        self.state: dict[str, Any] = {
            "online": agent["network"],
            "target": tutor or agent["network"],
            "fastest": agent["network"],
            "fastest_seconds": np.inf,
            "optimiser": optax.adam(scale.learning_rate).init(agent["network"]),
            "games": env.save(),
            "stacks": initial_stacks(env.save(), scale.frames),
            "memory": Batch(
                np.zeros((scale.memory, scale.frames + 1, STATE_SIZE), np.int16),
                *(np.zeros(scale.memory, kind) for kind in (np.int32, np.float32, bool)),
            ),
            "sample_count": 0,
            "promotions": 0,
            "target_seconds": evaluation.finishing_time(tutor) if evaluation and tutor else 0.0,
        }
        self._synced_state = self.state

    @property
    def network(self) -> Network:
        """The fastest network that was evaluated, or else the latest."""
        return self.state["fastest" if self.state["fastest_seconds"] < np.inf else "online"]

    def advance(self, done: int, rng: np.random.Generator) -> None:
        """One round of steps and updates, after `done` earlier rounds."""
        state, scale, has_tutor = self.state, self._scale, bool(self._tutor)
        if state is not self._synced_state:  # it came from a checkpoint
            self._env.restore(state["games"])
            self._synced_state = state
        epsilon = np.interp(done / self.rounds, (0, EPSILON_DECAY_SHARE), (1, scale.last_epsilon))
        for _ in range(self._steps_per_round // self._env.num_envs):
            self._step(float(epsilon), rng)
        if state["sample_count"] >= min(LEARNING_STARTS, scale.steps // 10):
            state["online"], state["optimiser"] = _update(
                (state["online"], state["optimiser"]),
                state["target"],
                self._frozen.get("features", {}),
                self._sample_batches(rng),
                _UpdateRule(
                    scale.learning_rate, scale.discount, has_tutor, has_tutor and not state["promotions"]
                ),
            )
        if (done + 1) * self._steps_per_round % scale.target_period < self._steps_per_round:
            self._update_target()

    def _step(self, epsilon: float, rng: np.random.Generator) -> None:
        state, agent, count = self.state, self._frozen | {"network": self.state["online"]}, self._env.num_envs
        forced, exploring = np.zeros((count, output_count(agent)), np.float32), rng.random(count) < epsilon
        forced[exploring, rng.integers(output_count(agent), size=exploring.sum())] = np.inf
        actions = np.asarray(
            select_actions(agent, draw_stacks(self._env.base_env.config.camera, state["stacks"]), forced)
        )
        running = state["games"][:, STATUS] == RUNNING  # the others only start again in this step
        _, rewards, terminated, _, _ = self._env.step(actions)
        state["games"] = games = self._env.save()
        stacks = append_frame(state["stacks"], games)
        choices = actions // WITH_SPACE if "steering" in agent else actions
        places = (state["sample_count"] + np.arange(running.sum())) % self._scale.memory
        for column, values in zip(state["memory"], (stacks, choices, rewards, terminated), strict=True):
            column[places] = values[running]
        state["sample_count"] += len(places)
        state["stacks"] = np.where(running[:, None, None], stacks[:, 1:], initial_stacks(games, 1))

    def _sample_batches(self, rng: np.random.Generator) -> Batch:
        shape = self._steps_per_round // self._scale.update_period, self._scale.batch
        places = rng.integers(min(self.state["sample_count"], self._scale.memory), size=shape)
        stacks, *others = (column[places] for column in self.state["memory"])
        return Batch(draw_stacks(self._env.base_env.config.camera, stacks), *others)

    def _update_target(self) -> None:
        state = self.state
        seconds = self._evaluation.finishing_time(state["online"]) if self._evaluation else np.inf
        if seconds <= state["fastest_seconds"]:
            state.update(fastest=state["online"], fastest_seconds=seconds)
        if not self._tutor:
            state["target"] = state["online"]
        elif seconds < state["target_seconds"]:
            state.update(target=state["online"], target_seconds=seconds, promotions=state["promotions"] + 1)


@partial(jax.jit, static_argnames="rule")
def _update(
    learner: Any, target: Network, features: dict[str, Network], batches: Batch, rule: _UpdateRule
) -> Any:
    """The online network and the optimiser's state, after one update on each batch."""

    def target_values(inputs: jax.Array) -> jax.Array:
        outputs = forward(target, inputs)
        return jax.nn.softmax(outputs) if rule.target_is_clone else outputs

    def loss(online: Network, batch: Batch) -> jax.Array:
        before, after = (
            features_of(features, batch.frames[:, :-1]),
            features_of(features, batch.frames[:, 1:]),
        )
        values = forward(online, before)
        taken = double_q_target(batch, forward(online, after), target_values(after), rule.discount)
        # A tutor's outputs are probabilities, not returns, so they teach only through the actions not taken.
        others = target_values(before) if rule.has_tutor else values
        wanted = jnp.where(jax.nn.one_hot(batch.choices, values.shape[1], dtype=bool), taken[:, None], others)
        return optax.huber_loss(values, jax.lax.stop_gradient(wanted)).sum(axis=1).mean()

    def one_update(learner: Any, batch: Batch) -> tuple[Any, None]:
        online, opt_state = learner
        changes, opt_state = optax.adam(rule.learning_rate).update(jax.grad(loss)(online, batch), opt_state)
        return (optax.apply_updates(online, changes), opt_state), None

    return jax.lax.scan(one_update, learner, batches)[0]
