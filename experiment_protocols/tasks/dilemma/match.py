"""One person's, script's or model's run through the games."""

from itertools import chain, zip_longest
from typing import NamedTuple

from experiment_protocols.seeds import draw, shuffled
from experiment_protocols.tasks.dilemma.opponents import respond
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT, MOVE_LETTERS, Payoffs
from experiment_protocols.tasks.dilemma.settings import DilemmaSettings


class Round(NamedTuple):
    trial: int  # from 1
    training: bool
    payoff_t: int
    payoff_r: int
    payoff_p: int
    payoff_s: int
    label: int  # the button clicked
    choice: str  # C or D
    opponent_choice: str
    points: int
    opponent_points: int
    total_points: int

    @property
    def payoffs(self) -> Payoffs:
        return Payoffs(self.payoff_t, self.payoff_r, self.payoff_p, self.payoff_s)


class Timing(NamedTuple):
    """When a round was shown and decided, on the session's clock, and where the click fell."""

    onset_ms: float
    choice_ms: float
    click_x: float | None = None
    click_y: float | None = None


class Look(NamedTuple):
    """A look known without a tracker: a box uncovered by the pointer, or a model's attention."""

    trial: int
    aoi: str
    onset_ms: float
    offset_ms: float


def game_order(settings: DilemmaSettings, seed: int) -> list[Payoffs]:
    """A random order whose training games are spread evenly over the indices."""
    if settings.order == "listed":
        return list(settings.games)
    by_index: dict[float, list[Payoffs]] = {}
    for game in shuffled(settings.games, seed, "games"):
        by_index.setdefault(game.ci, []).append(game)
    dealt = [game for game in chain.from_iterable(zip_longest(*by_index.values())) if game]
    training, analysed = dealt[: settings.training_games], dealt[settings.training_games :]
    return shuffled(training, seed, "training") + shuffled(analysed, seed, "analysed")


def opponent_draw(seed: int, trial: int) -> float:
    return draw(seed, "opponent", trial)


def move_of(label: int, cooperation_label: int) -> int:
    return COOPERATE if label == cooperation_label else DEFECT


def label_of(move: int, cooperation_label: int) -> int:
    return cooperation_label if move == COOPERATE else 3 - cooperation_label


class Match:
    """The same seed and labels always give the same rounds, which is all that resuming and replay need."""

    def __init__(self, settings: DilemmaSettings, seed: int, cooperation_label: int) -> None:
        self.settings = settings
        self.cooperation_label = cooperation_label
        self.games = game_order(settings, seed)
        self.trial = 1
        self.total_points = 0
        self._seed = seed
        self._machine = settings.opponent.machine()
        self._state = 0

    @property
    def finished(self) -> bool:
        return self.trial > len(self.games)

    @property
    def payoffs(self) -> Payoffs:
        return self.games[self.trial - 1]

    def play(self, label: int) -> Round:
        trial, payoffs, move = self.trial, self.payoffs, move_of(label, self.cooperation_label)
        reply, self._state = respond(self._machine, self._state, move, opponent_draw(self._seed, trial))
        training = trial <= self.settings.training_games
        points = payoffs.points(move, reply)
        if self.settings.training_paid or not training:
            self.total_points += points
        self.trial += 1
        return Round(
            trial,
            training,
            *payoffs,
            label,
            MOVE_LETTERS[move],
            MOVE_LETTERS[reply],
            points,
            payoffs.points(reply, move),
            self.total_points,
        )
