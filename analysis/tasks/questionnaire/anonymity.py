"""Questionnaire answers made safe to publish."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from analysis.tables.definition import Column, Scope, TableDefinition, Values, as_parts
from analysis.tables.session_data import SessionData
from analysis.tasks.questionnaire.tables import given_answers, items_by_column, questionnaire_table
from experiment_protocols.protocol.forms import Item

SMALLEST_GROUP = 5
_MOST_BANDS = 10

Person = dict[str, str | None]  # by item


def public_questionnaire(scope: Scope) -> TableDefinition:
    """Numbers come in bands, and rare combinations of bands and choices are blanked. Text stays private."""
    table, sessions = questionnaire_table(scope), scope.sessions
    widths = {
        name: _band_width(variants)
        for name, variants in items_by_column(scope.blocks_of("questionnaire")).items()
        if {item.kind for item in variants} in ({"number"}, {"choice"})
    }
    people: dict[int, Person] = {}
    for session in sessions:
        answers = given_answers(SessionData(scope.store, session))
        people[session.id] = {name: _banded(answers.get(name), width) for name, width in widths.items()}
    for kind in {session.kind for session in sessions}:  # simulated people are no crowd to hide in
        blank_rare([people[session.id] for session in sessions if session.kind == kind], list(widths))

    def answers_of(data: SessionData) -> Values:
        return as_parts(table.derive(data))[0] | people[data.session.id]

    columns = tuple(_coarse(c, widths[c.name]) if c.name in widths else c for c in table.columns)
    return replace(table, columns=columns, derive=answers_of)


def blank_rare(people: list[Person], items: Sequence[str]) -> None:
    """Afterwards everyone has all their values, blanks included, in common with SMALLEST_GROUP people."""
    groups = [people]
    for item in items:
        groups = [part for group in groups for part in _split(group, item)]


def _split(group: list[Person], item: str) -> list[list[Person]]:
    by_value: dict[str | None, list[Person]] = defaultdict(list)
    for person in group:
        by_value[person[item]].append(person)
    blank = by_value.pop(None, [])
    shown = sorted(by_value.values(), key=len, reverse=True)
    # A few blanks among many answers would stand out just as the rare answers did.
    while shown and (len(shown[-1]) < SMALLEST_GROUP or 0 < len(blank) < SMALLEST_GROUP):
        blank += shown.pop()
    for person in blank:
        person[item] = None
    return [*shown, blank] if blank else shown


def _band_width(variants: Iterable[Item]) -> int | None:
    """The first of 1, 2, 5, 10, 20 ... that cuts a number's range into at most ten; an age's is 10."""
    spans = [item.most - item.least for item in variants if item.kind == "number"]
    if not spans:
        return None
    least = 10 if any(item.id == "age" for item in variants) else max(spans) / _MOST_BANDS
    return next(width for power in count() for step in (1, 2, 5) if (width := step * 10**power) >= least)


def _banded(answer: str | None, width: int | None) -> str | None:
    if answer is None or width in (None, 1):
        return answer
    start = int(answer) // width * width
    return f"{start} to {start + width - 1}"


def _coarse(column: Column, width: int | None) -> Column:
    bands = f", in bands of {width}" if width else ""
    meaning = f"{column.meaning}{bands}. Empty also where fewer than {SMALLEST_GROUP} people were alike"
    return replace(column, type="text", meaning=meaning, private=False)
