"""Codes whose session was erased or lost. None is given to another person."""

import re
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from participants_db.preferences import read_preference, write_preference
from participants_db.storage.register import read_register
from participants_db.store import Store

PREFERENCE = "retired_numbers"
# A lab's own codes may identify someone, so an erasure keeps only the numbers of Playlab's.
_NUMBERED = re.compile(r"((?:p|pilot)(?:\d{1,2}-)?)(\d{3}|[1-9]\d{3})")


def retire(connection: Connection, code_keys: Iterable[str]) -> None:
    numbers = retired_numbers(connection)
    for numbered in filter(None, map(_NUMBERED.fullmatch, code_keys)):
        numbers[numbered[1]] = sorted({*numbers.get(numbered[1], []), int(numbered[2])})
    if numbers:
        write_preference(connection, PREFERENCE, numbers)


def retired_numbers(connection: Connection) -> dict[str, list[int]]:
    """Those that the store itself lists, by their prefix."""
    return read_preference(connection, PREFERENCE) or {}


def keys_of(numbers: Mapping[str, list[int]]) -> set[str]:
    """Retired numbers as codes, in the form that `code_key` gives."""
    return {f"{prefix}{number:03d}" for prefix, retired in numbers.items() for number in retired}


def highest_retired_number(store: Store, connection: Connection, prefix_key: str) -> int:
    endings = (key[len(prefix_key) :] for key in _used_keys(store, connection) if key.startswith(prefix_key))
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


def refuse_retired_code(store: Store, connection: Connection, code: str) -> None:
    """For a code that no session in the store has."""
    if code_key(code) in _used_keys(store, connection):
        raise PlaylabError(
            f"The code {code} belonged to a session that was erased or lost. Use another code."
        )


def _used_keys(store: Store, connection: Connection) -> set[str]:
    register = read_register(store.path)
    retired = keys_of(retired_numbers(connection)) | keys_of(register.retired)
    return retired | set(map(code_key, register.codes.values()))
