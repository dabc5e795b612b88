import re
from typing import Annotated, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator


class Settings(BaseModel):
    """A validated, unchangeable group of settings in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: object, info: ValidationInfo) -> object:
        wanted = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and wanted in (int, float, int | None, float | None):
            raise ValueError("write a number here, not true or false")
        if isinstance(value, list) and get_origin(wanted) is tuple:
            return [_in_known_spelling(entry, get_args(wanted)[0]) for entry in value]
        return _in_known_spelling(value, wanted)


def _in_known_spelling(value: object, wanted: object) -> object:
    """A word from a fixed list may be typed in any letter case."""
    if isinstance(value, str) and get_origin(wanted) is Literal:
        return {str(word).lower(): word for word in get_args(wanted)}.get(value.strip().lower(), value)
    return value


def _key_name(typed: object) -> str:
    name = str(typed).strip().upper()
    if not re.fullmatch(r"[A-Z0-9]|UP|DOWN|LEFT|RIGHT|SPACE", name):
        raise ValueError(
            f"{str(typed)[:20]!r} is not a valid key; use a letter, a digit, up, down, left, right or space"
        )
    return name


ResponseKey = Annotated[str, BeforeValidator(_key_name)]
"""A key that answers a trial, by the name that the window reports."""
