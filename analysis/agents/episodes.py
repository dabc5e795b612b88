"""Letting an agent play whole games."""

from typing import NamedTuple

import jax
import numpy as np

from analysis.agents.environment import PlatformerVectorEnv
from analysis.agents.policy import Agent, choices_of, choose
from analysis.agents.setting import Setting
from analysis.agents.stacks import drawn, extended, first_stacks
from analysis.agents.stepping import TICKS
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.log import TICKS_PER_SECOND
from experiment_protocols.tasks.platformer.replay import Replay, replay_game
from experiment_protocols.tasks.platformer.scripted import log_of_buttons


class Episodes(NamedTuple):
    games: np.ndarray  # [episode, field]: as each one ended
    buttons: np.ndarray  # [episode, tick]: what acted, up to that episode's last tick
    steps: (
        np.ndarray
    )  # [episode, step, field]: X, Y and MODE after each step, which stand still after the end

    @property
    def won(self) -> np.ndarray:
        return self.games[:, physics.MODE] == physics.WON

    @property
    def seconds(self) -> np.ndarray:
        return self.games[:, TICKS] / TICKS_PER_SECOND

    @property
    def highest(self) -> np.ndarray:
        return self.steps[:, :, physics.Y].min(axis=1)

    def replay(self, episode: int, setting: Setting) -> Replay:
        """The episode as a person's keys would give it. It must have begun at the usual start."""
        game = setting.level, setting.version, setting.options.time_limit_s
        buttons = self.buttons[episode, : self.games[episode, TICKS]]
        return replay_game(*game, log_of_buttons(*game, buttons, np.random.default_rng(episode)))


def play(agent: Agent, env: PlatformerVectorEnv, frames: int, seed: int) -> Episodes:
    """One episode in each of the environment's games, which take its starts in turn."""
    env.reset(seed=seed, options={"start": np.arange(env.num_envs) % len(env.setting.starts)})
    temperature, agent = float(agent.get("temperature", 0)), jax.device_put(agent)
    ends, running, buttons, states = env.save(), np.ones(env.num_envs, bool), [], []
    stacks = first_stacks(ends, frames)
    while running.any():
        nudges = temperature * env.np_random.gumbel(size=(env.num_envs, choices_of(agent)))
        actions = np.asarray(choose(agent, drawn(env.setting.camera, stacks), nudges))
        _, _, terminated, truncated, info = env.step(actions)
        stacks = extended(stacks, info["state"])[:, 1:]
        buttons.append(env.acted.copy())
        ends[running] = env.save()[running]
        states.append(ends[:, : physics.MODE + 1].astype(np.int16))
        running &= ~(terminated | truncated)
    return Episodes(ends, np.hstack(buttons), np.stack(states, axis=1))
