"""A protocol file that spells out every setting and text, for a lab to edit."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_design
from experiment_protocols.protocol.task import Task, find_task
from experiment_protocols.protocol.validation import suggestion
from experiment_protocols.protocol.wording import LANGUAGES, wording_file
from experiment_protocols.studies import BUILT_IN, built_in_file

_HEADER = """\
# A Playlab protocol. Change what you need; whatever you delete takes its default.
# The study is named after this file, so give each study a file name of its own, and keep it.

"""


def protocol_template(base: str, language: str) -> str:
    """It sets no name, so that two studies made from it never share one."""
    base, language = base.lower(), language.lower()
    for word, known, what in ((base, BUILT_IN, "built-in protocol"), (language, LANGUAGES, "language")):
        if word not in known:
            raise PlaylabError(f"There is no {what} {word!r}; {suggestion(word, known)}")
    tasks = [find_task(name) for name in load_design(base).conditions[0].tasks]
    full = _read(built_in_file("full"))
    parts = [
        _HEADER + full[full.index("language =") :],
        *(_read(task.folder / "defaults.toml") for task in tasks),
    ]
    document = tomlkit.parse("\n".join(parts))
    changes = tomlkit.parse(_read(built_in_file(base)))
    del changes["name"]
    texts = changes.pop("texts", {})
    for task in tasks:
        _merge(document, _without_texts(task, language, changes))
    _merge(document, changes)
    document["language"] = language
    return f"{tomlkit.dumps(document)}\n{_texts(tasks, language, texts)}"


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8") if file.exists() else ""


def _without_texts(task: Task, language: str, changes: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    """The task's built-in questions, unless the base protocol has its own."""
    wording = tomlkit.parse(_read(task.wording_file(language)))
    wording.pop("texts", None)
    return {} if task.list_key and task.name in changes else wording


def _texts(tasks: list[Task], language: str, changes: MutableMapping[str, Any]) -> str:
    document = tomlkit.parse(_read(wording_file(language)))
    for task in tasks:
        _merge(document["texts"], tomlkit.parse(_read(task.wording_file(language))).get("texts", {}))
    _merge(document["texts"], changes)
    return tomlkit.dumps(document)


def _merge(table: Any, changes: MutableMapping[str, Any]) -> None:
    """Leaves equal values alone, so that they keep their comments."""
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _merge(table[key], value)
        elif table.get(key) != value:
            table[key] = value
