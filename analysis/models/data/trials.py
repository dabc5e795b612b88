"""One player's games as arrays, which the compiled likelihoods can read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.models.sarl.equations import Floats
from experiment_protocols.tasks.dilemma.payoffs import cooperation_index

NO_GAZE = -1


class Trials(NamedTuple):
    """One player's games in the order played."""

    payoffs: Floats  # game, (T, R, P, S)
    moves: NDArray[np.int8]
    opponent_moves: NDArray[np.int8]
    new_partner: NDArray[np.bool_]
    scored: NDArray[np.bool_]  # the model learns from the others, but is not scored on them
    look_counts: NDArray[np.int64]  # at the player's own payoffs; NO_GAZE without gaze
    zones: NDArray[np.int8]  # those looks, game by game

    @property
    def cooperation_indices(self) -> Floats:
        return cooperation_index(*self.payoffs.T)

    def first(self, count: int) -> "Trials":
        """The first `count` games, with their looks."""
        looks = self.look_counts[:count].clip(0).sum()
        return Trials._make([*(column[:count] for column in self[:-1]), self.zones[:looks]])

    def without_looks(self) -> "Trials":
        return self._replace(look_counts=np.full(len(self.moves), NO_GAZE), zones=self.zones[:0])
