"""TOML files as layers of settings, which are laid over one another."""

import copy
import re
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from experiment_protocols.errors import PlaylabError

MAX_FILE_BYTES = 1_000_000
TOO_DEEP = "settings are nested too deeply. A protocol needs six levels at most."
_LARGEST_NUMBER = 2**63

# The TOML reader takes quadratic time over a key such as a.a.a.a
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){20}""")

Layer = dict[str, Any]


def read_layer(path: Path) -> Layer:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PlaylabError(
            f"the file is larger than {MAX_FILE_BYTES:,} bytes, which is too large for a protocol."
        )
    try:
        if _DEEP_KEY.search(text := path.read_text(encoding="utf-8-sig")):
            raise PlaylabError(TOO_DEEP)
        layer = tomllib.loads(text, parse_float=Decimal)
    except UnicodeDecodeError:
        raise PlaylabError("the file is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except ValueError as error:
        remedy = "Put text in straight quotes, and write 0.5 with a point and \\ as /."
        if str(error).startswith("Cannot"):
            remedy = "An earlier line sets the same thing; keep one of the two."
        elif str(error).startswith("Exceeds"):
            raise PlaylabError("a number has thousands of digits. Write a smaller one.") from None
        raise PlaylabError(f"this is not TOML: {error}. {remedy}") from None
    for key, value in leaves(layer, into_lists=True):
        if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
            raise PlaylabError(f"{key}: this number is far too large. Write a smaller one.")
    return layer


def read_shipped(path: Path) -> Layer:
    """A file that comes with Playlab or a task, as a copy to change. Empty if there is none."""
    return copy.deepcopy(_read_once(path))


def overlay(under: Layer, over: Layer, place: str = "") -> Layer:
    """Tables are merged. Anything else, a list included, replaces what lies under it."""
    merged = dict(under)
    for key, value in over.items():
        if not isinstance(under.get(key), dict):
            merged[key] = value
        elif isinstance(value, dict):
            merged[key] = overlay(under[key], value, f"{place}{key}.")
        else:
            raise PlaylabError(f"{place}{key}: this is a [table] of settings, not a single value.")
    return merged


def leaves(value: Any, into_lists: bool = False, place: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not a table, with its dotted key."""
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from leaves(entry, into_lists, f"{place}.{key}" if place else key)
    elif into_lists and isinstance(value, list):
        for entry in value:
            yield from leaves(entry, into_lists, place)
    else:
        yield place, value


def beside(folder: Path, name: object) -> Path:
    """A file that a protocol names."""
    if not (isinstance(name, str) and "\0" not in name and (path := folder / name).is_file()):
        raise PlaylabError(
            f"there is no file {folder / str(name)}. Put it beside the protocol, or fix its name."
        )
    return path


@cache
def _read_once(path: Path) -> Layer:
    return read_layer(path) if path.exists() else {}
