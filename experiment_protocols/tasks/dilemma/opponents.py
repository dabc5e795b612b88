"""The computer's strategies. Each is a small state machine, so one rule plays them all."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from experiment_protocols.protocol.groups import Matching
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, MOVE_LETTERS

Memory = TypeVar("Memory", bound=Hashable)
MOVES = (COOPERATE, DEFECT)
Program = Literal["two-back", "tit-for-tat", "grim", "win-stay-lose-shift", "random", "sequence"]


class Machine(NamedTuple):
    """A strategy as arrays. Play starts in state 0."""

    cooperation_chance: NDArray[np.float64]  # by state
    successor: NDArray[np.int64]  # by state, the player's move and the computer's own


def respond(machine: Machine, state: int, player_move: int, chance: float) -> tuple[int, int]:
    """The computer's move and next state. The move never depends on `player_move`. Runs under numba too."""
    move = COOPERATE if chance < machine.cooperation_chance[state] else DEFECT
    return move, machine.successor[state, player_move, move]


class Opponent(Settings):
    strategy: Literal[Program, "human"]
    copy_chance: float = Field(ge=0, le=1)
    cooperation_chance: float = Field(ge=0, le=1)
    sequence: str = Field(max_length=10_000)
    matching: Matching = "random"
    substitute: Program = "tit-for-tat"

    @model_validator(mode="after")
    def _sequence_holds_moves(self) -> Self:
        if set(self._letters) - set(MOVE_LETTERS) or (self.program == "sequence" and not self._letters):
            raise ValueError('write the sequence as C and D, such as sequence = "CCD"')
        return self

    @property
    def is_human(self) -> bool:
        return self.strategy == "human"

    @property
    def program(self) -> Program:
        """Among people, the one that plays in an empty seat."""
        return self.substitute if self.strategy == "human" else self.strategy

    @property
    def _letters(self) -> str:
        return "".join(self.sequence.upper().replace(",", " ").split())

    def machine(self) -> Machine:
        match self.program:
            case "two-back":
                nothing: tuple[int, ...] = ()
                return _compile(nothing, self._copying, lambda seen, player, _: (*seen[-1:], player))
            case "tit-for-tat":
                return _compile(COOPERATE, _surely, lambda _, player, own: player)
            case "grim":
                return _compile(COOPERATE, _surely, lambda move, player, _: max(move, player))
            case "win-stay-lose-shift":
                return _compile(COOPERATE, _surely, lambda _, player, own: own ^ player)
            case "random":
                return _compile(0, lambda _: self.cooperation_chance, lambda *_: 0)
            case "sequence":
                moves = [MOVE_LETTERS.index(letter) for letter in self._letters]
                return _compile(0, lambda at: _surely(moves[at]), lambda at, *_: (at + 1) % len(moves))

    def _copying(self, last_moves: tuple[int, ...]) -> float:
        if len(set(last_moves)) != 1:
            return self.cooperation_chance
        return self.copy_chance if last_moves[0] == COOPERATE else 1 - self.copy_chance


def _surely(move: int) -> float:
    return float(move == COOPERATE)


def _compile(
    start: Memory, chance: Callable[[Memory], float], remember: Callable[[Memory, int, int], Any]
) -> Machine:
    memories, numbers, successor = [start], {start: 0}, []
    for memory in memories:  # grows as new memories turn up
        for following in (remember(memory, player, own) for player in MOVES for own in MOVES):
            if following not in numbers:
                numbers[following] = len(memories)
                memories.append(following)
            successor.append(numbers[following])
    chances = np.array([chance(memory) for memory in memories], np.float64)
    return Machine(chances, np.array(successor, np.int64).reshape(-1, 2, 2))
