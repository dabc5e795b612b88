"""The tendencies that are planted in a scripted participant of the dilemma, for the report to find."""

import math

import numpy as np

from analysis.models.fitting.strategies import STRATEGIES
from analysis.simulation.block import SimulatedBlock
from analysis.tasks.dilemma.predictors import advantage
from analysis.tasks.dilemma.scan_paths import IN_C_ROW
from experiment_protocols.protocol.forms import Item
from experiment_protocols.seeds import draw
from experiment_protocols.tasks.dilemma.layout import PAYOFF_AOIS
from experiment_protocols.tasks.dilemma.match import Match, Round
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, MOVE_LETTERS

TREMBLE = 0.06
_PULL = np.array([0.38, 0.30, 0.20, 0.12])  # of T, R, P and S on the eye
_SAME_CELL = [PAYOFF_AOIS.index(aoi) for aoi in ("Sc", "Rc", "Pc", "Tc", "Ss", "Rs", "Ps", "Ts")]
_USUAL_DILATION_MM = 0.1
_FUTURE_ON_COOPERATION = 6  # log odds for each unit of the chance of another round, from 0.5


class Behaviour:
    """One person in one block. They see the match only as far as its feedback shows it."""

    def __init__(self, simulation: SimulatedBlock, match: Match) -> None:
        self._simulation, self._person, self._match = simulation, simulation.person, match
        self._effects, self._rng = simulation.person.effects, simulation.person.rng
        levels = simulation.block.protocol.condition.items()
        shift = sum(self._effects.condition_on_cooperation.get(level, 0) for level in levels)
        self._log_odds = self._person.cooperativeness + shift
        self._strategy = self._drawn_strategy()
        self._compares = draw(simulation.block.session_seed, "compares") < self._effects.comparers
        self._trusted = False  # as the current round began, the other player was last seen to cooperate

    def move(self) -> int:
        """For the round that comes next."""
        planned, played = self._match.planned, self._match.played
        last = played[-1] if played and planned.period != 1 and self._match.settings.feedback else None
        self._trusted = bool(last and last.opponent_choice == "C")
        if self._strategy and planned.period:
            return self._prescribed(played[len(played) + 1 - planned.period :]) ^ (
                self._rng.random() < TREMBLE
            )
        log_odds = self._log_odds + self._game_effect() + self._person.reciprocity * self._trusted
        log_odds += self._effects.supergames_on_cooperation * (planned.supergame or 0) / 10
        log_odds += self._effects.inertia * bool(last and last.choice == "C")
        return COOPERATE if self._rng.logistic() < log_odds else DEFECT

    def payoffs_looked_at(self, move: int) -> list[str]:
        """Before that move. The chosen row draws the eye more with every look."""
        effects, index = self._effects, self._match.planned.game.ci or 0.5
        warming_up = 0.8 * math.exp(-(len(self._match.played) + 1) / 8) if effects.practice_helps else 0
        usual = (
            self._person.looks_a_game * (1 + warming_up) * math.exp(effects.index_on_looks * (index - 0.5))
        )
        pull = np.concatenate([_PULL * effects.own_payoff_preference, _PULL])
        chosen_row, count = IN_C_ROW ^ (move == DEFECT), self._rng.poisson(usual)
        places: list[int] = []
        for number, chance in enumerate(self._rng.random(count), 1):
            weights = pull * np.exp(effects.choice_on_looks * number / count * chosen_row)
            if self._compares and number % 2 == 0:
                weights[_SAME_CELL[places[-1]]] += 2 * weights.sum()
            weights[places[-1:]] = 0  # a second look at the same box would be the same fixation
            shares = weights.cumsum()
            places.append(int(shares.searchsorted(chance * shares[-1], side="right")))
        return [PAYOFF_AOIS[place] for place in places]

    def belief(self, item: Item) -> str:
        """Higher in those who have just cooperated, and after the other player did."""
        expected = 0.4 + 0.3 * self._person.reciprocity * self._trusted + self._rng.normal(0, 0.15)
        expected += self._effects.choice_on_belief * (self._match.played[-1].choice == "C")
        return str(item.least + round((item.most - item.least) * min(max(expected, 0), 1)))

    def dilate_at_onset(self, move: int) -> None:
        self._dilate(self._effects.cooperation_dilates_mm * (move == COOPERATE))

    def dilate_at_feedback(self) -> None:
        self._dilate(self._effects.defection_dilates_mm * (self._match.played[-1].opponent_choice == "D"))

    def _dilate(self, more_mm: float) -> None:
        self._simulation.dilations.append((self._simulation.now_ms, _USUAL_DILATION_MM + more_mm))

    def _game_effect(self) -> float:
        game = self._match.planned.game
        if self._match.settings.is_dilemma:
            return self._effects.index_on_cooperation * (game.own.ci - 0.5)
        return self._effects.advantage_on_choice * float(advantage(*np.array(game.own)))

    def _drawn_strategy(self) -> str | None:
        """Those who would not cooperate in a first round always defect."""
        settings, chances = self._match.settings, self._effects.strategies
        if not (settings.supergames and settings.feedback and chances):
            return None
        future = _FUTURE_ON_COOPERATION * ((settings.continuation or 0.75) - 0.5)
        if self._rng.logistic() > self._log_odds + 2 * self._game_effect() + future:
            return "ALLD"
        return str(self._rng.choice(list(chances), p=list(chances.values())))

    def _prescribed(self, supergame: list[Round]) -> int:
        strategy, state = STRATEGIES[str(self._strategy)], 0
        for each in supergame:
            if each.choice and each.opponent_choice:
                outcome = 2 * MOVE_LETTERS.index(each.choice) + MOVE_LETTERS.index(each.opponent_choice)
                state = strategy.successors[state][outcome]
        return MOVE_LETTERS.index(strategy.moves[state])
