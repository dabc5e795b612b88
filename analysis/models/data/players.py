"""People and model runs in the one form that fits and comparisons take."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from analysis.models.data.trials import Trials
from analysis.models.sarl.deliberation import OWN_ZONES
from analysis.models.sarl.equations import Floats
from analysis.models.sarl.parameters import Model
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings

MAX_PLAYERS = 2000  # in one fit
IN_GROUPS = (
    "These people played each other, but the models take them to be independent, so intervals and tests "
    "over people may be too narrow."
)
OWN_PAIRS = tuple(combinations(range(OWN_ZONES), 2))


class Player(NamedTuple):
    """A person, or a run of a model."""

    code: str
    trials: Trials
    # Means over the analysed games, and NaN without looks.
    looks: Floats = np.full(len(PAYOFF_AOIS), np.nan)  # by payoff zone
    transitions: Floats = np.full(len(OWN_PAIRS), np.nan)  # by pair of own zones, both ways added
    capped: float = np.nan  # the share of a run's games that reached the cap on looks


@dataclass(frozen=True)
class Group:
    """Players of one kind under the same settings."""

    noun: str  # for one player, such as "participant"
    players: list[Player]
    simulated: bool
    label: str = ""
    settings: DilemmaSettings | None = None  # a table of choices does not hold them
    model: Model | None = None
    look_source: str = ""
    notices: tuple[str, ...] = ()

    @property
    def has_looks(self) -> bool:
        return any(np.isfinite(player.looks).any() for player in self.players)

    @property
    def trials(self) -> list[Trials]:
        return [player.trials for player in self.players]

    def title(self, subject: str) -> str:
        return f"{subject}: {self.label}" if self.label else subject


def sum_both_directions(transitions: np.ndarray) -> np.ndarray:
    """From (..., from zone, to zone) to (..., pair of own zones)."""
    first, second = zip(*OWN_PAIRS, strict=True)
    return transitions[..., first, second] + transitions[..., second, first]
