"""A lab's own games, from a spreadsheet."""

from pathlib import Path

from experiment_protocols.files.tables import read_table
from experiment_protocols.tasks.dilemma.games import Game
from experiment_protocols.tasks.dilemma.payoffs import Payoffs
from experiment_protocols.tasks.dilemma.settings import MAX_GAMES

_COLUMNS = [
    ("T", "payoff_t", "temptation"),
    ("R", "payoff_r", "reward"),
    ("P", "payoff_p", "punishment"),
    ("S", "payoff_s", "sucker"),
]
_OTHER_COLUMNS = [(f"{letter}_other", f"{name}_other") for letter, name, _ in _COLUMNS]
_CLASS = ("class", "game_class")
_INDEX_TOLERANCE = 0.0501  # an index may be written to one decimal


def read_payoff_table(path: Path, any_game: bool) -> tuple[list[Game], list[str]]:
    """One game a row, and notes on what was left out. A CI column is only checked against the payoffs."""
    table = read_table(path, columns=_COLUMNS, optional=["CI", _CLASS, *_OTHER_COLUMNS], max_mb=2)
    if len(table) > MAX_GAMES:
        raise table.error(MAX_GAMES, f"a table may hold at most {MAX_GAMES} games")
    others = [name for name, _ in _OTHER_COLUMNS if name in table]
    if 0 < len(others) < len(_OTHER_COLUMNS):
        raise table.error(0, "give all of T_other, R_other, P_other and S_other, or none")
    columns = [table.numbers(name, allow_missing=False) for name in [*"TRPS", *(others or "TRPS")]]
    stated = table.numbers("CI") if "CI" in table else None
    labels = table.text(_CLASS[0]) if _CLASS[0] in table else [""] * len(table)
    games = []
    for row, values in enumerate(zip(*columns, strict=True)):
        if any(value % 1 for value in values):
            raise table.error(row, "payoffs must be whole numbers")
        game = Game(Payoffs(*map(int, values[:4])), Payoffs(*map(int, values[4:])), labels[row] or "")
        if fault := game.own.fault(any_game) or game.other.fault(any_game):
            raise table.error(row, fault)
        if stated is not None and game.ci and abs(stated[row] - game.ci) > _INDEX_TOLERANCE:
            raise table.error(row, f"CI is {stated[row]:g}, but the payoffs give {game.ci:.2f}; fix one")
        games.append(game)
    return games, list(table.left_out)
