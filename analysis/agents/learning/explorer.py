"""Archive-based exploration, after Go-Explore (Ecoffet et al., 2021).

The explorer remembers a saved game for each cell that it has reached, goes back to rarely visited cells and
acts at random from there. It observes the `state`: where the player is, whether resting, rising or falling,
and which enemies are gone. It learns of walls, ladders, hazards and the princess only by meeting them.
A removed enemy sets cells apart only near the places where the explorer saw it go.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from analysis.agents.environment.envs import PlatformerVectorEnv
from analysis.agents.environment.frame_stacks import Examples, append_frame, initial_stacks
from analysis.agents.environment.stepping import ACTIONS, GAME_SIZE, RNG_STATE, TICKS
from analysis.compute.progress import progress
from experiment_protocols.tasks.platformer import physics
from experiment_protocols.tasks.platformer.compiled import kernel

CELL_PIXELS = 4
NEAR_CELLS = 8
STEPS_PER_VISIT = 8
REPEAT_PROBABILITY = 0.5  # the probability that a random action is that of the step before

DISCOUNT = 0.998
SLIP = 0.2  # the plan expects this share of random actions, and so keeps its distance from hazards
TARGET_TEMPERATURE = 0.0008  # actions within about this share of the best one's value are taught as well
ROLLOUT_STEPS = 40

DEAD, WON = range(2)  # the first two cells
_MOTIONS = 4  # standing, climbing, rising and falling


class Archive:
    """The cells reached so far, a saved game for each, and every transition that was seen."""

    def __init__(self, env: PlatformerVectorEnv, seed: int) -> None:
        self._env, self._rng = env, np.random.default_rng(seed)
        observations, _ = env.reset(seed=seed)
        most = env.single_observation_space.high  # type: ignore[attr-defined]
        self._grid = most[physics.REMOVED] + 1, *(most[[physics.Y, physics.X]] // CELL_PIXELS + 1), _MOTIONS
        self._cell_at = np.full(np.prod(self._grid), -1, np.int32)
        self._enemies_near = np.zeros(self._grid[1:3], np.int64)
        self._games, self._visits = np.zeros((2, GAME_SIZE), np.int64), np.zeros(2)
        self._steps: list[np.ndarray] = []
        self.cells = 2
        self.frames_to_princess: int | None = None
        self._record(observations, np.ones(env.num_envs, bool))

    def explore(self, steps: int) -> None:
        """Goes on after the first win, to learn what each action does in each cell."""
        env, rng, frames = self._env, self._rng, 0
        for _ in progress(range(-(-steps // (env.num_envs * STEPS_PER_VISIT))), "Exploring"):
            cells = self._return_to(1 / np.square(1 + self._visits[2 : self.cells]))
            actions, running = rng.integers(ACTIONS, size=env.num_envs), np.ones(env.num_envs, bool)
            for _ in range(STEPS_PER_VISIT):
                before = env.save()
                np.add.at(self._visits, cells[running], 1)
                observations, _, terminated, _, _ = env.step(actions)
                self._record_removals(before, observations)
                frames += env.num_envs * env.config.options.repeat
                reached = self._record(observations, running & ~terminated)
                self._steps.append(
                    np.stack([cells * ACTIONS + actions, reached])[:, running].astype(np.int32)
                )
                if not self.frames_to_princess and (reached[running] == WON).any():
                    self.frames_to_princess = frames
                cells, running = reached, running & ~terminated
                fresh = rng.integers(ACTIONS, size=env.num_envs)
                actions = np.where(rng.random(env.num_envs) < REPEAT_PROBABILITY, actions, fresh)

    def action_values(self) -> np.ndarray:
        """[cell, action]: the discounted probability of a win, estimated from the steps that were taken."""
        tried, reached = np.hstack(self._steps)
        shape = self.cells * ACTIONS, self.cells
        counts = csr_array((np.ones(len(tried), np.float32), (tried, reached)), shape=shape)
        counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
        values, action_values = np.zeros(self.cells), np.zeros((self.cells, ACTIONS))
        values[WON], change = 1, 1.0
        while change > 1e-5:
            order = np.argsort(-values, kind="stable")  # from the princess outwards
            change = _value_iteration_pass(
                order, (counts.indptr, counts.indices, counts.data), values, action_values
            )
        return action_values

    def examples(self, count: int, frames: int) -> Examples:
        """What the plan would do, along runs of its own that start from any cell."""
        values = self.action_values()
        parts = list(self._rollouts(values, -(-count // (self._env.num_envs * ROLLOUT_STEPS)), frames))
        stacks, cells = (np.concatenate(column) for column in zip(*parts, strict=True))
        probabilities = np.exp(
            (values[cells] / values[cells].max(axis=1, keepdims=True) - 1) / TARGET_TEMPERATURE
        )
        return Examples(stacks, (probabilities / probabilities.sum(axis=1, keepdims=True)).astype(np.float32))

    def _rollouts(
        self, values: np.ndarray, runs: int, frames: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        env, rng, can_win, best = self._env, self._rng, values.max(axis=1) > 0, values.argmax(axis=1)
        for _ in range(runs):
            cells = self._return_to(1.0 * can_win[2:])
            stacks, running = initial_stacks(env.save(), frames), np.ones(env.num_envs, bool)
            for _ in range(ROLLOUT_STEPS):
                known = running & (cells >= 0) & can_win[cells]
                yield stacks[known].astype(np.int16), cells[known]
                slips = rng.integers(ACTIONS, size=env.num_envs)
                actions = np.where(known & (rng.random(env.num_envs) > SLIP), best[cells], slips)
                observations, _, terminated, _, info = env.step(actions)
                stacks, running = append_frame(stacks, info["state"])[:, 1:], running & ~terminated
                cells = self._cell_at[self._places(observations)]

    def _return_to(self, weights: np.ndarray) -> np.ndarray:
        """Restores cells drawn by these weights, which leave out the two endings."""
        cells = 2 + np.repeat(
            np.arange(len(weights)), self._rng.multinomial(self._env.num_envs, weights / weights.sum())
        )
        games = self._games[cells]
        games[:, TICKS], games[:, RNG_STATE] = 0, self._rng.integers(2**63, size=len(cells))
        self._env.restore(games)
        return cells

    def _places(self, observations: np.ndarray) -> np.ndarray:
        x, y, mode, timer, removed = observations[:, : physics.REMOVED + 1].T
        motion = np.where(mode <= physics.CLIMBING, mode, np.where(timer < physics.APEX, 2, 3))
        row, column = y // CELL_PIXELS, x // CELL_PIXELS
        return np.ravel_multi_index(
            (removed & self._enemies_near[row, column], row, column, motion), self._grid
        )

    def _record_removals(self, before: np.ndarray, observations: np.ndarray) -> None:
        enemies = observations[:, physics.REMOVED] & ~before[:, physics.REMOVED]
        for game in np.flatnonzero(enemies):
            row, column = observations[game, [physics.Y, physics.X]] // CELL_PIXELS
            rows, columns = (slice(max(at - NEAR_CELLS, 0), at + NEAR_CELLS + 1) for at in (row, column))
            self._enemies_near[rows, columns] |= enemies[game]

    def _record(self, observations: np.ndarray, alive: np.ndarray) -> np.ndarray:
        """Each game's cell. Those that are alive become their cell's saved game."""
        places = self._places(observations)
        new = np.unique(places[alive & (self._cell_at[places] < 0)])
        self._cell_at[new] = self.cells + np.arange(len(new))
        self.cells += len(new)
        if self.cells > len(self._games):
            self._games = np.pad(self._games, ((0, self.cells), (0, 0)))
            self._visits = np.pad(self._visits, (0, self.cells))
        cells = self._cell_at[places]
        self._games[cells[alive]] = self._env.save()[alive]
        return np.where(alive, cells, np.where(observations[:, physics.MODE] == physics.WON, WON, DEAD))


@kernel
def _value_iteration_pass(
    order: np.ndarray, probabilities: tuple, values: np.ndarray, action_values: np.ndarray
) -> float:
    """One pass of value iteration, in place. `probabilities` has a sparse row for each cell and action."""
    firsts, reached, probability = probabilities
    change = 0.0
    for cell in order:
        best, total, tried = 0.0, 0.0, 0
        for action in range(ACTIONS):
            row, value = cell * ACTIONS + action, 0.0
            for entry in range(firsts[row], firsts[row + 1]):
                value += DISCOUNT * probability[entry] * values[reached[entry]]
            action_values[cell, action] = value
            best, total, tried = max(best, value), total + value, tried + (firsts[row] < firsts[row + 1])
        if tried:
            value = (1 - SLIP) * best + SLIP * total / tried
            change, values[cell] = max(change, value - values[cell]), value
    return change
