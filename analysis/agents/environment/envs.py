"""The platformer for Gymnasium, singly and as a vector. It shows no score, so each reward is 0."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from analysis.agents.environment.config import EnvConfig
from analysis.agents.environment.stepping import (
    ACTIONS,
    RUNNING,
    STATUS,
    TERMINATED,
    TRUNCATED,
    step_game,
    step_games,
)
from experiment_protocols.errors import PlaylabError
from experiment_protocols.key_log import TICKS_PER_SECOND
from experiment_protocols.tasks.platformer.drawing import scene_of
from experiment_protocols.tasks.platformer.physics import STATE_SIZE

Info = dict[str, Any]  # "state" is the physics' state, for rewards and analysis

_INVALID_ACTION = f"An action is a whole number from 0 to {ACTIONS - 1}."
_NOT_RUNNING = "No game is running. Call reset() first."


def _metadata(render_mode: str | None, config: EnvConfig) -> dict[str, Any]:
    if render_mode not in (None, "rgb_array"):
        raise PlaylabError(f"There is no render mode {render_mode!r}. Use rgb_array.")
    return {"render_modes": ["rgb_array"], "render_fps": TICKS_PER_SECOND // config.options.repeat}


class PlatformerEnv(gymnasium.Env):
    """Takes `level`, `version` and the fields of `config.EnvOptions`."""

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self.config = config = EnvConfig(**options)
        self.render_mode, self.metadata = render_mode, _metadata(render_mode, config)
        self.observation_space, self.action_space = config.camera.space, Discrete(ACTIONS)
        self._held_buttons = np.zeros(config.options.repeat, np.uint8)
        self.restore(config.new_games(1, np.random.default_rng(0), None))
        self._running = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        return self.restore(self.config.new_games(1, self.np_random, options))

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, Info]:
        if not self._running:
            raise ResetNeeded(_NOT_RUNNING)
        if not 0 <= action < ACTIONS or action % 1:
            raise InvalidAction(_INVALID_ACTION)
        config = self.config
        ending = step_game(self._game, int(action), config.terrain, config.rules, self._held_buttons)
        self._running = ending == RUNNING
        observation = config.camera.observe(self._games)[0]
        return observation, 0.0, ending == TERMINATED, ending == TRUNCATED, {"state": self._state.copy()}

    def render(self) -> np.ndarray | None:
        scene = scene_of(self.config.level, self.config.version)
        return scene.draw(self._state) if self.render_mode else None

    def save(self) -> np.ndarray:
        """The whole game, with its clock and the random state of sticky actions."""
        return self._game.copy()

    def restore(self, saved: np.ndarray) -> tuple[np.ndarray, Info]:
        """Continues from what `save` returned, and gives the observation and info as `reset` does."""
        self._games = self.config.checked_copy(saved, 1)
        self._game, self._state = self._games[0], self._games[0, :STATE_SIZE]
        self._running = self._game[STATUS] == RUNNING
        return self.config.camera.observe(self._games)[0], {"state": self._state.copy()}


class PlatformerVectorEnv(VectorEnv):
    """Many games in one array. A game that has ended starts again at its next step, whatever the action."""

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        self.num_envs, self.config = num_envs, (config := EnvConfig(**options))
        self.render_mode = render_mode
        self.metadata = _metadata(render_mode, config) | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = config.camera.space, Discrete(ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.held_buttons = np.zeros((num_envs, config.options.repeat), np.uint8)  # the last step's buttons
        self._games, self._all = np.empty((0, 0), np.int64), np.ones(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        return self.restore(self.config.new_games(self.num_envs, self.np_random, options))

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        games, config, actions = self._games, self.config, np.asarray(actions)
        if not len(games):
            raise ResetNeeded(_NOT_RUNNING)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise InvalidAction(f"Give one action for each of the {self.num_envs} games. {_INVALID_ACTION}")
        actions = np.ascontiguousarray(actions, np.int64)
        if not step_games(games, actions, config.terrain, config.rules, self.held_buttons, config.starts):
            raise InvalidAction(_INVALID_ACTION)
        endings, rewards = games[:, STATUS], np.zeros(self.num_envs)
        return (
            config.camera.observe(games),
            rewards,
            endings == TERMINATED,
            endings == TRUNCATED,
            self._info(),
        )

    def render(self) -> tuple[np.ndarray, ...] | None:
        scene = scene_of(self.config.level, self.config.version)
        return tuple(map(scene.draw, self._games)) if self.render_mode else None

    def save(self) -> np.ndarray:
        """A row for each game. Rows may be mixed and repeated before they are restored."""
        return self._games.copy()

    def restore(self, saved: np.ndarray) -> tuple[np.ndarray, Info]:
        self._games = self.config.checked_copy(saved, self.num_envs)
        return self.config.camera.observe(self._games), self._info()

    def _info(self) -> Info:
        return {"state": self._games[:, :STATE_SIZE].copy(), "_state": self._all.copy()}
