"""Checks on what participants will read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from experiment_protocols.protocol.fingerprints import all_wording
from experiment_protocols.protocol.layers import Layer
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.task import Task
from experiment_protocols.protocol.validation import suggestion
from experiment_protocols.protocol.wording import LANGUAGES, placeholders_in, shipped_language, shipped_texts

MAX_TEXT_LENGTH = 20_000
_FEW_TEXTS = 10  # so many may be in another language on purpose, such as the name of a key


def text_errors(protocol: Protocol) -> list[str]:
    errors = {}
    for block in protocol.assign():
        shipped, own = shipped_texts("en", block.rules), block.stored.texts
        for key, text in ({key: protocol.texts[key] for key in shipped} | own).items():
            place = f"blocks.{block.name}.texts.{key}" if key in own else f"texts.{key}"
            if key not in shipped:
                errors[place] = f"there is no such text; {suggestion(key, shipped)}"
            elif not 0 < len(text.strip()) <= MAX_TEXT_LENGTH:
                errors[place] = f"write between 1 and {MAX_TEXT_LENGTH:,} characters."
            else:
                general = protocol.placeholders if key in shipped_texts("en") else block.placeholders
                allowed = sorted(placeholders_in(shipped[key]).union(general))
                for name in placeholders_in(text).difference(allowed):
                    errors[place] = f"nothing fills in {{{name}}} here; {suggestion(name, allowed)}"
    return [f"{place}: {error}" for place, error in errors.items()]


def missing_translations(language: str, own: Layer, values: Layer, tasks: Sequence[Task]) -> Iterator[str]:
    """In a language that is not shipped, whatever the lab leaves out would show in English."""
    if "texts_file" not in own and "texts" not in own:
        yield (
            f"language: {language[:20]!r} is not shipped; choose from {', '.join(LANGUAGES)}, "
            "or name your translation as texts_file."
        )
        return
    needed = dict.fromkeys(key for task in tasks for key in shipped_texts("en", task))
    missing = [f"texts.{key}" for key in needed if key not in own.get("texts", {})]
    tables = [table for table in own.get("blocks", {}).values() if isinstance(table, dict)]
    for task in dict.fromkeys(tasks):
        given = [own.get(task.name, {}), *(table for table in tables if table.get("task") == task.name)]
        missing += [
            f"{task.name}.{key}"
            for key in ("comprehension", task.list_key)
            if values[task.name].get(key) and not any(key in table for table in given)
        ]
    if missing:
        yield f"texts_file: these would show in English; translate them too: {', '.join(missing)}."


def without_other_languages(own: Layer, wordings: Mapping[str, Layer], language: str) -> Layer:
    """A file made by `protocol new` spells the texts out, yet changing its language must still work."""
    if language not in wordings:
        return own

    def is_foreign(text: object) -> bool:
        return isinstance(text, str) and shipped_language(text) not in (None, language)

    def is_copied(table: str, key: str, value: object) -> bool:
        if key == "comprehension" and isinstance(value, list) and value:
            return all(isinstance(check, dict) and is_foreign(check.get("text")) for check in value)
        return any(value == wording.get(table, {}).get(key) for wording in wordings.values())

    kept = dict(own)
    for name, table in own.items():
        if name == "texts" and isinstance(table, dict):
            if sum(map(is_foreign, table.values())) > _FEW_TEXTS:
                kept[name] = {key: text for key, text in table.items() if not is_foreign(text)}
        elif name in wordings["en"] and isinstance(table, dict):
            kept[name] = {key: value for key, value in table.items() if not is_copied(name, key, value)}
    return kept


def giveaway_words(protocol: Protocol) -> list[str]:
    """Words in the participant's texts that would tell them what a task is about."""
    patterns = dict.fromkeys(filter(None, (block.rules.giveaways for block in protocol.blocks.values())))
    wording = re.sub(r"\{\w+\}", "", " ".join(all_wording(protocol).values()))
    return sorted(
        {word.lower() for pattern in patterns for word in re.findall(pattern, wording, re.IGNORECASE)}
    )
