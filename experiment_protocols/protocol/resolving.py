"""One condition's layers of settings as a resolved protocol, with every mistake in them."""

import copy
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.blocks import Block
from experiment_protocols.protocol.layers import Layer, beside, overlay, read_layer, read_shipped
from experiment_protocols.protocol.registry import installed_tasks
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.task import Source, Task, find_task
from experiment_protocols.protocol.text_checks import (
    missing_translations,
    text_errors,
    without_other_languages,
)
from experiment_protocols.protocol.validation import suggestion, unknown_key, validated
from experiment_protocols.protocol.wording import LANGUAGES, shipped_texts, shipped_wording
from experiment_protocols.studies import built_in_file

MAX_BLOCKS = 30
_GENERAL_KEYS = ("name", "language", "font", "study", "payment", "tracking", "exclusion")
_FILE_KEYS = (*_GENERAL_KEYS, "tasks", "blocks", "counterbalance_blocks", "texts", "texts_file", "factors")


class Resolver:
    """Goes on after a mistake, so that `errors` names them all at once."""

    def __init__(self, path: Path, layers: list[Layer]) -> None:
        self.errors: list[str] = []
        self.notes: list[str] = []
        self._folder = path.parent
        self._tasks = {name: find_task(name) for name in installed_tasks()}
        self._own: Layer = {"name": path.stem}
        for layer in layers:
            with self._collecting():
                self._own = overlay(self._own, self._with_lists_as_tables(layer))
        self._language = str(self._own.get("language", "en")).strip().lower()
        self._values: Layer = {}
        self._homes: dict[str, str] = {}

    def resolve(self, design: Layer, most_cells: int) -> Protocol | None:
        """None if there are errors. `design` holds the fields that tell of the factors."""
        self._lay_over_defaults()
        values = self._values
        for key in [key for key in values if key not in (*_FILE_KEYS, *self._tasks)]:
            self.errors.append(f"{key}: {unknown_key(key, [*_FILE_KEYS, *self._tasks], self._homes)}")
        listed = self._listed_blocks()
        resolved = {name: self._block(name, table) for name, table in listed.items()}
        self._check_unused({table["task"] for table in listed.values()})
        blocks = {name: block for name, block in resolved.items() if block}
        general = {key: values[key] for key in _GENERAL_KEYS if key in values} | {
            "language": self._language,
            "blocks": blocks,
            "counterbalance_blocks": self._order_groups(list(listed)),
            "texts": self._texts([self._tasks[table["task"]] for table in listed.values()]),
        }
        if values.get("font"):
            with self._collecting("font: "):
                general["font"] = str(beside(self._folder, values["font"]))
        with self._collecting():
            protocol = validated(Protocol, general | design, homes=self._homes)
            if (cells := math.prod(len(levels) for _, levels in protocol.variables)) > most_cells:
                raise PlaylabError(
                    f"the counterbalancing has {cells:,} cells, over {most_cells:,}. Balance less."
                )
            if blocks and len(blocks) == len(listed):
                self.errors += text_errors(protocol)
                protocol.exclusion.check_names([*blocks, *protocol.tasks])
            return None if self.errors else protocol
        return None

    @contextmanager
    def _collecting(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except PlaylabError as error:
            self.errors += [
                prefix + line for line in str(error).splitlines() if prefix + line not in self.errors
            ]

    def _with_lists_as_tables(self, layer: Layer) -> Layer:
        lists = {name: task.list_key for name, task in self._tasks.items() if task.list_key}
        return {
            key: {lists[key]: value} if key in lists and isinstance(value, list) else value
            for key, value in layer.items()
        }

    def _lay_over_defaults(self) -> None:
        values = read_shipped(built_in_file("full"))
        for task in self._tasks.values():
            values = overlay(values, {task.name: {}} | task.defaults())
            self._homes |= dict.fromkeys([*task.settings_type.model_fields, *task.file_keys()], task.name)
        self._homes |= _homes(values, "") | dict.fromkeys([*_FILE_KEYS, *self._tasks], "")
        wordings = {language: self._wording(language) for language in LANGUAGES}
        values = overlay(values, wordings.get(self._language, wordings["en"]))
        self._own = without_other_languages(self._own, wordings, self._language)
        if name := self._own.get("texts_file"):
            with self._collecting("texts_file: "):
                translated = self._with_lists_as_tables(read_layer(beside(self._folder, name)))
                self._own = overlay(translated, self._own)
        for key, value in self._own.items():
            with self._collecting():
                values = overlay(values, {key: value})
        self._values = values

    def _wording(self, language: str) -> Layer:
        wording = shipped_wording(language)
        for task in self._tasks.values():
            wording = overlay(wording, self._with_lists_as_tables(shipped_wording(language, task)))
        return wording

    def _listed_blocks(self) -> dict[str, Layer]:
        """Each block's own table, in order. A name that comes again gets a number."""
        tables, names = self._block_tables(), self._values["tasks"]
        if not (isinstance(names, list) and 0 < len(names) <= MAX_BLOCKS):
            self.errors.append(
                f'tasks: list from 1 to {MAX_BLOCKS} tasks or blocks, such as ["{min(self._tasks)}"].'
            )
            return {}
        known, listed, times = {name: {"task": name} for name in self._tasks} | tables, {}, Counter[str]()
        for name in (str(typed).strip().lower() for typed in names):
            times[name] += 1
            numbered = name if times[name] == 1 else f"{name}_{times[name]}"
            if name not in known:
                self.errors.append(
                    f"tasks: there is no task or block {name[:40]!r}; {suggestion(name, known)}"
                )
            elif numbered != name and numbered in known:
                self.errors.append(f"tasks: {name} comes again, but a block is named {numbered}; rename it.")
            elif known[name]["task"]:
                listed[numbered] = known[name] | {"_table": name if name in tables else ""}
        self.notes += [
            f"[blocks.{name}] is not in tasks, so it does not run." for name in tables if name not in times
        ]
        used = {table["task"] for table in listed.values()}
        for name, task in self._tasks.items():
            if name not in used and task.runs_unlisted(self._values[name]):
                listed[name] = {"task": name, "_table": ""}
        return listed

    def _block_tables(self) -> dict[str, Layer]:
        """A block whose task is unknown has an empty one."""
        tables = self._values.get("blocks", {})
        if not (isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())):
            self.errors.append("blocks: write each as a table, such as [blocks.first].")
            return {}
        checked = {}
        for name, table in tables.items():
            task = str(table.get("task", name)).strip().lower()
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", name.lower()):
                self.errors.append(
                    f"blocks.{name}: a block names columns; use up to 20 letters, digits and _."
                )
            if task not in self._tasks:
                self.errors.append(
                    f"blocks.{name}.task: name the block's task; {suggestion(task, self._tasks)}"
                )
            elif name.lower() in self._tasks and name.lower() != task:
                self.errors.append(f"blocks.{name}: this is another task's name; choose a different one.")
            checked[name.lower()] = table | {"task": task if task in self._tasks else ""}
        return checked

    def _block(self, name: str, table: Layer) -> Block | None:
        task, own = (
            self._tasks[table["task"]],
            {key: table[key] for key in table if key not in ("task", "_table")},
        )
        texts, place = own.pop("texts", {}), f"blocks.{table['_table']}" if table["_table"] else task.name
        if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
            self.errors.append(f"{place}.texts: write a [table] of texts in quotes.")
            return None
        settings, errors = self._settings(task, own)
        for line in errors:
            key = re.split(r"[.\[:]", line)[0]
            where = task.name if key in self._values[task.name] and key not in own else place
            if where == task.name and key == task.list_key:
                line = line.removeprefix(key)
            line = where + ("." if line[:1].isalpha() else "") + line
            self.errors += [line] * (line not in self.errors)
        return settings and Block.of(task, settings, texts)

    def _settings(self, task: Task, own: Layer) -> tuple[Any, list[str]]:
        """Each error starts with its key within the task's table, or with a colon."""
        known = [*task.file_keys(), *task.settings_type.model_fields]
        task_table = self._own.get(task.name)
        source = Source(
            self._folder, frozenset([*own, *(task_table if isinstance(task_table, dict) else ())]), self.notes
        )
        errors, unresolved = [], False
        try:
            values = copy.deepcopy(overlay(self._values[task.name], own))
        except PlaylabError as error:
            return None, [str(error)]
        for key in [key for key in values if key not in known]:
            errors.append(f"{key}: {unknown_key(key, known, self._homes)}")
            del values[key]
        try:
            task.resolve(values, source)
        except PlaylabError as error:
            errors, unresolved = errors + str(error).splitlines(), True
        fields = {key: value for key, value in values.items() if key in task.settings_type.model_fields}
        try:
            settings = validated(task.settings_type, fields, ".", self._homes)
        except PlaylabError as error:
            lines = [line.lstrip(".") for line in str(error).splitlines()]
            return None, errors + [line for line in lines if not (unresolved and "is missing" in line)]
        return None if errors else settings, errors

    def _check_unused(self, used: set[str]) -> None:
        """A misspelt key is a mistake even in the table of a task that does not run."""
        for name in sorted(self._tasks.keys() & self._own.keys() - used):
            self._block(name, {"task": name, "_table": ""})

    def _order_groups(self, names: list[str]) -> list[list[str]]:
        groups = self._values.get("counterbalance_blocks", [])
        if isinstance(groups, list) and groups and all(isinstance(name, str) for name in groups):
            groups = [groups]
        if not (
            isinstance(groups, list) and all(isinstance(group, list) and len(group) > 1 for group in groups)
        ):
            self.errors.append('counterbalance_blocks: name two or more, such as ["first", "second"].')
            return []
        groups = [[str(name).strip().lower() for name in group] for group in groups]
        errors = [
            f"counterbalance_blocks: {name!r} comes twice; name it once."
            if name in names
            else f"counterbalance_blocks: {name!r} is not in tasks; {suggestion(name, names)}"
            for name, times in Counter(name for group in groups for name in group).items()
            if times > 1 or name not in names
        ]
        self.errors += errors
        return [] if errors else groups

    def _texts(self, tasks: list[Task]) -> Layer:
        """Those of the tasks that run."""
        texts = self._values["texts"]
        known = {key for task in self._tasks.values() for key in shipped_texts("en", task)}
        for key in [key for key in texts if key not in known]:
            self.errors.append(f"texts.{key}: there is no such text; {suggestion(key, sorted(known))}")
        if self._language not in LANGUAGES:
            self.errors += missing_translations(self._language, self._own, self._values, tasks)
        return {key: texts[key] for task in tasks for key in shipped_texts("en", task)}


def _homes(layer: Layer, table: str) -> dict[str, str]:
    """The table in which each key belongs."""
    homes = dict.fromkeys(layer, table)
    for key, value in layer.items():
        if isinstance(value, dict):
            homes = _homes(value, f"{table}.{key}".lstrip(".")) | homes
    return homes
