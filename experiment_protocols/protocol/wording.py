"""The texts that Playlab ships, and filling in their placeholders."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from experiment_protocols.protocol.layers import Layer, read_shipped
from experiment_protocols.studies import STUDIES

if TYPE_CHECKING:
    from experiment_protocols.protocol.task import Task

LANGUAGES = ("en", "bg", "tr")
PLACEHOLDER = re.compile(r"( ?)\{(\w+)\}")
# Lines of a language and a digest, for every text that any release shipped. Lines are only ever added.
SHIPPED_DIGESTS = STUDIES / "texts" / "shipped.txt"
_DEEPEST = 3


def wording_file(language: str, task: "Task | None" = None) -> Path:
    """The file of a task's texts, or of the general ones. English stands in for a language not shipped."""
    language = language if language in LANGUAGES else "en"
    return task.wording_file(language) if task else STUDIES / "texts" / f"{language}.toml"


def shipped_wording(language: str, task: "Task | None" = None) -> Layer:
    return read_shipped(wording_file(language, task))


@cache
def shipped_texts(language: str, task: "Task | None" = None) -> dict[str, str]:
    """The general texts, with a task's own."""
    return shipped_wording(language)["texts"] | (
        shipped_wording(language, task).get("texts", {}) if task else {}
    )


def text_digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=5).hexdigest()


def shipped_language(text: str) -> str | None:
    """The language in which some release of Playlab shipped this very text, if one did."""
    return _shipped_digests().get(text_digest(text))


def placeholders_in(text: str) -> set[str]:
    return {name for _, name in PLACEHOLDER.findall(text)}


def fill(text: str, values: Mapping[str, object], depth: int = _DEEPEST) -> str:
    """An empty value takes the space before it along. Braces that nothing fills stay as they are."""

    def value(found: re.Match[str]) -> str:
        if found[2] not in values or not depth:
            return found[0]
        filled = fill(str(values[found[2]]), values, depth - 1)
        return filled and found[1] + filled

    return PLACEHOLDER.sub(value, text)


@cache
def _shipped_digests() -> dict[str, str]:
    pairs = map(str.split, SHIPPED_DIGESTS.read_text(encoding="utf-8").splitlines())
    return {digest: language for language, *digests in pairs for digest in digests}
