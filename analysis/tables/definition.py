"""What a table is: described columns, and the rule that fills them from one session."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.tables.session_data import SessionData
from experiment_protocols.protocol.blocks import AssignedBlock
from experiment_protocols.protocol.resolved import Protocol
from participants_db.sessions import Session
from participants_db.store import Store

ColumnType = Literal["text", "integer", "flag", "number", "money"]


@dataclass(frozen=True)
class Column:
    """A column of a table, as the codebook describes it."""

    name: str
    type: ColumnType
    meaning: str
    unit: str = ""
    labels: Mapping[Any, str] = field(default_factory=dict)  # by value
    private: bool = False  # free text, a date or another clue to a person: never in a public archive
    stored_as: pa.DataType | None = None

    @property
    def arrow_type(self) -> pa.DataType:
        usual = {"text": pa.large_string(), "integer": pa.int64(), "flag": pa.int64()}
        return self.stored_as or usual.get(self.type, pa.float64())


class Coded(NamedTuple):
    """Text given as places in a list of names, where -1 is missing."""

    codes: np.ndarray
    names: Sequence[str]


# By column name: one value for every row, or a value a row as a list, array or Coded. NaN is missing.
Values = dict[str, Any]


class Piece(NamedTuple):
    """One session's rows of a table."""

    rows: int
    values: Values


class Scope(NamedTuple):
    """The sessions that a set of tables covers."""

    store: Store
    sessions: Sequence[Session]

    @property
    def protocols(self) -> list[Protocol]:
        return list({id(session.protocol): session.protocol for session in self.sessions}.values())

    def blocks_of(self, task: str) -> list[AssignedBlock]:
        return [block for protocol in self.protocols for block in protocol.blocks_of(task)]


@dataclass(frozen=True)
class TableDefinition:
    name: str
    meaning: str
    columns: tuple[Column, ...]
    derive: Callable[[SessionData], Values | list[Values] | None]  # a list has a part for each block
    bulky: bool = False  # a row for each sample or key: it gets no factors, and the report does not read it
    wide_prefix: str = ""  # it has one row a participant, which `wide` takes in under this prefix

    def pieces(self, data: SessionData) -> list[Piece]:
        pieces = []
        for values in as_parts(self.derive(data)):
            lengths = (_length(value) for value in values.values() if not _is_single(value))
            pieces.append(Piece(next(lengths, 1), values | {PARTICIPANT.name: data.session.code}))
        return pieces

    def rows_of(self, data: SessionData, block: str | None = None) -> pa.Table:
        rows = self.assemble(self.pieces(data))
        return rows if block is None else rows.filter(pc.equal(rows[BLOCK.name], block))

    def assemble(self, pieces: Sequence[Piece]) -> pa.Table:
        pieces = [piece for piece in pieces if piece.rows]
        owners = pa.array(np.repeat(np.arange(len(pieces), dtype=np.int32), [piece.rows for piece in pieces]))
        return pa.table(
            {
                column.name: _joined([piece.values[column.name] for piece in pieces], owners, column)
                for column in self.columns
            }
        )


PARTICIPANT = Column("participant", "text", "The participant's code")
TRIAL = Column("trial", "integer", "Counted from 1 through all of a task's blocks, training included")
BLOCK = Column("block", "text", "The block, by its name in the protocol")
TRAINING = Column("training", "flag", "A training trial, to be left out of analyses")


def table(
    name: str, meaning: str, *columns: Column, bulky: bool = False
) -> Callable[[Callable[..., Values | list[Values] | None]], TableDefinition]:
    """Turns a function of one session into a table, whose first column is the participant."""
    return lambda derive: TableDefinition(name, meaning, (PARTICIPANT, *columns), derive, bulky)


def as_parts(values: Values | list[Values] | None) -> list[Values]:
    return [] if values is None else values if isinstance(values, list) else [values]


def merge_columns(columns: Iterable[Column]) -> list[Column]:
    """One for each name, in the order first met."""
    merged: dict[str, Column] = {}
    for column in columns:
        merged.setdefault(column.name, column)
    return list(merged.values())


def by_column(rows: Sequence[Mapping[str, Any]]) -> Values | None:
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else None


def as_floats(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Money goes through text, which gives the nearest float."""
    return (values.cast(pa.string()) if pa.types.is_decimal(values.type) else values).cast(pa.float64())


def _is_single(value: object) -> bool:
    return not isinstance(value, list | tuple | np.ndarray)


def _length(values: Sequence[Any] | np.ndarray) -> int:
    return len(values.codes if isinstance(values, Coded) else values)


def _joined(parts: list[Any], owners: pa.Array, column: Column) -> pa.Array:
    """Converting all sessions at once is many times faster than converting each."""
    if not parts or _is_single(parts[0]):
        return _array(parts, column).take(owners)
    if any(isinstance(part, Coded) for part in parts):  # the others are blocks that lack the column
        parts = [part if isinstance(part, Coded) else Coded(np.full(len(part), -1), ()) for part in parts]
        starts = np.cumsum([0, *(len(part.names) for part in parts[:-1])])
        places = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=True)])
        missing = np.concatenate([part.codes for part in parts]) < 0
        names = _array([name for part in parts for name in part.names], column)
        return names.take(pa.array(places, mask=missing))
    if all(isinstance(part, np.ndarray) for part in parts):
        return _array(np.concatenate(parts), column)
    return _array(list(chain.from_iterable(parts)), column)


def _array(values: list[Any] | np.ndarray, column: Column) -> pa.Array:
    known = column.arrow_type if column.type in ("text", "money") else None
    return pa.array(values, known, from_pandas=True).cast(column.arrow_type)
