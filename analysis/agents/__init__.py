"""Agents that play the platformer. Importing this registers `Playlab/Platformer-v0` with Gymnasium.

`environment` and `rewards` need only Gymnasium. `learning` holds the algorithms, `training` runs them as jobs
in folders, and `store` is the only module that reads or writes a store.
"""

import gymnasium

ENVIRONMENT = "Playlab/Platformer-v0"

gymnasium.register(
    ENVIRONMENT,
    entry_point="analysis.agents.environment.envs:PlatformerEnv",
    vector_entry_point="analysis.agents.environment.envs:PlatformerVectorEnv",
    # These two wrappers would cost as much as the step. The environment checks its calls itself.
    order_enforce=False,
    disable_env_checker=True,
)
