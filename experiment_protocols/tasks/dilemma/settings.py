from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiment_protocols.protocol.forms import Item, refuse_repeated_ids, refuse_repeats
from experiment_protocols.protocol.settings import ResponseKey
from experiment_protocols.protocol.task import TaskSettings
from experiment_protocols.tasks.dilemma.games import Game
from experiment_protocols.tasks.dilemma.opponents import Opponent
from experiment_protocols.tasks.dilemma.payoffs import Payoffs

MAX_GAMES = 2000  # in a list, and rounds in a block
MAX_SUPERGAME_ROUNDS = 200
CONFIRMATION_S = 0.4  # with feedback hidden, the chosen row shows this long

Pair = tuple[int, int]
Flip = Literal["never", "person", "round"]
ShortText = Annotated[str, Field(min_length=1, max_length=24)]


class DilemmaSettings(TaskSettings):
    """A block as it is played: however the games were given, here they are listed. See defaults.toml."""

    wording_keys: ClassVar[set[str]] = {"comprehension", "example", "questions"}

    games: tuple[Payoffs, ...] = Field(min_length=1, max_length=MAX_GAMES)
    order: Literal["random", "listed"]
    training_games: int = Field(ge=0, le=MAX_GAMES)
    training_paid: bool
    feedback_s: float = Field(gt=0, le=30)
    counterbalance_labels: bool
    reveal_on_hover: bool
    box_deg: float = Field(ge=0.5, le=3)
    gap_deg: float = Field(ge=0.5, le=4)
    aoi_margin_deg: float = Field(ge=0, le=2)
    opponent: Opponent
    example: tuple[Pair, Pair, Pair, Pair]  # the cells of the instructions' table, row by row

    eye_tracking: bool = True
    any_game: bool = False
    other_payoffs: tuple[Payoffs, ...] = ()  # for each game, unless all are symmetric
    classes: tuple[ShortText, ...] = ()  # the lab's own for each game, if it gives any
    flip_rows: Flip = "never"
    flip_columns: Flip = "never"
    flip_sides: Flip = "never"
    moves: tuple[ShortText, ...] = ()

    fixation_s: float = Field(default=0, ge=0, le=10)
    fixation_waits_for_gaze: bool = False
    blank_s: float = Field(default=0, ge=0, le=30)
    answer_by: Literal["click", "key"] = "click"
    keys: tuple[ResponseKey, ...] = Field(default=("UP", "DOWN"), min_length=2, max_length=2)
    centre_pointer: bool = False
    deadline_s: float = Field(default=0, ge=0, le=600)
    on_timeout: Literal["no-points", "random", "cooperate", "defect", "repeat"] = "no-points"
    questions: tuple[Item, ...] = Field(default=(), max_length=5)
    feedback: bool = True
    feedback_delay_s: float = Field(default=0, ge=0, le=30)
    show_points: bool = True
    show_money: bool = True
    break_every: int = Field(default=0, ge=0)
    announce_practice: bool = False
    paid_rounds: int | None = Field(default=None, ge=0)

    supergames: int = Field(default=0, ge=0, le=500)
    continuation: float = Field(default=0, ge=0, le=0.99)
    supergame_rounds: int = Field(default=0, ge=0, le=MAX_SUPERGAME_ROUNDS)
    show_history: bool = True

    @cached_property
    def all_games(self) -> list[Game]:
        labels = self.classes or [""] * len(self.games)
        return list(map(Game, self.games, self.other_payoffs or self.games, labels))

    @property
    def shown_payoffs(self) -> tuple[Payoffs, ...]:
        """Those that can be a participant's own: among people, either player's."""
        return self.games + self.other_payoffs * self.opponent.is_human

    @property
    def is_dilemma(self) -> bool:
        return all(game.is_dilemma for game in self.all_games)

    @property
    def shows_totals(self) -> bool:
        """A total would betray hidden feedback, or which rounds were drawn for pay."""
        return self.feedback and self.paid_rounds is None

    @property
    def shows_history(self) -> bool:
        return bool(self.supergames and self.feedback and self.show_history)

    @property
    def has_practice(self) -> bool:
        """Whether participants are told of the training rounds. Unpaid ones they must be told of."""
        paid = self.training_paid and self.paid_rounds is None
        return bool(self.training_games and (self.announce_practice or self.supergames or not paid))

    @field_validator("questions")
    @classmethod
    def _questions_fit_under_the_table(cls, items: tuple[Item, ...]) -> tuple[Item, ...]:
        refuse_repeated_ids(items)
        for item in items:
            if item.kind not in ("number", "scale", "slider", "choice") or len(item.options) > 4:
                raise ValueError(f"{item.id} must be a slider, a scale, a number, or a choice of up to four")
        return items

    @field_validator("moves", "keys")
    @classmethod
    def _two_different(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) not in (0, 2):
            raise ValueError("give two: one for each move")
        refuse_repeats("the list", names)
        return names

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        errors = [message for wrong, message in [*self._game_checks(), *self._round_checks()] if wrong]
        if errors:
            raise ValueError(".\n: ".join(errors))
        return self

    def _game_checks(self) -> list[tuple[object, str]]:
        count, lists = len(self.games), (self.other_payoffs, self.classes)
        if any(len(each) not in (0, count) for each in lists):
            return [(True, f"classes needs one entry for each of the {count} games")]
        return [
            (fault, f"in game {number}, {list(payoffs)}, {fault}")
            for number, game in enumerate(self.all_games, 1)
            for payoffs in dict.fromkeys(game[:2])
            if (fault := payoffs.fault(self.any_game))
        ]

    def _round_checks(self) -> list[tuple[object, str]]:
        count, lengths = len(self.games), bool(self.continuation) + bool(self.supergame_rounds)
        fewest = self.supergames * (self.supergame_rounds or 1) or count - self.training_games
        expected = self.supergames * (self.supergame_rounds or 1 / (1 - self.continuation))
        return [
            (
                fewest < self.training_paid,
                f"training_games leaves none of the {count} games to analyse; lower it",
            ),
            (
                2 * self.aoi_margin_deg > self.gap_deg,
                "the AOIs would overlap; make aoi_margin_deg at most half of gap_deg",
            ),
            (
                self.supergames and lengths != 1,
                "supergames need a length; give continuation or supergame_rounds",
            ),
            (
                lengths and not self.supergames,
                "a supergame's length is given, but not how many; set supergames",
            ),
            (expected > MAX_GAMES, f"the supergames come to over {MAX_GAMES:,} rounds; play fewer"),
            (0 < fewest < (self.paid_rounds or 0), f"paid_rounds is more than the {fewest} rounds; lower it"),
            (
                0 < self.deadline_s < 0.5,
                "deadline_s leaves no time to answer; give 0.5 or more, or 0 for none",
            ),
            (
                self.on_timeout in ("cooperate", "defect") and self.flip_rows == "round" and not self.moves,
                "on_timeout cannot be stated while its row changes by round; name "
                "the moves, or choose another",
            ),
            (
                self.fixation_waits_for_gaze and not self.fixation_s,
                "fixation_waits_for_gaze needs fixation_s",
            ),
            (
                self.fixation_waits_for_gaze and not self.eye_tracking,
                "fixation_waits_for_gaze needs eye_tracking = true",
            ),
        ]
