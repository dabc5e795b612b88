"""The rows of a user's table that an analysis takes, and its cells as values and labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.statistics import UNANALYSED_STATUSES, apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import MISSING, InputTable
from experiment_protocols.files.header import name_key
from experiment_protocols.files.tables import read_table

MAX_MB = 100
MAX_VALUE = 1e100
NAMES_SHOWN = 10
# The columns of Playlab's exports that mark rows to leave out, and the values that do.
MARKERS = {"status": UNANALYSED_STATUSES} | dict.fromkeys(
    ("excluded", "training", "shown_again"), ("1", "true")
)
# A trial that was shown again keeps its choice, so that marker holds only where a column has such a name.
_RESPONSE_TIME = re.compile(r"(?<![a-z])rts?(?![a-z])|(response|reaction|decision)[\W_]?time", re.IGNORECASE)
# The report analyses rows apart that differ in these, or in any other column that ends in _settings.
NOT_POOLED = ("kind", "source", "dilemma_settings", "platformer_settings", "questionnaire_settings")
# How programs write a missing label. `NA` may also be a name, such as negative affect.
NO_LABEL = (".", "n/a", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "#NULL!", r"\N")
_NUMBER = re.compile(r"[-+−]?(\d[\d.,\s'’]*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """Which rows to analyse."""

    where: Sequence[tuple[str, str]] = ()
    """Columns and values. A row needs one of the values of each column."""
    keep: Sequence[str] = ()
    """The MARKERS to ignore."""


@dataclass(frozen=True)
class Observations:
    """The selected rows. Reading a column adds to `notes`, which tell the user all that was done."""

    table: InputTable
    notes: list[str]

    def values(self, column: str) -> np.ndarray:
        """Numbers, with NaN where missing. A column of two words, such as C and D, becomes 1 and 0."""
        words = self._words(column)
        if words and len(words) <= 2 and not any(map(_NUMBER.match, words)) and words - {"true", "false"}:
            return self._indicator(column, words)
        values = self.table.numbers(column)
        if np.isnan(values).all():
            raise PlaylabError(f"{self.table.path} has no numbers in {column}. Check the column's name.")
        if np.nanmax(np.abs(values)) > MAX_VALUE:
            row = int(np.nanargmax(np.abs(values)))
            raise self.table.error(row, f"{column} is beyond {MAX_VALUE:g}. Rescale it.")
        return values

    def is_numeric(self, column: str) -> bool:
        """Whether most of the column's values are numbers, so that any other is taken for a typing error."""
        cells = Counter(cell.casefold() for cell in self.table.text(column))
        votes = Counter[bool]()
        for cell in cells.keys() - MISSING:
            votes[bool(_NUMBER.fullmatch(cell))] += cells[cell]
        return votes[True] >= votes[False]

    def labels(self, column: str, partners: Sequence[object] | None = None) -> list[str]:
        """Empty where missing. Joins `og` to `OG` and `0.10` to `0.1`, unless one partner has both."""
        cells = _plain_labels(self.table, column)
        spellings = defaultdict(list)
        keys = {cell: _label_key(cell) for cell in dict.fromkeys(cells)}
        for cell in keys:
            spellings[keys[cell]].append(cell)
        doubtful = {key for key, found in spellings.items() if len(found) > 1}
        if doubtful and partners:
            first_seen: dict[tuple[str, object], str] = {}
            for cell, partner in zip(cells, partners, strict=True):
                if first_seen.setdefault((keys[cell], partner), cell) != cell:
                    doubtful.discard(keys[cell])
        joined = {cell: spellings[key][0] for key in sorted(doubtful) for cell in spellings[key][1:]}
        if joined:
            self.notes.append(f"Read {shortened([f'{cell} as {first}' for cell, first in joined.items()])}.")
        return [joined.get(cell, cell) for cell in cells]

    def note_pooling(self, used: np.ndarray, named: Sequence[str]) -> None:
        """Notes where the `used` rows mix records that the report would analyse apart."""
        for column in self.table.cells:
            if (column in NOT_POOLED or column.endswith("_settings")) and not _is_named(column, named):
                counts = Counter(np.array(self.table.text(column), object)[used].tolist())
                if len(counts) > 1:
                    parts = [
                        f"{label or 'empty'}: {apa.count(rows, 'row')}" for label, rows in counts.items()
                    ]
                    self.notes.append(
                        f"Pooled rows that differ in {column} ({shortened(parts)}). "
                        f"To take one part, add --where {column}={max(counts, key=counts.__getitem__)}."
                    )

    def _words(self, column: str) -> set[str] | None:
        """The column's distinct values, if they are few."""
        if self.table.distinct_count(column) > len(MISSING):
            return None
        return {cell.casefold() for cell in set(self.table.text(column))}.difference(MISSING)

    def _indicator(self, column: str, words: set[str]) -> np.ndarray:
        # R takes the later word for 1, which in the dilemma would be defection.
        zero, one = ("d", "c") if words <= {"c", "d"} else (min(words), max(words))
        cells = self.table.text(column)
        if zero == one:
            raise PlaylabError(
                f"{column} has no numbers, and only the word {one!r}. Check the column's name."
            )
        typed = {zero: zero.upper(), one: one.upper()} | {cell.casefold(): cell for cell in cells[::-1]}
        self.notes.append(f"In {column}, counted {typed[one]} as 1 and {typed[zero]} as 0.")
        return np.array([{zero: 0.0, one: 1.0}.get(cell.casefold(), np.nan) for cell in cells])


