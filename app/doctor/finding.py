from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """The result of one check."""

    topic: str
    verdict: Literal["ok", "warning", "problem"]
    text: str
