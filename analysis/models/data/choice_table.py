"""A table of choices that a user brings: a row a decision."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.models.data.decisions import LEVEL, DecisionGroup, natural_order, split_decisions
from analysis.models.data.players import IN_GROUPS, MAX_PLAYERS, Group, Player
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.sarl.equations import Floats
from analysis.statistics import apa
from experiment_protocols.codes import code_key
from experiment_protocols.files.cells import InputTable
from experiment_protocols.files.tables import read_table
from experiment_protocols.files.text import too_large
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT
from experiment_protocols.tasks.dilemma.settings import MAX_GAMES
from participants_db.enrolment.enrol import CODE_PREFIXES

_REQUIRED = [
    ("participant", "subject", "participant_id", "subject_id", "player", "id"),
    ("choice", "move", "action"),
    ("opponent_choice", "other_choice", "partner_choice", "opponent_move", "other_move"),
]
_PAYOFFS = {
    f"payoff_{name[0]}": (name[0].upper(), name) for name in ("temptation", "reward", "punishment", "sucker")
}
_FLAGS = ("training", "excluded")
_EXPORTED = ("dilemma_settings", "kind", "status", "block", "default_choice", "feedback_shown")
_OF_AN_EXPORT = ("condition_name", "group", "ci")  # elsewhere these names may mean something else
_OPTIONAL = (
    ("supergame", "match"),
    "game",
    ("trial", "period", "round"),
    *_FLAGS,
    *_EXPORTED,
    *_OF_AN_EXPORT,
)
_MOVES = dict.fromkeys(("c", "cooperate", "cooperation", "coop"), "C") | dict.fromkeys(
    ("d", "defect", "defection"), "D"
)
_PAYOFF_RANGE = 0.01, 100_000  # of T
_PERSON = [LEVEL, "participant"]  # a code may be used again in another level


def read_choices(path: Path) -> list[Group]:
    """One group, unless Playlab exported the table with several kinds, blocks, conditions or settings."""
    table = read_table(path, [*_REQUIRED, *((name, *more) for name, more in _PAYOFFS.items())], _OPTIONAL)
    if table.distinct_count("participant") > MAX_PLAYERS:
        raise too_large(path, f"{MAX_PLAYERS:,} participants")
    return [
        Group(
            group.noun,
            _players(group.rows, _payoffs(table.take(group.rows.index.to_numpy()))),
            group.simulated,
            group.label,
            notices=group.notices
            + (IN_GROUPS,) * ("group" in group.rows and bool(group.rows["group"].notna().any())),
        )
        for group in _groups(table)
    ]


def read_decisions(path: Path, by: str | None = None) -> list[DecisionGroup]:
    """The moves alone, so that the table needs no payoffs. `by` names a column that splits the groups."""
    return _groups(read_table(path, [*_REQUIRED, *([by] if by else [])], _OPTIONAL), by)


def _groups(table: InputTable, by: str | None = None) -> list[DecisionGroup]:
    """Each group's rows are in the order played, and their index is their row in the table."""
    rows = _columns(table, by)
    for row in np.flatnonzero(rows.groupby(_PERSON).cumcount() == MAX_GAMES)[:1]:
        raise table.error(row, f"a participant may have {MAX_GAMES:,} games. Check the codes.")
    rows["supergame"], remarks = _supergames(table, rows)
    keys = [*_PERSON, "block", "supergame", "period"]
    rows = rows.sort_values(keys, kind="stable")
    for place in np.flatnonzero(rows.duplicated(keys))[:1]:
        raise table.error(
            rows.index[place],
            f"this participant has the same trial on line {table.lines[rows.index[place - 1]]}. Remove one, "
            "give each person a code of their own, or number the partners in a column `supergame`.",
        )
    groups = split_decisions(rows)
    if "block" in table and "dilemma_settings" not in table:
        remarks.append("The column block is not used. If each block had a new partner, name it supergame.")
    groups = [
        group._replace(notices=(*group.notices, *(_gaps(group) if "trial" in table else ())))
        for group in groups
    ]
    groups[0] = groups[0]._replace(notices=(*table.left_out, *remarks, *groups[0].notices))
    return groups


def _columns(table: InputTable, by: str | None) -> pd.DataFrame:
    rows = pd.DataFrame({"participant": _names(table, "participant"), LEVEL: _names(table, by) if by else ""})
    rows["period"] = table.numbers("trial", allow_missing=False) if "trial" in table else rows.index
    for name in ("choice", "opponent_choice", "default_choice"):
        if name in table:
            rows[name] = _moves(table, name)
    for name in _FLAGS:
        rows[name] = _flags(table, name)
    for name in ("dilemma_settings", "kind", "status"):
        rows[name] = table.text(name) if name in table else ""
    # Outside Playlab's exports, a block may be no more than the games between two breaks.
    rows["block"] = table.text("block") if "block" in table and "dilemma_settings" in table else ""
    rows["condition_name"] = ""
    if "condition_name" in table and "dilemma_settings" in table:
        rows["condition_name"] = table.text("condition_name")
    if "group" in table and "dilemma_settings" in table:
        rows["group"] = [name or None for name in table.text("group")]
    if "ci" in table and "dilemma_settings" in table:
        rows["ci"] = table.numbers("ci")
    if "feedback_shown" in table:
        rows["feedback_shown"] = _flags(table, "feedback_shown")
    by_prefix = rows["participant"].map({code: _kind_of(code) for code in rows["participant"].unique()})
    rows["kind"] = rows["kind"].where(rows["kind"].isin(list(CODE_PREFIXES)), by_prefix)
    return rows


