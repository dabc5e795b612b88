"""Rewards, added from outside. A term turns a batch of steps into rewards, and a wrapper sums its terms."""

from collections.abc import Callable
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from analysis.agents.environment.cameras import Camera
from analysis.agents.environment.envs import Info, PlatformerEnv, PlatformerVectorEnv
from analysis.agents.environment.stepping import RUNNING, STATUS, TICKS, WITH_SPACE
from experiment_protocols.tasks.platformer import physics

# The games before the step, the actions, and the games after it. `stepping` lays out a game's row.
Term = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def ending(win: float = 1.0, death: float = -1.0, haste: float = 0.0) -> Term:
    """The princess and each death. With `haste`, she is worth that share less for each tick taken."""

    def term(before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        won = after[:, physics.MODE] == physics.WON
        died = after[:, physics.DEATHS] > before[:, physics.DEATHS]
        return won * win * np.maximum(1 - haste * after[:, TICKS], 0) + died * death

    return term


def frame_change(camera: Camera, weight: float) -> Term:
    """The thesis's reward: `weight` times the mean difference in grey between the camera's two frames."""

    def term(before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        change = np.abs(camera.observe(after).astype(np.int16) - camera.observe(before))
        return weight * change.mean(axis=(1, 2))

    return term


def jumping(cost: float) -> Term:
    """A cost for each step in which Space is pressed."""
    return lambda before, actions, after: -cost * (actions >= WITH_SPACE)


def passing(left: int, right: int) -> Term:
    """1 for getting from one x to the other, paid pixel by pixel and taken back on return."""

    def share(games: np.ndarray) -> np.ndarray:
        return np.interp(games[:, physics.X], (left, right), (0, 1))

    return lambda before, actions, after: share(after) - share(before)


def climbing(reward: float) -> Term:
    """For each step up or down a ladder."""

    def term(before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        moved = after[:, physics.Y] != before[:, physics.Y]
        return reward * (moved & (after[:, physics.MODE] == physics.CLIMBING))

    return term


def _score(terms: tuple[Term, ...], before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
    return sum((term(before, actions, after) for term in terms), np.zeros(len(actions)))


class Rewarded(gymnasium.Wrapper):
    """An environment whose reward is the sum of these terms."""

    _last: np.ndarray

    def __init__(self, env: gymnasium.Env, *terms: Term) -> None:
        super().__init__(env)
        self._terms, self.base_env = terms, cast(PlatformerEnv, env.unwrapped)

    def reset(self, **arguments: Any) -> tuple[np.ndarray, Info]:
        return self._begin(*self.env.reset(**arguments))

    def restore(self, saved: np.ndarray) -> tuple[np.ndarray, Info]:
        return self._begin(*self.base_env.restore(saved))

    def save(self) -> np.ndarray:
        return self.base_env.save()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        observation, _, terminated, truncated, info = self.env.step(action)
        before, self._last = self._last, self.save()[None]
        reward = _score(self._terms, before, np.array([action]), self._last)[0]
        return observation, float(reward), terminated, truncated, info

    def _begin(self, observation: np.ndarray, info: Info) -> tuple[np.ndarray, Info]:
        self._last = self.save()[None]
        return observation, info


class VectorRewarded(VectorWrapper):
    """`Rewarded` for the vector form. The step that only resets a game earns 0."""

    _last: np.ndarray

    def __init__(self, env: VectorEnv, *terms: Term) -> None:
        super().__init__(env)
        self._terms, self.base_env = terms, cast(PlatformerVectorEnv, env.unwrapped)

    def reset(self, **arguments: Any) -> tuple[np.ndarray, Info]:
        return self._begin(*self.env.reset(**arguments))

    def restore(self, saved: np.ndarray) -> tuple[np.ndarray, Info]:
        return self._begin(*self.base_env.restore(saved))

    def save(self) -> np.ndarray:
        return self.base_env.save()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        observations, _, terminated, truncated, info = self.env.step(actions)
        before, self._last = self._last, self.save()
        rewards = _score(self._terms, before, np.asarray(actions), self._last)
        return observations, rewards * (before[:, STATUS] == RUNNING), terminated, truncated, info

    def _begin(self, observations: np.ndarray, info: Info) -> tuple[np.ndarray, Info]:
        self._last = self.save()
        return observations, info
