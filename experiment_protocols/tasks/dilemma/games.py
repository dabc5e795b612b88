"""A 2 x 2 game with both players' payoffs, and the class of games that it belongs to."""

from typing import NamedTuple

from experiment_protocols.tasks.dilemma.payoffs import Payoffs

GAME_CLASSES = {
    "dilemma": "A Prisoner's Dilemma for both players",
    "stag_hunt": "Both do best by matching the other's move; C pays more if matched, and D is safer",
    "coordination": "Both do best by matching the other's move, but it is not a stag hunt",
    "chicken": "Both do best by making the move that the other does not",
    "dominant_both": "Each has a dominant move, but it is no Prisoner's Dilemma",
    "dominant_own": "Only the participant has a dominant move",
    "dominant_other": "Only the other player has a dominant move",
    "mixed": "One does best by matching and the other by not matching",
    "tied": "A player gets the same from both moves against one of the other's",
}


class Game(NamedTuple):
    """T, R, P and S name the cells. `other` holds what the other player gets when they are in each."""

    own: Payoffs
    other: Payoffs
    label: str = ""  # the lab's own name for its class

    @property
    def is_dilemma(self) -> bool:
        return not (self.own.fault() or self.other.fault())

    @property
    def ci(self) -> float | None:
        """The participant's cooperation index, which only a true dilemma has."""
        return self.own.ci if self.is_dilemma else None

    @property
    def game_class(self) -> str:
        """The lab's label, or else one of GAME_CLASSES."""
        return self.label or ("dilemma" if self.is_dilemma else _class_of(self.own, self.other))

    def for_other(self) -> "Game":
        """The same game with the other player choosing the row."""
        return self._replace(own=self.other, other=self.own)

    def points(self, own_move: int, other_move: int) -> tuple[int, int]:
        return self.own.points(own_move, other_move), self.other.points(other_move, own_move)


def _class_of(own: Payoffs, other: Payoffs) -> str:
    match _best_reply(own), _best_reply(other):
        case ("tied", _) | (_, "tied"):
            return "tied"
        case "dominant", "dominant":
            return "dominant_both"
        case "dominant", _:
            return "dominant_own"
        case _, "dominant":
            return "dominant_other"
        case "same", "same":
            return "stag_hunt" if all(each.r > each.t >= each.p for each in (own, other)) else "coordination"
        case "opposite", "opposite":
            return "chicken"
    return "mixed"


def _best_reply(payoffs: Payoffs) -> str:
    """How the best move depends on the other's."""
    t, r, p, s = payoffs
    if t == r or p == s:
        return "tied"
    return "dominant" if (t > r) == (p > s) else "same" if r > t else "opposite"
