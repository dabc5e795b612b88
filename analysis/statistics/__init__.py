"""Statistical tests and models that know nothing of any task, their APA wording, and `playlab stats`.

Tests follow SPSS's variants, and mixed models lme4. One without an answer raises `NotComputable`.
"""

from experiment_protocols.errors import PlaylabError

UNANALYSED_STATUSES = ("excluded", "no_show", "declined", "enrolled")  # of a session


class NotComputable(PlaylabError):
    """These data cannot give this statistic. The message is a clause that can follow "because"."""


def require(condition: object, reason: str) -> None:
    """Raises NotComputable with the reason unless the condition holds."""
    if not condition:
        raise NotComputable(reason)
