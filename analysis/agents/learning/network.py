"""The one network: three convolutions, a hidden layer and an output for each action.

A network is a dictionary of its layers. With the last ones left out it gives features, and with the first
ones left out it takes features.
"""

import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Network = dict[str, dict[str, Any]]

# Side and filters. Patches do not overlap, which makes each convolution one matrix product. On a CPU that
# trains ten times faster than XLA's own convolution.
CONVOLUTIONS = {"conv1": (4, 16), "conv2": (2, 32), "conv3": (2, 48)}
HIDDEN_UNITS = 128
_GREY_MEAN, _GREY_SD = 90.0, 40.0


def new_network(inputs: tuple[int, ...], outputs: int, rng: np.random.Generator) -> Network:
    """For inputs of frames by height by width, or for a row of features."""
    network = {}
    if len(inputs) == 3:
        for name, (side, filters) in CONVOLUTIONS.items():
            channels, height, width = inputs
            network[name] = _new_layer(side * side * channels, filters, rng)
            inputs = filters, -(-height // side), -(-width // side)
    network["hidden"] = _new_layer(math.prod(inputs), HIDDEN_UNITS, rng)
    network["output"] = _new_layer(HIDDEN_UNITS, outputs, rng, gain=0.001)
    return network


def layers_up_to(network: Network, last: str) -> Network:
    """The layers from the first to `last`, which then give features."""
    names = [*CONVOLUTIONS, "hidden", "output"]
    return {name: network[name] for name in names[: names.index(last) + 1]}


def filter_outputs(network: Network, frames: jax.Array) -> Iterator[jax.Array]:
    """[batch, y, x, filter] after each convolution."""
    values = (jnp.moveaxis(frames, 1, -1).astype(jnp.float32) - _GREY_MEAN) / _GREY_SD
    for name, (side, _) in CONVOLUTIONS.items():
        patches = _patches(values, side)
        flat = jax.nn.relu(_dense(network[name], patches.reshape(-1, patches.shape[-1])))
        yield (values := flat.reshape(*patches.shape[:3], -1))


def forward(network: Network, values: jax.Array) -> jax.Array:
    """The output of whichever layers the network has."""
    if "conv1" in network:
        *_, values = filter_outputs(network, values)
        values = values.reshape(len(values), -1)
    if "hidden" in network:
        values = jax.nn.relu(_dense(network["hidden"], values))
    return _dense(network["output"], values) if "output" in network else values


def features_of(extractors: dict[str, Network], frames: jax.Array) -> jax.Array:
    """The extractors' outputs side by side or, with no extractor, the frames themselves."""
    parts = [forward(extractors[name], frames) for name in sorted(extractors)]
    return jnp.concatenate(parts, axis=1) if parts else frames


def _new_layer(inputs: int, outputs: int, rng: np.random.Generator, gain: float = 2.0) -> dict[str, Any]:
    weights = rng.normal(0, math.sqrt(gain / inputs), (inputs, outputs))
    return {"weights": weights.astype(np.float32), "bias": np.zeros(outputs, np.float32)}


def _dense(layer: dict[str, Any], values: jax.Array) -> jax.Array:
    return values @ layer["weights"] + layer["bias"]


def _patches(values: jax.Array, side: int) -> jax.Array:
    batch, height, width, channels = values.shape
    values = jnp.pad(values, ((0, 0), (0, -height % side), (0, -width % side), (0, 0)))
    rows, columns = values.shape[1] // side, values.shape[2] // side
    blocks = values.reshape(batch, rows, side, columns, side * channels)
    return blocks.swapaxes(2, 3).reshape(batch, rows, columns, -1)
