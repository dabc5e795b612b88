"""Tests and estimates, in SPSS's variants. One that has no answer raises `NotComputable`, saying why."""

from experiment_protocols.errors import PlaylabError


class NotComputable(PlaylabError):
    """These data cannot give this statistic. The message is a clause that can follow "because"."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NotComputable(reason)
