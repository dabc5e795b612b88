"""Answers and scale scores. The columns are every item that any of the sessions asks."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from analysis.tables.answers import answer_column, typed_answer
from analysis.tables.definition import PARTICIPANT, Column, Scope, TableDefinition, Values, merge_columns
from analysis.tables.session_data import SessionData
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.forms import Item
from experiment_protocols.tasks.questionnaire.task import LEAST_ANSWERED_SHARE, games_block, scale_scores

WIDE_PREFIX = "q_"  # a lab may give an item any id, such as `source`


def parts_of(block: AssignedBlock) -> list[Item]:
    """What gets an answer of its own, in the listed order."""
    items = (item for item in block.settings.items if item.kind != "game" or games_block(block))
    return [part for item in items for part in item.parts()]


def column_names(block: AssignedBlock) -> dict[str, str]:
    """By the id of an item or a score. One that several blocks have gets its block's name."""

    def ids(each: AssignedBlock) -> set[str]:
        return {
            name
            for item in each.settings.items
            for part in item.parts()
            for name in (part.id, part.score)
            if name
        }

    times = Counter(name for each in block.protocol.blocks_of(block.task) for name in ids(each))
    return {name: f"{block.name}_{name}" if times[name] > 1 else name for name in ids(block)}


def items_by_column(blocks: Iterable[AssignedBlock]) -> dict[str, list[Item]]:
    asked: dict[str, list[Item]] = {}
    for block in blocks:
        names = column_names(block)
        for part in parts_of(block):
            asked.setdefault(names[part.id], []).append(part)
    return asked


def given_answers(data: SessionData) -> dict[str, str | None]:
    """By column, as they were stored."""
    return {
        names[item]: value
        for block in data.blocks_of("questionnaire")
        if (names := column_names(block.block))
        for item, value in block.record.last_answers().items()
    }


def option_column(name: str, item: Item, option: str) -> str:
    plain = re.fullmatch(r"[A-Za-z0-9_]{1,24}", option)
    return f"{name}_{option if plain else list(item.options).index(option) + 1}"


def questionnaire_table(scope: Scope) -> TableDefinition:
    blocks = scope.blocks_of("questionnaire")
    columns = merge_columns(
        [
            *(
                column
                for name, items in items_by_column(blocks).items()
                for column in _answer_columns(name, items)
            ),
            *(column for block in blocks for column in _score_columns(block)),
        ]
    )
    by_name = {column.name: column for column in columns}

    def answers(data: SessionData) -> Values:
        values: Values = dict.fromkeys(by_name)
        for block in data.blocks_of("questionnaire"):
            names, parts, given = (
                column_names(block.block),
                parts_of(block.block),
                block.record.last_answers(),
            )
            for part in parts:
                name, answer = names[part.id], given.get(part.id)
                if part.kind != "multiple":
                    values[name] = typed_answer(answer, by_name[name])
                elif answer:
                    values |= {option_column(name, part, o): o in json.loads(answer) for o in part.options}
            values |= {names[score]: mean for score, mean in scale_scores(parts, given).items()}
        return values

    meaning = "One row a participant; empty where a question was skipped, not reached or not asked"
    return TableDefinition(
        "questionnaire", meaning, (PARTICIPANT, *columns), answers, wide_prefix=WIDE_PREFIX
    )


def _answer_columns(name: str, variants: list[Item]) -> list[Column]:
    single = [item for item in variants if item.kind != "multiple"]
    return [replace(answer_column(single), name=name) for _ in single[:1]] + [
        Column(option_column(name, item, option), "flag", f"{item.text} Chose: {wording}", private=True)
        for item in variants
        if item.kind == "multiple"
        for option, wording in item.options.items()
    ]


def _score_columns(block: AssignedBlock) -> list[Column]:
    members: dict[str, list[Item]] = {}
    for part in parts_of(block):
        if part.score:
            members.setdefault(part.score, []).append(part)
    return [
        Column(
            column_names(block)[score],
            "number",
            f"Scale score: the mean of "
            f"{', '.join(part.id + ' (reversed)' * bool(part.reversed) for part in parts)}; "
            f"empty if under {LEAST_ANSWERED_SHARE:.0%} of them were answered",
            private=any(part.kind == "number" for part in parts),
        )
        for score, parts in members.items()
    ]
