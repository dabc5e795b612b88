"""Bringing two partners' moves together. It knows neither the game, the network nor the store."""

from collections.abc import Mapping, Sequence

from app.room.messages import MoveMade
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.groups import Schedule
from participants_db.records import Exchange

Sides = list[tuple[str, Exchange]]  # each with its player's uid


class Referee:
    """A move that waits for the other is not stored here: its station has it, and sends it again."""

    def __init__(
        self,
        blocks: Sequence[AssignedBlock],
        players: Sequence[str | None],
        seed: int,
        settled: Mapping[str, Sequence[Exchange]],
    ) -> None:
        self.players = list(players)
        self._schedule = Schedule(blocks, len(players), seed)
        self._plays = {block.name: block.pair_play for block in blocks if block.pair_play}
        self._rounds = [
            (name, round) for name, play in self._plays.items() for round in range(len(play.stages))
        ]
        self._done = {uid: len(settled.get(uid, ())) for uid in filter(None, players)}
        self._last = {
            uid: max(own, key=lambda each: self._rounds.index(each[:2]))
            for uid, own in settled.items()
            if own
        }
        self._waiting: dict[str, MoveMade] = {}

    def repeated(self, made: MoveMade) -> Exchange | None:
        """How the round came out, if this very move has been settled already."""
        last = self._last.get(made.uid)
        return last if last and last[:3] == (made.block, made.round, made.move) else None

    def take(self, made: MoveMade) -> Sides:
        """What the move settles: nothing yet, or the round for both players."""
        due = self._rounds[self._done[made.uid] :][:1]
        if due != [(made.block, made.round)] or self._waiting.get(made.uid, made).move != made.move:
            raise PlaylabError(
                "Its moves are not those that the host has: one of the two stores was set back."
            )
        if made.move not in self._plays[made.block].moves:
            raise PlaylabError("It sent a move that the game does not have.")
        self._waiting[made.uid] = made
        return self._settle(made)

    def replace(self, uid: str) -> Sides:
        """Gives the seat to a program. Returns the rounds that had waited for it."""
        self.players[self.players.index(uid)] = None
        self._waiting.pop(uid, None)
        return [side for made in list(self._waiting.values()) for side in self._settle(made)]

    def substitutes(self, uid: str) -> dict[str, list[int]]:
        """By block: the rounds in which this player meets a program."""
        found: dict[str, list[int]] = {}
        for block, round in self._rounds if None in self.players else ():
            if self._partner(uid, block, round) is None:
                found.setdefault(block, []).append(round)
        return found

    def awaited(self) -> set[str | None]:
        """Those for whom someone is waiting."""
        return {self._partner(uid, made.block, made.round) for uid, made in self._waiting.items()}

    def _partner(self, uid: str, block: str, round: int) -> str | None:
        return self.players[self._schedule.partner(self.players.index(uid), block, round)]

    def _settle(self, made: MoveMade) -> Sides:
        if (partner := self._partner(made.uid, made.block, made.round)) is None:
            return [self._side(made, None)]
        other = self._waiting.get(partner)
        if not other or (other.block, other.round) != (made.block, made.round):
            return []
        return [self._side(made, other), self._side(other, made)]

    def _side(self, made: MoveMade, other: MoveMade | None) -> tuple[str, Exchange]:
        clock = (made.clock.offset_ms, made.clock.error_ms) if made.clock else (None, None)
        other_move, partner = (other.move, other.uid) if other else (None, None)
        exchange = Exchange(made.block, made.round, made.move, other_move, not other, partner, *clock)
        del self._waiting[made.uid]
        self._last[made.uid], self._done[made.uid] = exchange, self._done[made.uid] + 1
        return made.uid, exchange
