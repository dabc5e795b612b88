"""One person's, script's or model's run through a block's rounds."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.groups import Move
from experiment_protocols.seeds import draw
from experiment_protocols.tasks.dilemma.opponents import respond
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, MOVE_LETTERS, Payoffs
from experiment_protocols.tasks.dilemma.plan import Orientation, PlannedRound, orientations, plan_of
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings


class Round(NamedTuple):
    """How a round came out. These fields are a stored trial's data."""

    payoff_t: int
    payoff_r: int
    payoff_p: int
    payoff_s: int
    label: int | None  # the row that was chosen, from the top; None after a timeout
    choice: str | None  # the move that counted, C or D; None where a timeout voided the round
    opponent_choice: str | None
    points: int
    opponent_points: int
    total_points: int  # paid so far in the block

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return cls._make(map(data.get, cls._fields))

    @property
    def payoffs(self) -> Payoffs:
        return Payoffs(*self[:4])


def opponent_draw(seed: int, trial: int) -> float:
    return draw(seed, "opponent", trial)


def move_of(label: int, cooperation_label: int) -> int:
    return COOPERATE if label == cooperation_label else DEFECT


def label_of(move: int, cooperation_label: int) -> int:
    return cooperation_label if move == COOPERATE else 3 - cooperation_label


class Match:
    """The same block and labels always give the same rounds, which is all that resuming and replay need."""

    def __init__(self, block: AssignedBlock) -> None:
        self.settings: DilemmaSettings = block.settings
        self.plan = plan_of(block)
        self.orientations = orientations(self.settings, block.levels)
        self.played: list[Round] = []
        self._seed = block.seed
        self._machine = self.settings.opponent.machine()
        self._state = 0
        self._stages = block.pair_play.stages if block.pair_play else None

    @property
    def finished(self) -> bool:
        return len(self.played) >= len(self.plan)

    @property
    def planned(self) -> PlannedRound:
        """The round that comes next."""
        return self.plan[len(self.played)]

    @property
    def orientation(self) -> Orientation:
        return self.orientations[self.planned.layout]

    def play(self, label: int | None) -> Round:
        """Plays the next round against the program. None is a timeout."""
        move, reply = self.move_for(label), None
        self._start_afresh_if_due()
        if move is not None:
            chance = opponent_draw(self._seed, len(self.played) + 1)
            reply, self._state = respond(self._machine, self._state, move, chance)
        return self.settle(label, move, reply)

    def play_person(self, label: int | None, other_move: Move) -> Round:
        """Plays the next round against a person. The program follows, in case it must take their seat."""
        move, reply = self.move_for(label), None if other_move is None else MOVE_LETTERS.index(other_move)
        self._start_afresh_if_due()
        if move is not None and reply is not None:
            self._state = self._machine.successor[self._state, move, reply]
        return self.settle(label, move, reply)

    def replay(self, data: Mapping[str, Any]) -> Round:
        """Plays the next round from a stored trial's input."""
        if self._stages and not data.get("substitute"):
            other_move = data.get("opponent_choice")
            return self.play_person(data.get("label"), other_move if other_move in ("C", "D") else None)
        return self.play(data.get("label"))

    def move_to_send(self, label: int | None) -> Move:
        return None if (move := self.move_for(label)) is None else MOVE_LETTERS[move]

    def move_for(self, label: int | None) -> int | None:
        """The move that counts in the next round; None if a timeout voids it."""
        if label is not None:
            return move_of(label, self.orientation.cooperation_row)
        last = self.played[-1].choice if self.played and self.planned.period != 1 else None
        match self.settings.on_timeout:
            case "no-points":
                return None
            case "cooperate":
                return COOPERATE
            case "defect":
                return DEFECT
            case "repeat" if last:
                return MOVE_LETTERS.index(last)
        return COOPERATE if draw(self._seed, "timeout", len(self.played) + 1) < 0.5 else DEFECT

    def settle(self, label: int | None, move: int | None, reply: int | None) -> Round:
        """Ends the next round with these two moves, wherever the other's came from."""
        game, total = self.planned.game, self.played[-1].total_points if self.played else 0
        points, other_points = (0, 0) if move is None or reply is None else game.points(move, reply)
        letters = (None if each is None else MOVE_LETTERS[each] for each in (move, reply))
        outcome = label, *letters, points, other_points, total + points * self.planned.paid
        self.played.append(Round._make((*game.own, *outcome)))
        return self.played[-1]

    def _start_afresh_if_due(self) -> None:
        """The program remembers neither an earlier supergame nor, among people, an earlier pairing."""
        place, stages = len(self.played), self._stages
        if self.planned.period == 1 or (stages and stages[place] != stages[place - 1]):
            self._state = 0
