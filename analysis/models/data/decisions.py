"""Decisions as a DataFrame with a row a round, split into the groups that are analysed apart.

The columns are those of the export `dilemma_trials`, whether they come from a store or from a user's table.
"""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from analysis.report.cohorts import LEFT_OUT, PEOPLE
from analysis.statistics import apa
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError

LEVEL = "level"  # the column, as text, by which the user asked to split


class DecisionGroup(NamedTuple):
    """Decisions of one kind of record, under the same settings. Rows that are not scored have `training`."""

    rows: pd.DataFrame
    label: str  # empty for a study's only group of real participants
    kind: str
    notices: tuple[str, ...]

    @property
    def noun(self) -> str:
        return PEOPLE.get(self.kind, "model run")

    @property
    def simulated(self) -> bool:
        return self.kind in ("simulated", "model")


def split_decisions(decisions: pd.DataFrame) -> list[DecisionGroup]:
    """A group for each level, kind and set of settings in which somebody counts."""
    if LEVEL in decisions:
        _check_levels(decisions)
    else:
        decisions = decisions.assign(**{LEVEL: ""})
    found = []
    for (level, kind, settings), rows in decisions.groupby([LEVEL, "kind", "dilemma_settings"], sort=False):
        counted, notices = _without_excluded(rows, PEOPLE.get(str(kind), "model run"))
        if len(counted):
            found.append((str(level), settings, DecisionGroup(counted, "", str(kind), notices)))
    alike = Counter((level, group.kind) for level, _, group in found)
    kinds = Counter(level for level, _ in alike)
    groups = []
    for level, settings, group in sorted(found, key=lambda each: natural_order(each[0])):
        name_kind = group.kind != "participant" and (not level or kinds[level] > 1)
        parts = level, f"{group.noun}s" * name_kind, f"settings {settings}" * (alike[level, group.kind] > 1)
        groups.append(group._replace(label=", ".join(filter(None, parts))))
    return groups


def natural_order(name: str) -> tuple[int, str]:
    """A sort key that puts P9 before P10."""
    return len(name), code_key(name)


def _without_excluded(rows: pd.DataFrame, noun: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    notices = []
    if (left_out := rows["status"].isin(LEFT_OUT)).any():
        notices.append(f"Left out as excluded: {_named(rows[left_out], noun)}.")
        rows = rows[~left_out]
    if "excluded" in rows and (marked := (rows["excluded"] == 1) & (rows["training"] == 0)).any():
        notices.append(f"Not scored, being marked as excluded: {apa.count(marked.sum(), 'decision')}.")
        rows = rows.assign(training=marked | (rows["training"] != 0))
    if (unscored := rows.groupby("participant")["training"].transform("min") != 0).any():
        notices.append(f"Left out, with no decision to score: {_named(rows[unscored], noun)}.")
        rows = rows[~unscored]
    return rows, tuple(notices)


def _named(rows: pd.DataFrame, noun: str) -> str:
    codes = sorted(rows["participant"].unique(), key=natural_order)
    return f"{apa.count(len(codes), noun)} ({', '.join(codes)})"


def _check_levels(decisions: pd.DataFrame) -> None:
    """A strategy needs a supergame whole. One code may still be used again in another level."""
    keys = [key for key in ("participant", "supergame") if key in decisions]
    levels = decisions.groupby(keys, dropna=False)[LEVEL].transform("nunique")
    repeats = decisions.duplicated([*keys, "trial" if "trial" in decisions else "period"])
    reused = decisions["participant"].isin(decisions["participant"][repeats])
    for code in decisions["participant"][(levels > 1) & ~reused][:1]:
        raise PlaylabError(
            f"The column for --by changes within a supergame of participant {code}. Check its values there, "
            "or choose a column that is the same throughout each supergame, such as the treatment."
        )
