"""Comprehension questions and questionnaire items."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiment_protocols.protocol.settings import Settings

MAX_OPTIONS = 12
MAX_GRID_ROWS = 10
MAX_SLIDER_STEPS = 500
MAX_ANSWER_LENGTH = 200
MAX_NUMBER = 10**12

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]
Option = Annotated[str, Field(min_length=1, max_length=200)]


def refuse_repeats(key: str, names: Iterable[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise ValueError(f"{key} has {name!r} more than once; remove or rename one")


class Check(Settings):
    """A comprehension question. A wrong answer brings the explanation, then the question again."""

    text: str = Field(min_length=1, max_length=300)
    options: tuple[Option, ...] = Field(min_length=2, max_length=4)
    answer: str
    explanation: str = Field(min_length=1, max_length=400)

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        refuse_repeats("options", self.options)
        if self.answer not in self.options:
            raise ValueError(f"the answer {self.answer!r} is not among the options; copy one of them exactly")
        return self


class Item(Settings):
    """A question. A `grid` puts a scale beside each row, and `game` asks for one of the games played."""

    id: Name
    kind: Literal["number", "scale", "slider", "grid", "choice", "multiple", "text", "game"]
    text: str = Field(min_length=1, max_length=300)
    options: dict[str, Option] = Field(default={}, max_length=MAX_OPTIONS)  # stored value: wording
    least: int = Field(default=0, ge=-MAX_NUMBER)
    most: int = Field(default=0, le=MAX_NUMBER)
    low_label: str = Field(default="", max_length=200)
    high_label: str = Field(default="", max_length=200)
    optional: bool = True
    rows: dict[Name, Option] = Field(default={}, max_length=MAX_GRID_ROWS)  # a grid's: id: wording
    shuffle: bool = False  # its rows or options
    score: Name | None = None  # the scale score that it counts towards
    reversed: bool | tuple[str, ...] = False  # counts the other way round; for a grid, the ids of such rows

    @field_validator("options", mode="before")
    @classmethod
    def _wording_is_the_value(cls, options: object) -> object:
        if isinstance(options, dict):
            return options
        if not isinstance(options, list):
            raise ValueError('write a list in square brackets, such as ["Yes", "No"]')
        refuse_repeats("the list", map(str, options))
        return {str(option): str(option) for option in options}

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        for name in {self.id, self.score, *self.rows}.intersection(("participant", "kind", "status")):
            raise ValueError(f"the id {name!r} is a column that exports already have; choose another")
        if self.kind in ("choice", "multiple") and len(self.options) < 2:
            raise ValueError('a choice needs two or more options, such as options = ["Yes", "No"]')
        if self.kind not in ("choice", "multiple") and self.options:
            raise ValueError('only a choice shows its options; remove them, or use kind = "choice"')
        refuse_repeats("options", self.options.values())
        if self.is_numeric and self.least >= self.most:
            raise ValueError(f"a {self.kind} needs `least` and a larger `most`")
        if self.kind in ("scale", "grid") and self.most - self.least >= MAX_OPTIONS:
            raise ValueError(f'a {self.kind} has at most {MAX_OPTIONS} steps; use kind = "slider" for more')
        if self.kind == "slider" and self.most - self.least > MAX_SLIDER_STEPS:
            raise ValueError(f'a slider has at most {MAX_SLIDER_STEPS} steps; use kind = "number" for more')
        if (self.kind == "grid") != bool(self.rows):
            raise ValueError('a grid, and only a grid, has rows, such as rows = { calm = "I feel calm" }')
        return self

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.score and not self.is_numeric:
            raise ValueError(f"a {self.kind} has no number to count towards a score; remove `score`")
        if self.reversed and not self.score:
            raise ValueError('only a score is reversed, never the answer; name one, such as score = "trust"')
        if isinstance(self.reversed, tuple):
            for name in set(self.reversed).difference(self.rows):
                raise ValueError(
                    f"reversed names {name!r}, which is not a row; write true for a single question"
                )
        return self

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "scale", "slider", "grid")

    def parts(self) -> list["Item"]:
        """What gets an answer of its own: a grid's rows as scales, or else the item itself."""
        if not self.rows:
            return [self]
        reverse = self.rows if self.reversed is True else self.reversed or ()
        scale = {"kind": "scale", "rows": {}}
        return [
            self.model_copy(
                update=scale | {"id": row, "text": f"{self.text} {text}", "reversed": row in reverse}
            )
            for row, text in self.rows.items()
        ]

    def structure(self) -> dict[str, object]:
        """What can change its answers, without the wording."""
        later = self.model_dump(mode="json", include={"shuffle", "score", "reversed"}, exclude_defaults=True)
        return {"kind": self.kind, "options": list(self.options), "range": [self.least, self.most], **later}

    def scored(self, answer: int) -> int:
        return self.least + self.most - answer if self.reversed else answer

    def typed_answer(self, typed: str) -> str | None:
        """The value to store for what was typed, or None if it is not a valid answer to this item."""
        typed = typed.strip()
        if self.kind == "text":
            return typed or None
        if typed.removeprefix("-").isdecimal() and self.least <= int(typed) <= self.most:
            return str(int(typed))
        return None


def refuse_repeated_ids(items: Iterable[Item]) -> None:
    """Each answer and each score becomes a column."""
    parts = [part for item in items for part in item.parts()]
    refuse_repeats("the list", [*(part.id for part in parts), *{part.score for part in parts if part.score}])
