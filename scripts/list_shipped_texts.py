"""Adds the digests of today's texts to those of every release. Run it after changing a shipped text."""

import textwrap

from experiment_protocols.protocol.fingerprints import strings_in
from experiment_protocols.protocol.task import find_task
from experiment_protocols.protocol.wording import (
    LANGUAGES,
    SHIPPED_DIGESTS,
    shipped_language,
    shipped_wording,
    text_digest,
)
from experiment_protocols.studies import STUDIES


def unlisted(language: str) -> list[str]:
    tasks = [find_task(folder.parent.name) for folder in sorted(STUDIES.parent.glob("tasks/*/texts"))]
    texts = (text for task in [None, *tasks] for _, text in strings_in(shipped_wording(language, task)))
    return list(dict.fromkeys(text_digest(text) for text in texts if not shipped_language(text)))


if __name__ == "__main__":
    lines = [
        f"{name} {line}\n" for name in LANGUAGES for line in textwrap.wrap(" ".join(unlisted(name)), 100)
    ]
    with SHIPPED_DIGESTS.open("a", encoding="utf-8", newline="\n") as file:
        file.writelines(lines)
