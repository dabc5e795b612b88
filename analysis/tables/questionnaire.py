"""Answers. The columns are every item that any of the sessions asks."""

from collections.abc import Sequence

from analysis.tables.definition import PARTICIPANT, Column, TableDefinition, Values, by_column, table
from analysis.tables.session_data import SessionData
from experiment_protocols.protocol.forms import Item
from experiment_protocols.protocol.resolved import Protocol

_LARGEST_EXACT = 10**15  # spreadsheets and SPSS round whole numbers beyond this


def items_by_id(protocols: Sequence[Protocol]) -> dict[str, list[Item]]:
    asked: dict[str, list[Item]] = {}
    for protocol in protocols:
        for item in protocol.items():
            asked.setdefault(item.id, []).append(item)
    return asked


def questionnaire_table(protocols: Sequence[Protocol]) -> TableDefinition:
    columns = [_column(variants) for variants in items_by_id(protocols).values()]

    def answers(data: SessionData) -> Values:
        given = data.outline.answers
        return {column.name: _typed(given.get(column.name), column) for column in columns}

    meaning = "One row a participant; empty where a question was skipped, not reached or not asked"
    return TableDefinition("questionnaire", meaning, (PARTICIPANT, *columns), answers)


@table(
    "comprehension",
    "One row for each answer to a comprehension question",
    Column("task", "text", "The task that the question is about"),
    Column("question", "integer", "The question's number within the task"),
    Column("attempt", "integer", "1 for the first answer to this question"),
    Column("answer", "text", "The option that was clicked"),
    Column("correct", "flag", "The answer was right"),
    Column("time_ms", "number", "When it was given, on the session's clock", "ms"),
)
def comprehension(data: SessionData) -> Values | None:
    rows, asked = [], []
    for event in data.outline.named("comprehension"):
        asked.append((event.data["task"], event.data["question"]))
        rows.append(event.data | {"attempt": asked.count(asked[-1]), "time_ms": event.time_ms})
    return by_column(rows)


def _column(variants: list[Item]) -> Column:
    """One id may stand for several wordings, ranges or kinds, and the codebook gives them all."""
    numeric = all(
        item.kind in ("number", "scale") and max(-item.least, item.most) < _LARGEST_EXACT for item in variants
    )
    labels: dict[int | str, list[str]] = {}
    for item in variants:
        for value, label in _labels(item).items():
            labels.setdefault(value if numeric else str(value), []).append(label)
    return Column(
        variants[0].id,
        "integer" if numeric else "text",
        _each_once([_wording(item) for item in variants]),
        labels={value: _each_once(wordings) for value, wordings in labels.items()},
        private=any(item.kind not in ("scale", "game") for item in variants),
    )


def _wording(item: Item) -> str:
    return f"{item.text} ({item.least} to {item.most})" if item.kind in ("number", "scale") else item.text


def _labels(item: Item) -> dict[str, str] | dict[int, str]:
    if item.kind == "choice":
        return item.options
    ends = {item.least: item.low_label, item.most: item.high_label}
    return {value: label for value, label in ends.items() if label and item.kind == "scale"}


def _each_once(wordings: list[str]) -> str:
    return " | ".join(dict.fromkeys(wordings))


def _typed(answer: str | None, column: Column) -> int | str | None:
    return int(answer) if answer is not None and column.type == "integer" else answer
