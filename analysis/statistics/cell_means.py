"""A user's table, turned into one row a subject and one column for each cell of the design."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.statistics import apa
from analysis.statistics.observations import MAX_MB, Observations, Selection, read_observations, shortened
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.header import name_key
from experiment_protocols.files.tables import read_table

MAX_FACTORS = 10
MAX_LEVELS = 200
MAX_GROUPS = 100
MAX_COMBINATIONS = 1024
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Design:
    """The names of the columns."""

    value: str
    subject: str
    within: Sequence[str] = ()
    between: Sequence[str] = ()
    wide: Sequence[str] = ()
    """The columns of a wide table, one for each cell. `value` and `within` then only name the results."""


@dataclass(frozen=True)
class CellMeans:
    """Each subject's mean in each combination of the levels of the factors within subjects."""

    design: Design
    subjects: list[str]
    levels: dict[str, list[str]]
    """Of each factor within subjects."""
    values: np.ndarray
    """A row a subject and a column for each of `cells`, NaN where missing."""
    groups: dict[str, np.ndarray]
    """Each subject's level of each factor between subjects."""
    notes: list[str]
    """What was averaged, joined or left out."""

    @property
    def cells(self) -> list[str]:
        """The columns' names, such as `small:low`. With no factor within subjects, the value's name."""
        return [":".join(cell) or self.design.value for cell in itertools.product(*self.levels.values())]


def read_cell_means(path: Path, design: Design, selection: Selection) -> CellMeans:
    """Reads a long table or, where the design names its columns, a wide one."""
    measured = list(design.wide) or [design.value, *design.within]
    columns = [*measured, design.subject, *design.between]
    _check_names(design, columns)
    try:
        rows = read_observations(path, columns, selection)
    except PlaylabError:
        _check_not_wide(path, design)
        raise
    _check_size(rows, design)
    subject_cells, level_cells, values = (_wide_rows if design.wide else _long_rows)(rows, design)
    rows.note_pooling(~np.isnan(values).all(axis=0), [*columns, *dict(selection.where)])

    subjects = _distinct(subject_cells)
    groups = {name: _groups(rows, design.subject, name, subject_cells, subjects) for name in design.between}
    levels = {name: _levels(name, cells, values.ravel(), rows.notes) for name, cells in level_cells.items()}
    codes = [np.tile(_codes(subject_cells, subjects), len(values))]
    codes += [_codes(level_cells[name], levels[name]) for name in levels]
    means = _means(values.ravel(), codes, [len(subjects), *map(len, levels.values())], rows.notes)
    _check_repeated(means, design)

    for name in design.between:
        if (ungrouped := groups[name] == "").any():
            rows.notes.append(f"Left out, having no {name}: {_some(subjects, ungrouped)}.")
            subjects, means = list(itertools.compress(subjects, ~ungrouped)), means[~ungrouped]
            groups = {factor: labels[~ungrouped] for factor, labels in groups.items()}
    if np.isnan(means).all():
        raise PlaylabError(f"No subject has both a {design.value} and every group. Check --between.")
    table = CellMeans(design, subjects, levels, means.reshape(len(subjects), -1), groups, rows.notes)
    _note_incomplete(table)
    return table


def _check_names(design: Design, columns: list[str]) -> None:
    factors = [*design.within, *design.between]
    if any(len(set(map(name_key, names))) < len(names) for names in (columns, factors)):
        raise PlaylabError("The same column is named twice. Give each option a column of its own.")
    if len(factors) > MAX_FACTORS:
        raise PlaylabError(f"A design may have up to {MAX_FACTORS} factors. Use --formula for more.")


def _check_not_wide(path: Path, design: Design) -> None:
    """Explains a table that has the subjects, lacks the factor within them, and has one row for each."""
    if design.wide or not design.within:
        return
    try:
        table = read_table(path, [design.subject], design.within, MAX_MB)
    except PlaylabError:
        return
    others = [name for name in table.header if name_key(name) != name_key(design.subject)]
    if design.within[0] not in table and table.distinct_count(design.subject) == len(table):
        raise PlaylabError(
            f"{path} has no column {design.within[0]!r} and one row for each {design.subject}, so it seems "
            "to be a wide table. Without --wide, a long table is needed, with a row for each subject and "
            f"level. Name the columns that hold the levels, as in --wide {','.join(others[:3])}. "
            f"The columns are: {shortened(others)}."
        )


def _long_rows(rows: Observations, design: Design) -> tuple[list[str], dict[str, list[str]], np.ndarray]:
    """Each row's subject, its level of each factor, and (as one row of a matrix) its value."""
    values = rows.values(design.value)
    typed = [rows.table.text(name) for name in design.within]
    subjects = rows.labels(design.subject, list(zip(*typed, strict=True)) or None)
    levels = {name: rows.labels(name, subjects) for name in design.within}
    for name, cells in {design.subject: subjects, **levels}.items():
        _check_labelled(rows, name, cells, values)
    return subjects, levels, values[None]


