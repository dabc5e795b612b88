"""A trained agent, and how it picks an action from its frames."""

from typing import NotRequired, TypedDict

import jax

from analysis.agents.network import Network, features_of, forward
from analysis.agents.stepping import WITH_SPACE


class Agent(TypedDict):
    network: Network
    features: NotRequired[dict[str, Network]]  # frozen networks whose outputs `network` takes
    steering: NotRequired[Network]  # a clone that picks the direction, so that `network` only jumps or not
    temperature: NotRequired[float]  # where the outputs are log-odds, actions are drawn from them


def choices_of(agent: Agent) -> int:
    return len(agent["network"]["output"]["bias"])


@jax.jit
def choose(agent: Agent, frames: jax.Array, nudges: jax.Array) -> jax.Array:
    """The action of the best choice, once `nudges` are added to the outputs."""
    values = forward(agent["network"], features_of(agent.get("features", {}), frames))
    choices = (values + nudges).argmax(axis=1)
    if "steering" not in agent:
        return choices
    chances = jax.nn.softmax(forward(agent["steering"], frames))
    return (chances[:, :WITH_SPACE] + chances[:, WITH_SPACE:]).argmax(axis=1) + WITH_SPACE * choices
