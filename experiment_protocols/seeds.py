"""Chance that a recording can replay for ever: it rests on a hash, not on a library's generator."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")
_BITS = 53  # a float holds these exactly


def derive(seed: int, *purpose: str | int) -> int:
    """A further seed, independent of those for any other purpose."""
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> (64 - _BITS)


def draw(seed: int, *purpose: str | int) -> float:
    """A uniform number in [0, 1)."""
    return derive(seed, *purpose) / 2**_BITS


def shuffled(items: Iterable[Item], seed: int, *purpose: str | int) -> list[Item]:
    ranked = sorted(enumerate(items), key=lambda pair: derive(seed, *purpose, pair[0]))
    return [item for _, item in ranked]
