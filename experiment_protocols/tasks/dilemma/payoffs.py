"""Payoff matrices, and the generated set of Grinberg and Hristova."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from experiment_protocols.errors import PlaylabError
from experiment_protocols.seeds import derive

COOPERATE, DEFECT = 0, 1
MOVE_LETTERS = "CD"
MAX_PAYOFF = 999

T_RANGE, R_RANGE, P_RANGE, S_RANGE = range(36, 98), range(29, 96), range(15, 60), range(10, 21)
PUBLISHED_MEANS = (69, 60.7, 32.5, 15)
_MEAN_TOLERANCE = 0.2
_MAX_SWAPS = 2000
_OTHER_GAMES = "unless any_game = true"


def cooperation_index(t: Any, r: Any, p: Any, s: Any) -> Any:
    """(R - P) / (T - S), for numbers or arrays."""
    return (r - p) / (t - s)


class Payoffs(NamedTuple):
    t: int  # temptation: defecting against a cooperator
    r: int  # reward: both cooperate
    p: int  # punishment: both defect
    s: int  # sucker: cooperating against a defector

    @property
    def ci(self) -> float:
        """The cooperation index. It means something only in a Prisoner's Dilemma."""
        return cooperation_index(*self)

    def points(self, own_move: int, other_move: int) -> int:
        return ((self.r, self.s), (self.t, self.p))[own_move][other_move]

    def fault(self, any_game: bool = False) -> str | None:
        """Why this cannot be played, or is no Prisoner's Dilemma where it has to be one."""
        if max(map(abs, self)) > MAX_PAYOFF:
            return f"payoffs must lie between -{MAX_PAYOFF} and {MAX_PAYOFF}"
        if any_game:
            return None
        if not self.t > self.r > self.p > self.s:
            return f"the payoffs must fall in the order T > R > P > S, {_OTHER_GAMES}"
        if 2 * self.r <= self.t + self.s:
            return (
                f"2R must be more than T + S, or taking turns would pay as well "
                f"as cooperating, {_OTHER_GAMES}"
            )
        return None


def matrices_with_index(index: float) -> list[Payoffs]:
    """Every whole-number dilemma within the published ranges that has exactly this index."""
    exact = Fraction(str(index))
    found = []
    for t, s in product(T_RANGE, S_RANGE):
        gap, rest = divmod((t - s) * exact.numerator, exact.denominator)
        if rest == 0:
            matrices = (Payoffs(t, p + gap, p, s) for p in P_RANGE if p + gap in R_RANGE)
            found += [matrix for matrix in matrices if matrix.fault() is None]
    return found


@cache
def generate_games(indices: tuple[float, ...], per_index: int, seed: int) -> tuple[Payoffs, ...]:
    """Different matrices, `per_index` at each index, whose means come close to the published ones."""
    pools = [matrices_with_index(index) for index in indices]
    games: list[Payoffs] = []
    for index, pool in zip(indices, pools, strict=True):
        if len(pool) < per_index:
            raise PlaylabError(
                f"only {len(pool)} whole-number games have the index {index}. "
                "Lower games_per_index, change indices, or give a payoff_table."
            )
        games += [pool.pop(derive(seed, "game", len(games), n) % len(pool)) for n in range(per_index)]
    # A uniform draw pays too much, so swap in spare matrices wherever that brings the means closer.
    excess = _excess(games)
    for attempt in range(_MAX_SWAPS):
        if max(map(abs, excess)) <= _MEAN_TOLERANCE * len(games):
            break
        place = derive(seed, "place", attempt) % len(games)
        if pool := pools[place // per_index]:
            spare = derive(seed, "spare", attempt) % len(pool)
            after = [e + new - old for e, new, old in zip(excess, pool[spare], games[place], strict=True)]
            if sum(e * e for e in after) < sum(e * e for e in excess):
                games[place], pool[spare], excess = pool[spare], games[place], after
    return tuple(games)


def _excess(games: Sequence[Payoffs]) -> list[float]:
    columns = zip(*games, strict=True)
    return [sum(column) - mean * len(games) for column, mean in zip(columns, PUBLISHED_MEANS, strict=True)]
