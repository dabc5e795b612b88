"""A lab's own payoff matrices, from a spreadsheet."""

from pathlib import Path

from experiment_protocols.files.tables import read_table
from experiment_protocols.tasks.dilemma.payoffs import Payoffs
from experiment_protocols.tasks.dilemma.settings import MAX_GAMES

_COLUMNS = [
    ("T", "payoff_t", "temptation"),
    ("R", "payoff_r", "reward"),
    ("P", "payoff_p", "punishment"),
    ("S", "payoff_s", "sucker"),
]
_INDEX_TOLERANCE = 0.0501  # an index may be written to one decimal


def read_payoff_table(path: Path) -> list[Payoffs]:
    """One game a row. A CI column is optional, and is only checked against the payoffs."""
    table = read_table(path, columns=_COLUMNS, optional=["CI"], max_mb=2)
    if len(table) > MAX_GAMES:
        raise table.error(MAX_GAMES, f"a table may hold at most {MAX_GAMES} games")
    columns = [table.numbers(names[0], allow_missing=False) for names in _COLUMNS]
    stated = table.numbers("CI") if "CI" in table else None
    games = []
    for row, values in enumerate(zip(*columns, strict=True)):
        if any(value % 1 for value in values):
            raise table.error(row, "payoffs must be whole numbers")
        game = Payoffs(*map(int, values))
        if fault := game.fault():
            raise table.error(row, fault)
        if stated is not None and abs(stated[row] - game.ci) > _INDEX_TOLERANCE:
            raise table.error(row, f"CI is {stated[row]:g}, but the payoffs give {game.ci:.2f}; mend one")
        games.append(game)
    return games
