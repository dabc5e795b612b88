"""Comprehension questions and questionnaire items."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiment_protocols.protocol.settings import Settings

MAX_OPTIONS = 12
MAX_ANSWER_LENGTH = 200
MAX_NUMBER = 10**12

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
    """A questionnaire item. `game` asks for one of the games played, shown as pictures."""

    id: str = Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")
    kind: Literal["number", "scale", "choice", "text", "game"]
    text: str = Field(min_length=1, max_length=300)
    options: dict[str, Option] = Field(default={}, max_length=MAX_OPTIONS)  # stored value: wording
    least: int = Field(default=0, ge=-MAX_NUMBER)
    most: int = Field(default=0, le=MAX_NUMBER)
    low_label: str = ""
    high_label: str = ""
    optional: bool = True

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
        if self.id in ("participant", "kind", "status"):
            raise ValueError(f"the id {self.id!r} is a column that exports already have; choose another")
        if self.kind == "choice" and len(self.options) < 2:
            raise ValueError('a choice needs two or more options, such as options = ["Yes", "No"]')
        if self.kind != "choice" and self.options:
            raise ValueError('only a choice shows its options; remove them, or use kind = "choice"')
        refuse_repeats("options", self.options.values())
        if self.kind in ("number", "scale") and self.least >= self.most:
            raise ValueError(f"a {self.kind} needs `least` and a larger `most`")
        if self.kind == "scale" and self.most - self.least >= MAX_OPTIONS:
            raise ValueError(f'a scale has at most {MAX_OPTIONS} steps; use kind = "number" for more')
        return self

    def typed_answer(self, typed: str) -> str | None:
        """The value to store for what was typed, or None if it is no answer to this item."""
        typed = typed.strip()
        if self.kind == "text":
            return typed or None
        if typed.removeprefix("-").isdecimal() and self.least <= int(typed) <= self.most:
            return str(int(typed))
        return None
