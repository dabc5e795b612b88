"""A trained agent, and how it picks an action from its frames."""

from typing import NotRequired, TypedDict

import jax

from analysis.agents.environment.stepping import WITH_SPACE
from analysis.agents.learning.network import Network, features_of, forward


class Agent(TypedDict):
    """The networks of a trained agent. Its file, agent.npz, stores them under these keys."""

    network: Network
    features: NotRequired[dict[str, Network]]  # frozen networks whose outputs `network` takes
    steering: NotRequired[Network]  # a clone that picks the direction, so that `network` only jumps or not
    temperature: NotRequired[float]  # where the outputs are log-odds, actions are drawn from them


def output_count(agent: Agent) -> int:
    return len(agent["network"]["output"]["bias"])


@jax.jit
def select_actions(agent: Agent, frames: jax.Array, noise: jax.Array) -> jax.Array:
    """The action with the largest output, once `noise` is added to the outputs."""
    values = forward(agent["network"], features_of(agent.get("features", {}), frames))
    choices = (values + noise).argmax(axis=1)
    if "steering" not in agent:
        return choices
    probabilities = jax.nn.softmax(forward(agent["steering"], frames))
    return (probabilities[:, :WITH_SPACE] + probabilities[:, WITH_SPACE:]).argmax(
        axis=1
    ) + WITH_SPACE * choices