def _wide_rows(rows: Observations, design: Design) -> tuple[list[str], dict[str, list[str]], np.ndarray]:
    """As `_long_rows`, with a row of the matrix for each column, and a level for each value in it."""
    values = np.array([rows.table.numbers(column) for column in design.wide])
    subjects = rows.labels(design.subject, [None] * len(rows.table))
    _check_labelled(rows, design.subject, subjects, np.fmax.reduce(values))
    count = len(design.within)
    cells = [re.split(r"[_.]", column)[-count:] if count > 1 else [column] for column in design.wide]
    if any(len(cell) < count for cell in cells) or len(set(map(tuple, cells))) < len(cells):
        raise PlaylabError(
            f"With {count} factors, each column of --wide must end in its own levels, in the order of "
            "--within and joined by _ or a dot, such as rt_small_low. Rename the columns."
        )
    by_factor = zip(design.within, zip(*cells, strict=True), strict=True)
    return subjects, {name: [each for each in levels for _ in subjects] for name, levels in by_factor}, values


def _check_labelled(rows: Observations, column: str, cells: list[str], values: np.ndarray) -> None:
    """Only a row without a value may lack its label."""
    for row, cell in enumerate(cells):
        if not cell and not np.isnan(values[row]):
            raise rows.table.error(row, f"{column} is missing. Fill it in, or remove the row.")


def _levels(factor: str, cells: list[str], values: np.ndarray, notes: list[str]) -> list[str]:
    found, with_values = _distinct(cells), set(itertools.compress(cells, ~np.isnan(values)))
    _check_count("--within", factor, len(found), "level", MAX_LEVELS)
    if empty := [level for level in found if level not in with_values]:
        notes.append(f"Left out {factor} {shortened(empty)}, where no subject has a value.")
    if not with_values:
        raise PlaylabError(f"No level of {factor} has a number. Check the columns' names.")
    return [level for level in found if level in with_values]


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


def _check_size(rows: Observations, design: Design) -> None:
    levels = {} if design.wide else {name: rows.table.distinct_count(name) for name in design.within}
    groups = {name: rows.table.distinct_count(name) for name in design.between}
    for name, count in levels.items():
        _check_count("--within", name, count, "level", MAX_LEVELS)
    for name, count in groups.items():
        _check_count("--between", name, count, "group", MAX_GROUPS)
    if math.prod(groups.values()) > MAX_COMBINATIONS:
        raise PlaylabError(f"The groups have over {MAX_COMBINATIONS:,} combinations. Check --between.")


def _means(values: np.ndarray, codes: list[np.ndarray], shape: list[int], notes: list[str]) -> np.ndarray:
    if math.prod(shape[1:]) > MAX_COMBINATIONS or math.prod(shape) > MAX_CELLS:
        raise PlaylabError(
            f"The levels may have {MAX_COMBINATIONS:,} combinations, and subjects times combinations may be "
            f"{MAX_CELLS:,}. This table passes that limit. Check --subject and --within."
        )
    known = ~np.isnan(values)
    cell, values = np.ravel_multi_index([each[known] for each in codes], shape), values[known]
    counts = np.bincount(cell, minlength=math.prod(shape))
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, values, len(counts)) / counts
    if counts.max() > 1:
        each = "subject and level" if len(shape) > 1 else "subject"
        notes.append(f"Averaged the rows of each {each} (up to {counts.max():,} a cell).")
        # The order of summing must not break ties between cells that hold the same values.
        means = np.array([float(f"{mean:.14g}") for mean in means.tolist()])
    return means.reshape(shape)


def _check_repeated(means: np.ndarray, design: Design) -> None:
    for axis, name in enumerate(design.within, 1):
        has_level = ~np.isnan(np.moveaxis(means, axis, 1)).reshape(len(means), means.shape[axis], -1).all(
            axis=2
        )
        if means.shape[axis] > 1 and has_level.sum(axis=1).max() == 1:
            raise PlaylabError(
                f"No {design.subject} has more than one level of {name}. Give it as --between, "
                "or check that --subject is the right column."
            )


def _groups(
    rows: Observations, subject: str, factor: str, cells: list[str], subjects: list[str]
) -> np.ndarray:
    groups = rows.labels(factor)
    if "NA" in groups:
        raise rows.table.error(
            groups.index("NA"),
            f"{factor} is NA, which may be a group or mean missing. Rename it, or empty such cells.",
        )
    group_of: dict[str, str] = {}
    for row, (name, group) in enumerate(zip(cells, groups, strict=True)):
        if name and group and group_of.setdefault(name, group) != group:
            raise rows.table.error(
                row,
                f"{subject} {name!r} is in {factor} {group!r}, but in {group_of[name]!r} above. Each subject "
                f"needs one group, and a code of their own. If {factor} is repeated, give it as --within.",
            )
    _check_count("--between", factor, len(set(group_of.values())), "group", MAX_GROUPS)
    return np.array([group_of.get(name, "") for name in subjects])


def _note_incomplete(table: CellMeans) -> None:
    missing = np.isnan(table.values)
    if (incomplete := missing.any(axis=1)).any():
        names = _some(table.subjects, incomplete)
        who = f"{apa.count(incomplete.sum(), 'subject')} with a missing cell ({names})"
        where = f", most often at {':'.join(table.levels)} {table.cells[missing.sum(axis=0).argmax()]}"
        table.notes.append(
            f"The tests leave out {who}{where if table.levels else ''}. The descriptives use every value."
        )


def _some(labels: Sequence[str], chosen: np.ndarray) -> str:
    return shortened(list(itertools.compress(labels, chosen)))
