"""Exclusions as columns of every table, and as a table that counts them."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from analysis.tables.definition import (
    BLOCK,
    TRIAL,
    Coded,
    Column,
    TableDefinition,
    Values,
    as_parts,
    by_column,
    table,
)
from analysis.tables.exclusions import KEPT, REASONS, Codes
from analysis.tables.session_data import SessionData

if TYPE_CHECKING:
    import pandas as pd

EXCLUDED = Column(
    "excluded",
    "flag",
    "The experimenter, or a rule of the protocol, excludes the session or this row's trial",
)
EXCLUDED_BY = Column("excluded_by", "text", "The first rule that excludes it", labels=REASONS)


def with_exclusions(definition: TableDefinition) -> TableDefinition:
    """A bulky table gets the flag alone. A lab's own column keeps its name, and ours gets a prefix."""
    taken = {column.name for column in definition.columns}
    by_trial = (
        any(c.name == TRIAL.name and c.type == TRIAL.type for c in definition.columns)
        and BLOCK in definition.columns
    )
    flag, reason = (
        replace(column, name=f"playlab_{column.name}") if column.name in taken else column
        for column in (EXCLUDED, EXCLUDED_BY)
    )

    def marks(data: SessionData, values: Values) -> Values:
        if not by_trial:
            return {flag.name: bool(data.exclusions.reason), reason.name: data.exclusions.reason}
        codes = _row_codes(data, values)
        return {flag.name: codes != KEPT, reason.name: Coded(codes, list(REASONS))}

    def derive(data: SessionData) -> list[Values]:
        return [values | marks(data, values) for values in as_parts(definition.derive(data))]

    added = [replace(flag, stored_as=pa.int8())] if definition.bulky else [flag, reason]
    return replace(definition, columns=(*definition.columns, *added), derive=derive)


def _row_codes(data: SessionData, values: Values) -> Codes:
    numbers = np.atleast_1d(np.asarray(values[TRIAL.name], float))
    codes = np.full(len(numbers), data.exclusions.session, np.int8)
    for block in data.blocks:
        own = data.exclusions.trials(block.block.name)
        if (own != data.exclusions.session).any():
            # Gaze outside a decision goes with the trial whose cross or feedback was on the screen.
            rows = np.where(np.isnan(numbers), values.get("phase_trial", np.nan), numbers)
            place = np.searchsorted(block.trials["trial"], rows).clip(max=len(own) - 1)
            found = (block.trials["trial"][place] == rows) & (
                np.asarray(values[BLOCK.name]) == block.block.name
            )
            codes[found] = own[place[found]]
    return codes


def count_by_rule(exclusions: "pd.DataFrame") -> list[tuple[str, float, int, int]]:
    """From the table `exclusions`: each rule with its limit, and the sessions and trials that it excluded."""
    totals = exclusions.groupby(["exclusion_rule", "limit"], dropna=False)[["whole_session", "trials"]].sum()
    rows = totals.reset_index().itertuples(index=False, name=None)
    return sorted(rows, key=lambda row: list(REASONS).index(row[0]))


@table(
    "exclusions",
    "One row for each rule of a session's protocol, and one if the experimenter excluded the session",
    Column("exclusion_rule", "text", "The rule, by its key in the protocol", labels=REASONS),
    Column("limit", "number", "Its value in the protocol"),
    Column("whole_session", "flag", "It excluded the whole session"),
    Column("trials", "integer", "The trials outside training that it excluded, and no earlier rule did"),
)
def exclusions_table(data: SessionData) -> Values | None:
    exclusions = data.exclusions
    limits: dict[str, float | None] = {"experimenter": None} if exclusions.reason == "experimenter" else {}
    if data.session.kind != "model":
        limits |= data.session.protocol.exclusion.limits
    if not limits:
        return None
    counts = Counter(
        code
        for block in data.blocks
        for code in exclusions.trials(block.block.name)[~block.trials["training"]].tolist()
    )
    return by_column(
        [
            {
                "exclusion_rule": rule,
                "limit": limits[rule],
                "whole_session": rule == exclusions.reason,
                "trials": counts[code],
            }
            for code, rule in enumerate(REASONS)
            if rule in limits
        ]
    )
