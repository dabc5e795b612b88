"""What makes one scripted participant differ from the next."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from experiment_protocols.protocol.forms import Item

_OCCUPATIONS = ("Student", "Student", "Student", "Teacher", "Engineer", "Nurse", "Designer", "None")


@dataclass(frozen=True)
class Effects:
    """The truths planted in a simulated cohort, which an analysis should find."""

    index_on_cooperation: float = 1.5  # log odds for each unit of the cooperation index
    own_payoff_preference: float = 2.4  # looks at own payoffs for each look at the computer's
    version_differences: float = 1.0  # multiplies the differences in the versions' difficulty
    practice_helps: bool = True
    advantage_on_choice: float = 3.0  # in other games: log odds for each unit of `advantage_of_c`
    reciprocity: float = 0.6  # the mean of the log odds that the other player's last C adds
    inertia: float = 0.4  # log odds that one's own last C adds
    # In supergames, the chances of the strategies that begin with C. The rest always defect.
    strategies: Mapping[str, float] = field(default_factory=lambda: {"TFT": 0.55, "GRIM": 0.3, "ALLC": 0.15})
    supergames_on_cooperation: float = 0.0  # log odds for ten more of them, where nobody has a strategy
    comparers: float = 0.2  # the share of people who often look from a payoff to the other in its cell
    index_on_looks: float = 0.3  # on the log of the number of looks, and so on the response time
    choice_on_looks: float = 0.9  # on the log of the pull of the chosen row, by the last look
    choice_on_belief: float = 0.15  # of the scale: how much more cooperation a cooperator expects
    cooperation_dilates_mm: float = 0.08  # after the onset
    defection_dilates_mm: float = 0.12  # after the feedback that the other player defected
    items_agree: bool = True  # one trait lies behind all ratings
    # Log odds that a level of a factor adds, by the factor and the level.
    condition_on_cooperation: Mapping[tuple[str, str], float] = field(default_factory=dict)


_ZEROS: dict[str, Any] = {each.name: 0 for each in fields(Effects) if isinstance(each.default, float | bool)}
NO_EFFECTS = replace(Effects(**_ZEROS), own_payoff_preference=1.0, strategies={})


@dataclass(frozen=True)
class Person:
    effects: Effects
    skill: float  # at games, 0 to 1
    cooperativeness: float  # log odds
    reciprocity: float  # log odds added after the other player cooperated
    looks_a_game: float
    carelessness: float  # the chance of a wrong answer to a comprehension question
    rng: np.random.Generator

    @classmethod
    def drawn(cls, seed: int, effects: Effects) -> Self:
        rng = np.random.default_rng(seed)
        return cls(
            effects,
            skill=rng.beta(3, 2.5),
            cooperativeness=rng.normal(-0.9, 0.6),
            reciprocity=rng.normal(effects.reciprocity, 0.3),
            looks_a_game=rng.gamma(12, 3.85 / 12),
            carelessness=rng.beta(1.5, 8),
            rng=rng,
        )

    def answer(self, item: Item, slowest_game: str | None = None) -> str | None:
        if item.optional and self.rng.random() < 0.02:
            return None
        match item.kind:
            case "number":
                return str(item.least + round((item.most - item.least) * self.rng.beta(4, 40)))
            case "scale" | "slider" | "grid":
                # The skilled rate things higher, as they would an interest in games.
                trait = self.skill if self.effects.items_agree else 0.5
                return str(item.scored(item.least + self.rng.binomial(item.most - item.least, trait)))
            case "multiple":
                chosen = [option for option in item.options if self.rng.random() < 0.4]
                return json.dumps(sorted(chosen or list(item.options)[:1]), ensure_ascii=False)
            case "choice":
                return str(self.rng.choice(list(item.options)))
            case "text":
                return str(self.rng.choice(_OCCUPATIONS))
            case "game":
                return slowest_game
