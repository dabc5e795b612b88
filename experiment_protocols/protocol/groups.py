"""People who play each other: what a group shares, and who meets whom in each round."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from experiment_protocols.seeds import shuffled

if TYPE_CHECKING:
    from experiment_protocols.protocol.blocks import AssignedBlock

MAX_SEATS = 60

Matching = Literal["fixed", "random", "perfect-stranger"]
Move = str | None  # None where a timeout left the player without one


class Membership(NamedTuple):
    """A session's place in a group. Its station knows this, so nothing here tells who meets whom."""

    name: str
    seed: int  # for what all members share, such as the lengths of supergames
    slot: int  # the group's place in the counterbalancing
    side: int = 0  # which of an asymmetric game's two players they are, 0 or 1


class PairPlay(NamedTuple):
    """How a block is played between people. It must be the same for all members of a group."""

    matching: Matching
    stages: tuple[int, ...]  # for each round, counting up from 0; rematching happens between stages
    moves: tuple[Move, ...]  # those that a player may make
    two_sides: bool = False  # whether only players of different sides can meet


def fewest_seats(blocks: Sequence["AssignedBlock"]) -> int:
    """Perfect strangers need a new partner for each stage, and none who is their fixed partner elsewhere."""
    plays = [block.pair_play for block in blocks if block.pair_play]
    partners = any(play.matching == "fixed" for play in plays) + sum(
        play.stages[-1] + 1 for play in plays if play.matching == "perfect-stranger"
    )
    return max(2, 2 * partners if any(play.two_sides for play in plays) else (partners + 2) // 2 * 2)


def line_up(blocks: Sequence["AssignedBlock"], sides: Mapping[str, int], seed: int) -> list[str | None]:
    """The players, given with their sides, in a random order for `Schedule`. None is a program's seat."""
    players = shuffled(sides, seed, "line-up")
    halves = [players[::2], players[1::2]]
    if _has_two_sides(blocks):
        halves = [[player for player in players if sides[player] == side] for side in (0, 1)]
    pairs = max(fewest_seats(blocks) // 2, *map(len, halves))
    return [half[place] if place < len(half) else None for place in range(pairs) for half in halves]


class Schedule:
    """Who meets whom. Players are known by their places in the line-up, and side 0 has the even ones."""

    def __init__(self, blocks: Sequence["AssignedBlock"], size: int, seed: int) -> None:
        self._size, self._seed, self._two_sides = size, seed, _has_two_sides(blocks)
        self._partners: dict[str, list[dict[int, int]]] = {}
        plays = {block.name: block.pair_play for block in blocks if block.pair_play}
        turn = int(any(play.matching == "fixed" for play in plays.values()))
        for name, play in plays.items():
            count = play.stages[-1] + 1
            if play.matching == "random":
                by_stage = [self._at_random(name, stage) for stage in range(count)]
            elif play.matching == "fixed":
                by_stage = [self._round_robin(0)] * count
            else:
                by_stage, turn = [self._round_robin(turn + stage) for stage in range(count)], turn + count
            self._partners[name] = [by_stage[stage] for stage in play.stages]

    def partner(self, place: int, block: str, round: int) -> int:
        """`round` counts from 0 in each block."""
        return self._partners[block][round][place]

    def _at_random(self, block: str, stage: int) -> dict[int, int]:
        if self._two_sides:
            return _paired(
                range(0, self._size, 2), shuffled(range(1, self._size, 2), self._seed, block, stage)
            )
        order = shuffled(range(self._size), self._seed, block, stage)
        return _paired(order[::2], order[1::2])

    def _round_robin(self, turn: int) -> dict[int, int]:
        """No two turns share a pair. With one side this is the circle method, in which place 0 stays put."""
        if self._two_sides:
            others = list(range(1, self._size, 2))
            return _paired(range(0, self._size, 2), others[turn:] + others[:turn])
        moving = list(range(1, self._size))
        circle, half = [0, *moving[turn:], *moving[:turn]], self._size // 2
        return _paired(circle[:half], circle[half:][::-1])


def _paired(some: Sequence[int], others: Sequence[int]) -> dict[int, int]:
    return dict(zip([*some, *others], [*others, *some], strict=True))


def _has_two_sides(blocks: Sequence["AssignedBlock"]) -> bool:
    return any(block.pair_play and block.pair_play.two_sides for block in blocks)
