"""Scripted participants who play each other, through the same matching as a room's."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from experiment_protocols.protocol.groups import Move, Schedule, line_up
from experiment_protocols.seeds import derive
from participants_db.records import Exchange
from participants_db.sessions import Session

USUAL_SIZE = 12


class _Abandoned(Exception):
    """Another member has failed."""


class SimulatedGroup:
    """Each member plays on a thread of their own, and waits for their partner as a person would."""

    def __init__(self, members: Sequence[Session], seed: int) -> None:
        blocks, seed = members[0].blocks, derive(seed, "matching")
        self._members = members
        self._players = line_up(blocks, {each.uid: each.group.side for each in members if each.group}, seed)
        self._schedule = Schedule(blocks, len(self._players), seed)
        self._moves: dict[tuple[str, str, int], tuple[Move, float]] = {}
        self._changed, self._failed = threading.Condition(), False

    def play(self, take_part: Callable[[Session], object]) -> None:
        def run(member: Session) -> None:
            try:
                take_part(member)
            except _Abandoned:
                pass
            except BaseException:
                self._abandon()
                raise

        with ThreadPoolExecutor(len(self._members)) as pool:
            try:
                list(pool.map(run, self._members))
            finally:  # also at Ctrl+C
                self._abandon()

    def exchange(self, uid: str, block: str, round: int, move: Move, now_ms: float) -> tuple[Exchange, float]:
        """Also returns when both had chosen. All members share one clock."""
        partner = self._players[self._schedule.partner(self._players.index(uid), block, round)]
        if partner is None:
            return Exchange(block, round, move, None, True, None, 0.0, 0.0), now_ms
        with self._changed:
            self._moves[uid, block, round] = move, now_ms
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._failed or (partner, block, round) in self._moves)
            if self._failed:
                raise _Abandoned
            other_move, other_ms = self._moves.pop((partner, block, round))
        return Exchange(block, round, move, other_move, False, partner, 0.0, 0.0), max(now_ms, other_ms)

    def _abandon(self) -> None:
        with self._changed:
            self._failed = True
            self._changed.notify_all()


def group_sizes(participants: int, seats: int, fewest: int) -> list[int]:
    """Those left over join the last group, unless they are enough for half of another."""
    full, rest = divmod(participants, seats)
    if full and rest < max(fewest, seats / 2):
        return [seats] * (full - 1) + [seats + rest]
    return [seats] * full + [rest]
