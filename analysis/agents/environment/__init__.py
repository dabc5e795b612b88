"""The platformer as a Gymnasium environment: options, levels, actions and observations. It needs no JAX."""
