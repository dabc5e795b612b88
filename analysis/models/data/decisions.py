"""Decisions as a DataFrame with a row a round, split into the groups that are analysed apart.

The columns are those of the export `dilemma_trials`, whether they come from a store or from a user's table.
"""

from typing import NamedTuple

import pandas as pd

from analysis.report.cohorts import PEOPLE
from analysis.statistics import UNANALYSED_STATUSES, apa
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError

LEVEL = "level"  # the column, as text, by which the user asked to split
_Key = tuple[str, str, str, str, str]  # level, kind, block, condition, settings


class DecisionGroup(NamedTuple):
    """Decisions of one kind of record, block and set of settings. `training` marks the unscored rows."""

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
    """A group for each level, kind, block and set of settings in which somebody counts.

    Conditions are apart too, unless the user's own split pools some that have the same settings.
    """
    conditions = decisions["condition_name"].astype(object).fillna("")
    if LEVEL in decisions and (decisions[LEVEL] != "").any():
        _check_levels(decisions)
        conditions = pd.Series("", decisions.index)
    else:
        decisions = decisions.assign(**{LEVEL: ""})
    found, left_out = {}, []
    keys = [LEVEL, "kind", "block", conditions.rename("apart"), "dilemma_settings"]
    for key, rows in decisions.groupby(keys, sort=False):
        level, kind, block, condition, settings = map(str, key)
        counted, notices = scored_decisions(rows, PEOPLE.get(kind, "model run"))
        part = _part(level or condition, block, len(rows))
        if (rows["training"] != 0).all():
            left_out.append(f"Left out as training alone: {part}.")
        elif "feedback_shown" in rows and not rows["feedback_shown"].all():
            left_out.append(f"Left out, because outcomes were hidden: {part}.")
        elif "ci" in rows and rows["ci"].isna().any():
            left_out.append(f"Left out, because not every game is a Prisoner's Dilemma: {part}.")
        elif counted.empty:
            left_out += notices
        else:
            names = rows["condition_name"].dropna().unique()
            condition = condition or (names[0] if len(names) == 1 else "")
            found[level, kind, block, condition, settings] = counted, notices
    if left_out and not found:
        raise PlaylabError(f"No decision is left to analyse. {' '.join(left_out)}")
    order = sorted(found, key=lambda key: (natural_order(key[0]), key[3]))
    return [
        DecisionGroup(found[key][0], _label(key, order), key[1], (*left_out * (not place), *found[key][1]))
        for place, key in enumerate(order)
    ]


def scored_decisions(rows: pd.DataFrame, noun: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rounds with both moves, in which `training` marks all that is not scored, and what was done."""
    known, on_timeouts = _with_known_moves(rows)
    counted, on_exclusions = _without_excluded(known, noun)
    return counted, (*on_exclusions, *on_timeouts)


def _label(key: _Key, keys: list[_Key]) -> str:
    """The level, and whatever else tells this group from the others."""
    level, kind, block, condition, settings = key
    kinds, blocks, conditions, versions = (
        len({each[n] for each in keys if each[:n] == key[:n]}) for n in (1, 2, 3, 4)
    )
    name_kind = kind != "participant" and (not level or kinds > 1)
    parts = [level, f"{PEOPLE.get(kind, 'model run')}s" * name_kind]
    parts += f"block {block}" * (blocks > 1 and block != level), condition * (conditions > 1)
    return ", ".join(filter(None, [*parts, f"settings {settings}" * (versions > 1)]))


def _part(level: str, block: str, rows: int) -> str:
    places = dict.fromkeys(filter(None, (level, block)))
    return apa.count(rows, "row") + f" of {', '.join(places)}" * bool(places)


def _with_known_moves(rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A move that a timeout made is part of the history, but is not scored. A void round is left out."""
    notices = []
    if "default_choice" in rows and (late := rows["choice"].isna() & rows["default_choice"].notna()).any():
        notices.append(f"Not scored, having timed out: {apa.count(late.sum(), 'round')}.")
        choices = rows["choice"].astype(object).mask(late, rows["default_choice"])
        rows = rows.assign(choice=choices, training=late | (rows["training"] != 0))
    if (void := rows[["choice", "opponent_choice"]].isna().any(axis=1)).any():
        notices.append(f"Left out, because a timeout left no move: {apa.count(void.sum(), 'round')}.")
    return rows[~void], tuple(notices)


def natural_order(name: str) -> tuple[int, str]:
    """A sort key that puts P9 before P10."""
    return len(name), code_key(name)


def _without_excluded(rows: pd.DataFrame, noun: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    notices = []
    if (left_out := rows["status"].isin(UNANALYSED_STATUSES)).any():
        notices.append(f"Left out as excluded: {_named(rows[left_out], noun)}.")
        rows = rows[~left_out]
    if (marked := (rows["excluded"] == 1) & (rows["training"] == 0)).any():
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
    keys = ["participant", "block", "supergame"]
    levels = decisions.groupby(keys, dropna=False)[LEVEL].transform("nunique")
    repeats = decisions.duplicated([*keys, "trial" if "trial" in decisions else "period"])
    reused = decisions["participant"].isin(decisions["participant"][repeats])
    for code in decisions["participant"][(levels > 1) & ~reused][:1]:
        raise PlaylabError(
            f"The column for --by changes within a supergame of participant {code}. Check its values there, "
            "or choose a column that is the same throughout each supergame, such as the treatment."
        )
