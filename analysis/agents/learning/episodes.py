"""Letting an agent play whole games."""

from typing import NamedTuple

import jax
import numpy as np

from analysis.agents.environment.config import EnvConfig
from analysis.agents.environment.envs import PlatformerVectorEnv
from analysis.agents.environment.frame_stacks import append_frame, draw_stacks, initial_stacks
from analysis.agents.environment.stepping import TICKS
from analysis.agents.learning.policy import Agent, output_count, select_actions
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.replay import Replay, replay_game
from experiment_protocols.tasks.platformer.scripted import log_of_buttons


class Episodes(NamedTuple):
    """A batch of finished episodes."""

    games: np.ndarray  # [episode, field]: as each one ended
    buttons: np.ndarray  # [episode, tick]: what acted, up to that episode's last tick
    steps: np.ndarray  # [episode, step, field]: X, Y and MODE after each step; constant after the end

    @property
    def won(self) -> np.ndarray:
        return self.games[:, physics.MODE] == physics.WON

    @property
    def seconds(self) -> np.ndarray:
        return self.games[:, TICKS] / TICKS_PER_SECOND

    @property
    def highest(self) -> np.ndarray:
        """The least y of each episode, which is its highest point."""
        return self.steps[:, :, physics.Y].min(axis=1)

    def replay(self, episode: int, config: EnvConfig) -> Replay:
        """The episode as a person's keys would give it. It must have begun at the usual start."""
        game = config.level, config.version, config.options.time_limit_s
        buttons = self.buttons[episode, : self.games[episode, TICKS]]
        return replay_game(*game, log_of_buttons(*game, buttons, np.random.default_rng(episode)))


def play(agent: Agent, env: PlatformerVectorEnv, frames: int, seed: int) -> Episodes:
    """One episode in each of the environment's games, which take its starts in turn."""
    env.reset(seed=seed, options={"start": np.arange(env.num_envs) % len(env.config.starts)})
    temperature, agent = float(agent.get("temperature", 0)), jax.device_put(agent)
    ends, running, buttons, states = env.save(), np.ones(env.num_envs, bool), [], []
    stacks = initial_stacks(ends, frames)
    while running.any():
        noise = temperature * env.np_random.gumbel(size=(env.num_envs, output_count(agent)))
        actions = np.asarray(select_actions(agent, draw_stacks(env.config.camera, stacks), noise))
        _, _, terminated, truncated, info = env.step(actions)
        stacks = append_frame(stacks, info["state"])[:, 1:]
        buttons.append(env.held_buttons.copy())
        ends[running] = env.save()[running]
        states.append(ends[:, : physics.MODE + 1].astype(np.int16))
        running &= ~(terminated | truncated)
    return Episodes(ends, np.hstack(buttons), np.stack(states, axis=1))
