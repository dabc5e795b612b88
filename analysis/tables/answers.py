"""Answers to questions as columns."""

from analysis.tables.definition import Column
from experiment_protocols.protocol.forms import Item

_LARGEST_EXACT = 10**15  # spreadsheets and SPSS round whole numbers beyond this


def answer_column(variants: list[Item]) -> Column:
    """One id may stand for several wordings, ranges or kinds, and the codebook gives them all."""
    numeric = all(item.is_numeric and max(-item.least, item.most) < _LARGEST_EXACT for item in variants)
    labels: dict[int | str, list[str]] = {}
    for item in variants:
        for value, label in _labels(item).items():
            labels.setdefault(value if numeric else str(value), []).append(label)
    return Column(
        variants[0].id,
        "integer" if numeric else "text",
        _each_once([_wording(item) for item in variants]),
        labels={value: _each_once(wordings) for value, wordings in labels.items()},
        private=any(item.kind not in ("scale", "slider", "game") for item in variants),
    )


def _wording(item: Item) -> str:
    return f"{item.text} ({item.least} to {item.most})" if item.is_numeric else item.text


def _labels(item: Item) -> dict[str, str] | dict[int, str]:
    if item.kind == "choice":
        return item.options
    ends = {item.least: item.low_label, item.most: item.high_label}
    return {value: label for value, label in ends.items() if label and item.kind != "number"}


def _each_once(wordings: list[str]) -> str:
    return " | ".join(dict.fromkeys(wordings))


def typed_answer(answer: str | None, column: Column) -> int | str | None:
    return int(answer) if answer is not None and column.type == "integer" else answer
