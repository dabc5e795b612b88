"""Agents that play the platformer. Importing this registers `Playlab/Platformer-v0` with Gymnasium."""

import gymnasium

ENVIRONMENT = "Playlab/Platformer-v0"

gymnasium.register(
    ENVIRONMENT,
    entry_point="analysis.agents.environment:PlatformerEnv",
    vector_entry_point="analysis.agents.environment:PlatformerVectorEnv",
    # These two wrappers would cost as much as the step. The environment checks its calls itself.
    order_enforce=False,
    disable_env_checker=True,
)
