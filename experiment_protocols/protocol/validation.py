"""Validating settings, with errors that name the key and the remedy."""

import difflib
import types
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from experiment_protocols.errors import PlaylabError

Model = TypeVar("Model", bound=BaseModel)
Homes = Mapping[str, str]  # the table in which each key belongs; "" is the top of the file
_REMEDIES = {
    "int_from_float": "write a whole number",
    "int_parsing": "write a whole number",
    "int_type": "write a whole number",
    "float_parsing": "write a number, with a decimal point and no quotes",
    "decimal_parsing": "write a number, with a decimal point and no quotes",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "string_type": "write text in quotes",
    "tuple_type": "write a list in square brackets",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length:,}",
    "string_too_short": "write some text",
    "string_too_long": "write at most {max_length:,} characters",
    "model_type": "this is a [table] of settings, not a single value",
    "string_pattern_mismatch": "use up to 32 small letters, digits and _, starting with a letter",
}


def validated(
    model: type[Model], values: Mapping[str, Any], under: str = "", homes: Homes | None = None
) -> Model:
    """Raises a PlaylabError with a line for each mistake. `under` goes before each key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A list whose only entry is wrong is also reported as too short, which would mislead.
        faults = [fault for fault in error.errors() if fault["type"] != "too_short"] or error.errors()
        lines = [_explain(model, fault, under, homes or {}) for fault in faults]
        raise PlaylabError("\n".join(lines)) from None


def suggestion(word: str, known: Collection[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"did you mean {by_lower_case[close[0]]}?" if close else f"choose from {', '.join(known)}."


def unknown_key(key: str, known: Collection[str], homes: Homes) -> str:
    """In TOML a line belongs to the [table] above it, so a right key often stands in a wrong place."""
    if key not in homes or key in known:
        return f"there is no such setting; {suggestion(key, known)}"
    place = f"under [{homes[key]}]" if homes[key] else "to the top of the file, above the first [table]"
    return f"this line is in the wrong place; move it {place}."


def _explain(model: type[BaseModel], fault: ErrorDetails, under: str, homes: Homes) -> str:
    place = fault["loc"]
    key = under + "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in place)
    key = key if under else key.lstrip(".")
    match fault["type"]:
        case "extra_forbidden":
            return f"{key}: {unknown_key(str(place[-1]), _keys(model, place[:-1]), homes)}"
        case "missing":
            return f"{key}: this is missing; add it."
        case "value_error":
            return f"{key}{': ' if key else ''}{fault['msg'].removeprefix('Value error, ').rstrip('.')}."
    remedy = _REMEDIES.get(fault["type"], "").format(**fault.get("ctx", {}))
    remedy = remedy or fault["msg"].replace("Input should be", "make it")
    return f"{key}: {str(fault['input'])[:40]!r} is not valid; {remedy[0].lower()}{remedy[1:]}."


def _keys(model: Any, place: tuple[str | int, ...]) -> list[str]:
    for part in place:
        if isinstance(model, types.GenericAlias | types.UnionType):  # a list or table of models
            model = next(arg for arg in get_args(model) if hasattr(arg, "model_fields"))
        else:
            model = model.model_fields[part].annotation
    return list(getattr(model, "model_fields", ()))
