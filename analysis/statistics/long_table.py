"""A user's long table, turned into one row a subject and one column a level."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.cells import Table
from experiment_protocols.files.tables import read_table

MAX_MB = 100
MAX_LEVELS = 200
MAX_GROUPS = 100
MAX_CELLS = 10_000_000
MAX_VALUE = 1e100
NAMES_SHOWN = 10
# Columns of Playlab's exports by which the report leaves rows out or analyses them apart.
KEPT_APART = ("training", "kind", "status", "source", "dilemma_settings", "platformer_settings")
# How programs write a missing label. `NA` may also be a name, such as negative affect.
NO_LABEL = (".", "n/a", "N/A", "#N/A", "<NA>", "nan", "NaN", "NULL", "#NULL!", r"\N")


@dataclass(frozen=True)
class Design:
    """The names of the columns."""

    value: str
    subject: str
    within: str
    between: str | None = None


@dataclass(frozen=True)
class WideTable:
    design: Design
    subjects: list[str]
    levels: list[str]
    values: np.ndarray
    """A row a subject, a column a level, NaN where missing."""
    groups: np.ndarray | None
    notes: list[str]
    """What was averaged, joined or left out."""


def read_long_table(path: Path, design: Design) -> WideTable:
    names = [name for name in (design.value, design.subject, design.within, design.between) if name]
    if len({name.strip() for name in names}) < len(names):
        raise PlaylabError("The same column is named twice. Give each option a column of its own.")
    table = read_table(path, names, KEPT_APART, MAX_MB)
    values = _values(table, design.value)
    _check_size(table, design)
    notes = _pooling(table, names)
    subject_cells, level_cells = (_labels(table, name, values) for name in (design.subject, design.within))
    subject_cells = _join_spellings(subject_cells, level_cells, notes)
    level_cells = _join_spellings(level_cells, subject_cells, notes)
    subjects, levels = _distinct(subject_cells), _distinct(level_cells)
    _check_count("--within", design.within, len(levels), "level", MAX_LEVELS)
    wide = _cell_means(values, _codes(subject_cells, subjects), _codes(level_cells, levels), notes)

    empty = np.isnan(wide).all(axis=0)
    if empty.any():
        notes.append(f"Left out {design.within} {_some(levels, empty)}, where no subject has a value.")
        wide, levels = wide[:, ~empty], [level for level, gone in zip(levels, empty, strict=True) if not gone]
    groups = None
    if design.between:
        groups = _groups(table, design, subject_cells, subjects, notes)
        if (groups == "").any():
            notes.append(f"Left out, having no {design.between}: {_some(subjects, groups == '')}.")
            grouped = groups != ""
            subjects, wide, groups = np.array(subjects)[grouped].tolist(), wide[grouped], groups[grouped]
    incomplete = np.isnan(wide).any(axis=1)
    if incomplete.any():
        notes.append(
            f"The tests leave out {apa.count(incomplete.sum(), 'subject')} with a missing cell "
            f"({_some(subjects, incomplete)}), most often at {design.within} "
            f"{levels[np.isnan(wide).sum(axis=0).argmax()]}. The descriptives use every value."
        )
    return WideTable(design, subjects, levels, wide, groups, notes)


def _pooling(table: Table, named: list[str]) -> list[str]:
    mixed = [
        name
        for name in KEPT_APART
        if name in table
        and table.distinct_count(name) > 1
        and not any(table.cells[name].equals(table.cells[column]) for column in named)
    ]
    return [f"Pooled rows that differ in {apa.listing(mixed)}. To keep them apart, filter the table."] * bool(
        mixed
    )


def _values(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column)
    if np.isnan(values).all():
        raise PlaylabError(f"{table.path} has no numbers in {column}. Check --value.")
    if np.nanmax(np.abs(values)) > MAX_VALUE:
        raise table.error(int(np.nanargmax(np.abs(values))), f"{column} is beyond {MAX_VALUE:g}. Rescale it.")
    return values


def _labels(table: Table, column: str, values: np.ndarray) -> list[str]:
    """Only a row without a value may lack its label."""
    cells = _label_cells(table, column)
    for row, cell in enumerate(cells):
        if not cell and not np.isnan(values[row]):
            raise table.error(row, f"{column} is missing. Fill it in, or remove the row.")
    return cells


def _label_cells(table: Table, column: str) -> list[str]:
    """`0,1` and `0.1` name the same level, and a missing label is empty."""
    cells = table.text(column)
    spelled = {
        cell: "" if cell in NO_LABEL else re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell) for cell in set(cells)
    }
    return [spelled[cell] for cell in cells]


def _meaning(label: str) -> str:
    label = unicodedata.normalize("NFKC", label).casefold()
    return f"{float(label):.15g}" if re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[+-]?\d+)", label) else label


def _join_spellings(cells: list[str], partners: list[str] | None, notes: list[str]) -> list[str]:
    """Joins `og` to `OG` and `0.10` to `0.1`, unless both occur with one partner and so mean two things."""
    spellings = defaultdict(list)
    keys = {cell: _meaning(cell) for cell in dict.fromkeys(cells)}
    for cell in keys:
        spellings[keys[cell]].append(cell)
    doubtful = {key for key, found in spellings.items() if len(found) > 1}
    if doubtful and partners:
        first_seen: dict[tuple[str, str], str] = {}
        for cell, partner in zip(cells, partners, strict=True):
            if first_seen.setdefault((keys[cell], partner), cell) != cell:
                doubtful.discard(keys[cell])
    joined = {cell: spellings[key][0] for key in sorted(doubtful) for cell in spellings[key][1:]}
    if joined:
        notes.append(f"Read {_some([f'{cell} as {first}' for cell, first in joined.items()])}.")
    return [joined.get(cell, cell) for cell in cells]


def _distinct(cells: list[str]) -> list[str]:
    """In the order of the file or, where all are numbers, rising."""
    labels = [cell for cell in dict.fromkeys(cells) if cell]
    try:
        return sorted(labels, key=float)
    except ValueError:
        return labels


def _codes(cells: list[str], labels: list[str]) -> np.ndarray:
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places.get(cell, -1) for cell in cells])


def _check_count(option: str, column: str, count: int, noun: str, most: int) -> None:
    if not 2 <= count <= most:
        raise PlaylabError(f"{column} has {apa.count(count, noun)}. Give {option} a column with 2 to {most}.")


def _check_size(table: Table, design: Design) -> None:
    subjects, levels = map(table.distinct_count, (design.subject, design.within))
    _check_count("--within", design.within, levels, "level", MAX_LEVELS)
    if design.between:
        _check_count("--between", design.between, table.distinct_count(design.between), "group", MAX_GROUPS)
    if subjects * levels > MAX_CELLS:
        raise PlaylabError(
            f"Subjects times levels pass the limit of {MAX_CELLS:,}. Check --subject and --within."
        )


def _cell_means(values: np.ndarray, subject: np.ndarray, level: np.ndarray, notes: list[str]) -> np.ndarray:
    shape = (subject.max() + 1, level.max() + 1)
    known = ~np.isnan(values)
    cell, values = np.ravel_multi_index((subject[known], level[known]), shape), values[known]
    counts = np.bincount(cell, minlength=shape[0] * shape[1])
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, values, len(counts)) / counts
    if counts.max() > 1:
        notes.append(f"Averaged the rows of each subject and level (up to {counts.max():,} a cell).")
        # The order of summing must not break ties between cells that hold the same values.
        means = np.array([float(f"{mean:.14g}") for mean in means.tolist()])
    return means.reshape(shape)


def _groups(
    table: Table, design: Design, cells: list[str], subjects: list[str], notes: list[str]
) -> np.ndarray:
    group_of: dict[str, str] = {}
    groups = _join_spellings(_label_cells(table, str(design.between)), None, notes)
    if "NA" in groups:
        raise table.error(
            groups.index("NA"),
            f"{design.between} is NA, which may be a group or mean missing. Rename it, or empty such cells.",
        )
    for row, (subject, group) in enumerate(zip(cells, groups, strict=True)):
        if subject and group and group_of.setdefault(subject, group) != group:
            raise table.error(
                row,
                f"{design.subject} {subject!r} is in {design.between} {group!r}, but in "
                f"{group_of[subject]!r} above. Each subject needs one group, and a code of their own.",
            )
    _check_count("--between", str(design.between), len(set(group_of.values())), "group", MAX_GROUPS)
    return np.array([group_of.get(subject, "") for subject in subjects])


def _some(labels: Sequence[str], chosen: np.ndarray | None = None) -> str:
    names = list(labels) if chosen is None else [labels[place] for place in np.flatnonzero(chosen).tolist()]
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
