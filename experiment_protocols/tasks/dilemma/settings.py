from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from experiment_protocols.protocol.forms import Check
from experiment_protocols.protocol.settings import Settings
from experiment_protocols.tasks.dilemma.opponents import Opponent
from experiment_protocols.tasks.dilemma.payoffs import Payoffs

MAX_GAMES = 2000
Pair = tuple[int, int]


class DilemmaSettings(Settings):
    """The dilemma as it is played: however the matrices were given, here they are listed."""

    games: tuple[Payoffs, ...] = Field(min_length=1, max_length=MAX_GAMES)
    order: Literal["random", "listed"]
    training_games: int = Field(ge=0)
    training_paid: bool
    feedback_s: float = Field(gt=0, le=30)
    counterbalance_labels: bool
    reveal_on_hover: bool
    box_deg: float = Field(ge=0.5, le=3)
    gap_deg: float = Field(ge=0.5, le=4)
    aoi_margin_deg: float = Field(ge=0, le=2)
    opponent: Opponent
    example: tuple[Pair, Pair, Pair, Pair]  # the cells of the instructions' table, row by row
    comprehension: tuple[Check, ...] = Field(max_length=30)

    @field_validator("games", mode="before")
    @classmethod
    def _games_are_rows(cls, games: object) -> object:
        if isinstance(games, list) and not all(
            isinstance(row, list | tuple) and len(row) == 4 for row in games
        ):
            raise ValueError("write each game as [T, R, P, S], such as games = [[70, 66, 12, 10]]")
        return games

    @field_validator("games")
    @classmethod
    def _games_are_dilemmas(cls, games: tuple[Payoffs, ...]) -> tuple[Payoffs, ...]:
        for number, game in enumerate(games, 1):
            if fault := game.fault():
                raise ValueError(f"in game {number}, {list(game)}, {fault}")
        return games

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.training_games >= len(self.games):
            raise ValueError(
                f"training_games leaves none of the {len(self.games)} games to analyse; lower it"
            )
        if 2 * self.aoi_margin_deg > self.gap_deg:
            raise ValueError("the AOIs would overlap; make aoi_margin_deg at most half of gap_deg")
        return self