def _names(table: InputTable, column: str) -> list[str]:
    """Cells that a person would read as the same, such as p01 and P01, all get the first one's spelling."""
    cells, by_key = table.text(column, allow_missing=False), dict[str, str]()
    spellings = {cell: by_key.setdefault(code_key(cell), cell) for cell in dict.fromkeys(cells)}
    return [spellings[cell] for cell in cells]


def _supergames(table: InputTable, rows: pd.DataFrame) -> tuple[NDArray, list[str]]:
    """Each row's supergame, and a remark on the column `game`.

    stratEst's `game` is the supergame. In other tables it numbers the rounds, or names a payoff matrix.
    """
    if "supergame" in table:
        unused = ["The column game is not used, because another one gives the supergame."]
        numbers = table.numbers("supergame", allow_missing="dilemma_settings" in table)
        return np.nan_to_num(numbers), unused * ("game" in table)
    if "game" not in table:
        return np.zeros(len(rows)), []
    used = ["The column game is read as the supergame, so each of its values is a new partner."]
    if rows.duplicated([*_PERSON, "period"]).any():
        return table.numbers("game", allow_missing=False), used
    played = rows.assign(game=table.text("game", allow_missing=False)).sort_values([*_PERSON, "period"])
    labels = played[[*_PERSON, "game"]]
    starts = (labels != labels.shift()).any(axis=1)
    if starts.all():
        reason = "each of its values is a single round"
    elif labels[starts].duplicated().any():
        reason = "its values come back after others"
    else:
        return played.groupby(["participant", "game"], sort=False).ngroup().sort_index().to_numpy(), used
    return np.zeros(len(rows)), [
        f"The column game is not used, because {reason}. If it does number the partners, name it supergame."
    ]


def _gaps(group: DecisionGroup) -> list[str]:
    steps = group.rows.groupby(["participant", "supergame"])["period"].diff()
    people = group.rows["participant"][steps > 1].nunique()
    gaps = f"The trials of {apa.count(people, group.noun)} have gaps. The models read the rest as unbroken."
    return [gaps] * (people > 0)


def _players(rows: pd.DataFrame, payoffs: Floats) -> list[Player]:
    moves, opponent_moves = (
        np.where(rows[name] == "C", COOPERATE, DEFECT).astype(np.int8)
        for name in ("choice", "opponent_choice")
    )
    supergames, scored = rows["supergame"].to_numpy(), ~rows["training"].to_numpy()
    players = []
    for code, own in rows.groupby("participant").indices.items():
        new_partner = np.r_[True, np.diff(supergames[own]) != 0]
        no_gaze = np.full(len(own), NO_GAZE), np.empty(0, np.int8)
        trials = Trials(payoffs[own], moves[own], opponent_moves[own], new_partner, scored[own], *no_gaze)
        players.append(Player(str(code), trials))
    return sorted(players, key=lambda player: natural_order(player.code))


def _kind_of(code: str) -> str:
    kinds = (kind for kind, prefix in CODE_PREFIXES.items() if re.fullmatch(rf"{prefix}[\d-]+", code))
    return next(kinds, "participant")


def _flags(table: InputTable, column: str) -> NDArray[np.bool_]:
    values = table.numbers(column, allow_missing=False) if column in table else np.zeros(len(table))
    for row in np.flatnonzero((values != 0) & (values != 1))[:1]:
        raise table.error(row, f"{column} is {values[row]:g}. Write 1 for yes, or 0 for no.")
    return values == 1


def _moves(table: InputTable, column: str) -> list[str | None]:
    """Only a table that records timeouts, as Playlab's export does, may have empty cells."""
    cells = table.text(column, allow_missing="default_choice" in table)
    for row, cell in enumerate(cells):
        if cell and cell.lower() not in _MOVES:
            raise table.error(row, f"{column} is {cell[:40]!r}. Write C for cooperation, or D for defection.")
    return [_MOVES.get(cell.lower()) for cell in cells]


def _payoffs(table: InputTable) -> Floats:
    payoffs = np.column_stack([table.numbers(name, allow_missing=False) for name in _PAYOFFS])
    for row in np.flatnonzero((np.diff(payoffs) >= 0).any(axis=1))[:1]:
        raise table.error(row, "the payoffs must fall in the order T > R > P > S. Check their columns.")
    for row in np.flatnonzero(payoffs[:, -1] < 0)[:1]:
        raise table.error(row, "SARL takes payoffs as weights, so none may be below 0. Add the same to all.")
    least, most = _PAYOFF_RANGE
    for row in np.flatnonzero((payoffs[:, 0] < least) | (payoffs[:, 0] > most))[:1]:
        raise table.error(row, f"T must lie between {least} and {most:,}. Give the payoffs in another unit.")
    return payoffs
