"""The columns that every task's trials have, and the table of a task that defines none of its own."""

import json
from collections.abc import Sequence
from dataclasses import replace

from analysis.tables.definition import (
    BLOCK,
    PARTICIPANT,
    TRAINING,
    TRIAL,
    Column,
    ColumnType,
    Scope,
    TableDefinition,
    Values,
)
from analysis.tables.participants import KIND, WORDING, settings_column
from analysis.tables.session_data import BlockData, SessionData
from experiment_protocols.protocol.fingerprints import fingerprint, wording_fingerprint
from participants_db.records import read_record

RT = Column(
    "rt_ms", "number", "Response time from the trial's last onset; empty at a timeout and for a model", "ms"
)
ONSET = Column("onset_ms", "number", "When the trial was last shown, on the session's clock", "ms")
SHOWN_AGAIN = Column("shown_again", "flag", "It had been seen before a pause, a freeze or an interruption")
TIMED_OUT = Column("timed_out", "flag", "The deadline came before any response")
EARLY_PRESSES = Column("early_presses", "integer", "Presses within 200 ms of an onset, which decided nothing")
FEEDBACK_DELAY = Column(
    "feedback_delay_ms", "number", "From the response or deadline until its feedback showed, if any did", "ms"
)
LAYOUT = Column("layout", "integer", "Which of the block's sets of AOIs was on the screen")
_EVIDENCE = (
    Column("key", "text", "The key that answered"),
    Column("click_x", "number", "Where the click fell, from the screen's left", "px"),
    Column("click_y", "number", "Where the click fell, from the screen's top", "px"),
)


def origin_columns(task: str) -> tuple[Column, ...]:
    return settings_column(task), WORDING, KIND


def trial_values(data: BlockData) -> Values:
    """For the columns of this module, and for `origin_columns`."""
    protocol, task = data.session.protocol, data.block.task
    origin = {f"{task}_settings": fingerprint(protocol, task), "wording": wording_fingerprint(protocol)}
    return {**data.trials, **origin, "block": data.block.name, "kind": data.session.kind}


def trials_table(task: str, described: Sequence[Column], scope: Scope) -> TableDefinition:
    paid = Column("paid_points", "integer", "The points that it added to the payment", "points")
    first = PARTICIPANT, BLOCK, TRIAL, TRAINING
    last = (
        RT,
        ONSET,
        TIMED_OUT,
        SHOWN_AGAIN,
        EARLY_PRESSES,
        FEEDBACK_DELAY,
        LAYOUT,
        paid,
        *origin_columns(task),
    )
    taken = {"status", "excluded", "excluded_by", *(column.name for column in (*first, *last))}
    own = {
        column.name: replace(column, name=f"data_{column.name}") if column.name in taken else column
        for column in _data_columns(task, described, scope)
    }

    def rows(data: SessionData) -> list[Values]:
        return [
            trial_values(block)
            | {
                column.name: [_typed(trial.data.get(key), column) for trial in block.record.trials]
                for key, column in own.items()
            }
            for block in data.blocks_of(task)
        ]

    return TableDefinition(
        f"{task}_trials", f"One row a trial of the task {task}", (*first, *own.values(), *last), rows
    )


def _data_columns(task: str, described: Sequence[Column], scope: Scope) -> list[Column]:
    """Those described, and one for every other key that any stored trial has."""
    kinds: dict[str, set[type]] = {}
    for session in scope.sessions:
        if names := {block.name for block in session.blocks_of(task)}:
            for trial in read_record(scope.store, session, keys=False).trials:
                for key, value in trial.data.items() if trial.block in names else ():
                    kinds.setdefault(key, set()).add(type(value))
    known = {column.name: column for column in (*_EVIDENCE, *described)}
    keys = dict.fromkeys([*(column.name for column in described), *kinds])
    return [known.get(key) or _undescribed(key, kinds[key] - {type(None)}) for key in keys]


def _undescribed(key: str, kinds: set[type]) -> Column:
    """Its text may be something that the participant typed."""
    numeric: dict[ColumnType, set[type]] = {"flag": {bool}, "integer": {int}, "number": {int, float}}
    kind: ColumnType = next((name for name, allowed in numeric.items() if kinds <= allowed), "text")
    return Column(key, kind, "As the task stored it", private=kind == "text")


def _typed(value: object, column: Column) -> object:
    is_text = value is None or isinstance(value, str)
    return json.dumps(value, ensure_ascii=False) if column.type == "text" and not is_text else value