def read_observations(path: Path, columns: Sequence[str], selection: Selection) -> Observations:
    """Leaves out the rows that MARKERS mark, unless the analysis itself names the marking column."""
    named = list(dict.fromkeys([*columns, *(column for column, _ in selection.where)]))
    table = read_table(path, named, [*MARKERS, *NOT_POOLED], MAX_MB)
    if settings := [name for name in table.header if name.endswith("_settings") and name not in table]:
        table = read_table(path, named, [*MARKERS, *NOT_POOLED, *settings], MAX_MB)
    notes = list(table.left_out)

    for column in dict(selection.where):
        values = [value for name, value in selection.where if name == column]
        matches = [_matching(table, column, [value]) for value in values]
        if absent := [value for value, rows in zip(values, matches, strict=True) if not rows.any()]:
            found = shortened(list(dict.fromkeys(table.text(column))))
            raise PlaylabError(f"No row has {column} = {absent[0]}. Give --where one of these: {found}.")
        chosen = np.flatnonzero(np.any(matches, axis=0))
        notes.append(f"Took {len(chosen):,} of {len(table):,} rows, with {column} = {' or '.join(values)}.")
        table = table.take(chosen)

    ignored = [*selection.keep, *["shown_again"] * (not any(map(_RESPONSE_TIME.search, columns)))]
    for column, marks in MARKERS.items():
        if column in table and column not in ignored and not _is_named(column, named):
            marked = _matching(table, column, marks)
            if (
                column == "excluded" and "status" in table
            ):  # the user has asked for these rows by their status
                marked &= ~_matching(table, "status", ["excluded"])
            if marked.any():
                found = " or ".join(dict.fromkeys(np.array(table.text(column), object)[marked]))
                rows = f"{apa.count(int(marked.sum()), 'row')} with {column} = {found}"
                notes.append(f"Left out {rows}. To keep them, add --keep {column}.")
                if marked.all():
                    raise PlaylabError(f"No row of {path} remains. {notes[-1]}")
                table = table.take(np.flatnonzero(~marked))
    return Observations(table, notes)


def shortened(names: Sequence[str]) -> str:
    """The first few names, and the number of the rest."""
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more


def _is_named(column: str, named: Sequence[str]) -> bool:
    return name_key(column) in map(name_key, named)


def _matching(table: InputTable, column: str, values: Sequence[str]) -> np.ndarray:
    cells, keys = table.text(column), {_label_key(_plain_label(value)) for value in values}
    hits = {cell for cell in set(cells) if _label_key(_plain_label(cell)) in keys}
    return np.array([cell in hits for cell in cells])


def _plain_labels(table: InputTable, column: str) -> list[str]:
    cells = table.text(column)
    spelled = {cell: _plain_label(cell) for cell in set(cells)}
    return [spelled[cell] for cell in cells]


def _plain_label(cell: str) -> str:
    """`0,1` and `0.1` name the same level, and a missing label is empty."""
    return "" if cell in NO_LABEL else re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell)


def _label_key(label: str) -> str:
    """The same for spellings of one label. Whole numbers stay as typed: 007 and 7 may be two codes."""
    label = unicodedata.normalize("NFKC", label).casefold()
    return f"{float(label):.15g}" if re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[+-]?\d+)", label) else label
