"""Participant codes."""

import re
import unicodedata

from experiment_protocols.errors import PlaylabError

MAX_LENGTH = 32
# Lower-case Cyrillic whose capitals look Latin, and Turkish i: what another keyboard layout would type.
_LOOKALIKES = str.maketrans("авекмнорстухı", "abekmhopctyxi", "\u0307")


def clean_code(typed: str) -> str:
    code = unicodedata.normalize("NFKC", typed).strip()
    if len(code) > MAX_LENGTH or not re.fullmatch(r"[^\W_][\w-]*", code):
        raise PlaylabError(
            f"{typed[:50]!r} cannot be a code. Use up to {MAX_LENGTH} letters, digits, - and _, such as P001."
        )
    return code


def code_key(code: str) -> str:
    """Equal for codes that a person would read as the same."""
    return unicodedata.normalize("NFKC", code).strip().casefold().translate(_LOOKALIKES)
