"""A table of choices that a user brings: a row a decision."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analysis.models.data.players import MAX_PLAYERS, Group, Player
from analysis.models.data.trials import NO_GAZE, Trials
from analysis.models.sarl.equations import Floats
from analysis.report.cohorts import PEOPLE
from analysis.statistics import apa
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import Table
from experiment_protocols.files.tables import read_table
from experiment_protocols.files.text import too_large
from experiment_protocols.tasks.dilemma.payoffs import COOPERATE, DEFECT
from experiment_protocols.tasks.dilemma.settings import MAX_GAMES
from participants_db.enrolment.enrol import CODE_PREFIXES

_PAYOFFS = [
    (f"payoff_{name[0]}", name[0].upper(), name) for name in ("temptation", "reward", "punishment", "sucker")
]
_REQUIRED = [
    ("participant", "subject", "participant_id", "subject_id", "player", "id"),
    ("choice", "move", "action"),
    ("opponent_choice", "other_choice", "partner_choice", "opponent_move", "other_move"),
    *_PAYOFFS,
]
_ORDER = [("supergame", "match"), ("trial", "period", "round")]
_EXPORTED = ("dilemma_settings", "kind", "status")
_MOVES = dict.fromkeys(("c", "cooperate", "cooperation", "coop"), COOPERATE) | dict.fromkeys(
    ("d", "defect", "defection"), DEFECT
)
_PAYOFF_RANGE = 0.01, 100_000  # of T


def read_choices(path: Path) -> list[Group]:
    """One group, unless Playlab exported the table with several kinds of record or settings in it."""
    table = read_table(path, _REQUIRED, [*_ORDER, "training", *_EXPORTED])
    if table.distinct_count("participant") > MAX_PLAYERS:
        raise too_large(path, f"{MAX_PLAYERS:,} participants")
    places = np.column_stack([_numbers_or_zero(table, names[0]) for names in _ORDER])
    payoffs, moves, opponent_moves = (
        _payoffs(table),
        _moves(table, "choice"),
        _moves(table, "opponent_choice"),
    )
    scored = _scored(table)
    codes = table.text("participant", allow_missing=False)
    rows_by_player = defaultdict(list)
    for row, code in enumerate(codes):
        rows_by_player[code_key(code)].append(row)

    settings, kinds, statuses = (
        table.text(name) if name in table else [""] * len(table) for name in _EXPORTED
    )
    members, with_gaps, excluded = defaultdict(list), defaultdict(list), defaultdict(list)
    for found in rows_by_player.values():
        code, rows = codes[found[0]], _in_order(table, places, np.array(found))
        key = _kind_of(code, kinds[found[0]]), settings[found[0]]
        if statuses[found[0]] == "excluded":
            excluded[key].append(code)
            continue
        new_partner = np.r_[True, np.diff(places[rows, 0]) != 0]
        if (np.diff(places[rows, 1])[~new_partner[1:]] > 1).any():
            with_gaps[key].append(code)
        no_gaze = np.full(len(rows), NO_GAZE), np.empty(0, np.int8)
        trials = Trials(payoffs[rows], moves[rows], opponent_moves[rows], new_partner, scored[rows], *no_gaze)
        if trials.scored.any():
            members[key].append(Player(code, trials))
    if not members:
        raise PlaylabError(f"{path} holds no decision outside training by anyone who counts. Check the file.")
    several_settings = len({name for _, name in members}) > 1
    return [
        _group(key, players, several_settings, len(with_gaps[key]), len(excluded[key]))
        for key, players in members.items()
    ]


def _group(
    key: tuple[str, str], players: list[Player], several_settings: bool, with_gaps: int, excluded: int
) -> Group:
    kind, settings = key
    noun = PEOPLE.get(kind, "model run")
    label = [f"{noun}s"] * (kind != "participant") + [f"settings {settings}"] * several_settings
    gaps = f"The trials of {apa.count(with_gaps, noun)} have gaps. The models read the rest as unbroken."
    players.sort(key=lambda player: (len(player.code), code_key(player.code)))
    notices = (gaps,) * (with_gaps > 0) + (f"Left out as excluded: {apa.count(excluded, noun)}.",) * (
        excluded > 0
    )
    return Group(noun, players, kind in ("simulated", "model"), ", ".join(label), notices=notices)


def _kind_of(code: str, stated: str) -> str:
    if stated in CODE_PREFIXES:
        return stated
    kinds = (kind for kind, prefix in CODE_PREFIXES.items() if re.fullmatch(rf"{prefix}[\d-]+", code))
    return next(kinds, "participant")


def _in_order(table: Table, places: Floats, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """By supergame and trial where the table has them, and otherwise as written."""
    if len(rows) > MAX_GAMES:
        raise table.error(rows[MAX_GAMES], f"a participant may have {MAX_GAMES:,} games. Check the codes.")
    rows = rows[np.lexsort((places[rows, 1], places[rows, 0]))]
    if "trial" in table:
        for repeat in np.flatnonzero((np.diff(places[rows], axis=0) == 0).all(axis=1))[:1]:
            raise table.error(
                rows[repeat + 1],
                f"this participant has the same trial on line {table.lines[rows[repeat]]}. Remove one, give "
                "each person a code of their own, or number the partners in a column `supergame`.",
            )
    return rows


def _numbers_or_zero(table: Table, column: str) -> Floats:
    return table.numbers(column, allow_missing=False) if column in table else np.zeros(len(table))


def _scored(table: Table) -> NDArray[np.bool_]:
    training = _numbers_or_zero(table, "training")
    for row in np.flatnonzero((training != 0) & (training != 1))[:1]:
        raise table.error(row, f"training is {training[row]:g}. Write 1 for a training game, or else 0.")
    return training == 0


def _moves(table: Table, column: str) -> NDArray[np.int8]:
    cells = table.text(column, allow_missing=False)
    for row, cell in enumerate(cells):
        if cell.lower() not in _MOVES:
            raise table.error(row, f"{column} is {cell[:40]!r}. Write C for cooperation, or D for defection.")
    return np.array([_MOVES[cell.lower()] for cell in cells], np.int8)


def _payoffs(table: Table) -> Floats:
    payoffs = np.column_stack([table.numbers(names[0], allow_missing=False) for names in _PAYOFFS])
    for row in np.flatnonzero((np.diff(payoffs) >= 0).any(axis=1))[:1]:
        raise table.error(row, "the payoffs must fall in the order T > R > P > S. Check their columns.")
    for row in np.flatnonzero(payoffs[:, -1] < 0)[:1]:
        raise table.error(row, "SARL takes payoffs as weights, so none may be below 0. Add the same to all.")
    least, most = _PAYOFF_RANGE
    for row in np.flatnonzero((payoffs[:, 0] < least) | (payoffs[:, 0] > most))[:1]:
        raise table.error(row, f"T must lie between {least} and {most:,}. Give the payoffs in another unit.")
    return payoffs
