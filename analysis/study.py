"""A store's data as pandas DataFrames: the same tables that `playlab export` writes.

from analysis.study import open_study

with open_study("lab.db") as study:
    trials = study["dilemma_trials"]
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from analysis.compute.progress import progress
from analysis.tables.catalogue import codebook, tables_of
from analysis.tables.definition import Piece, Scope, TableDefinition, as_floats
from analysis.tables.participants import KINDS
from analysis.tables.session_data import SessionData
from analysis.task import analyses_for
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.fingerprints import settings_in_use
from participants_db.erasure.jobs import postpone_erasure
from participants_db.records import Gaze, Record, read_gaze, read_record
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store, open_store

if TYPE_CHECKING:
    import pandas as pd


def open_study(db: str | Path | None = None, include: str | Iterable[str] = ()) -> "Study":
    """Opens a store read-only. `include` adds "pilot", "simulated" or "model" records to the participants."""
    return Study(open_store(db), include)


@contextmanager
def study_being_written(db: str | Path | None, include: Iterable[str], job: str) -> Iterator["Study"]:
    """For a job that writes people's data to files. Nobody can be erased until it ends."""
    with open_store(db) as store, postpone_erasure(store, job):
        yield Study(store, include)


class Study:
    """Tables are derived on first use, and each call returns a DataFrame of its own."""

    def __init__(self, store: Store, include: str | Iterable[str] = ()) -> None:
        self.store = store
        named = include.replace(",", " ").split() if isinstance(include, str) else include
        self.kinds = {"participant", *named}
        for kind in self.kinds - set(KINDS):
            raise PlaylabError(f"{kind!r} is not a kind of record. Include any of {', '.join(KINDS)}.")
        self.sessions: list[Session] = list_sessions(store, self.kinds)
        self.scope = Scope(store, self.sessions)
        self.definitions: dict[str, TableDefinition] = {table.name: table for table in tables_of(self.scope)}
        self._data = {code_key(session.code): SessionData(store, session) for session in self.sessions}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.__exit__()

    def __repr__(self) -> str:
        return f"<Study of {len(self.sessions)} sessions in {self.store}>"

    def __getitem__(self, name: str) -> "pd.DataFrame":
        return self.tables(name)[name]

    def tables(self, *names: str) -> dict[str, "pd.DataFrame"]:
        """The named tables, or all of them, in one pass over the store."""
        for name in set(names) - set(self.definitions):
            raise PlaylabError(f"There is no table {name!r}. Choose from {', '.join(self.definitions)}.")
        pieces: dict[str, list[Piece]] = {name: [] for name in names or self.definitions}
        for data in progress(self._data.values(), "Reading"):
            for name, found in pieces.items():
                found += self.definitions[name].pieces(data)
            data.forget_gaze()
        return {name: data_frame(self.definitions[name].assemble(found)) for name, found in pieces.items()}

    @cached_property
    def included(self) -> list[Session]:
        """The sessions that neither the experimenter nor one of their protocol's rules excludes."""
        found = []
        for data in self._data.values():
            found += [data.session] * (data.exclusions.reason is None)
            data.forget_gaze()
        return found

    @property
    def codebook(self) -> "pd.DataFrame":
        return data_frame(codebook(self.definitions.values()))

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """For each task, the settings behind each fingerprint."""
        return settings_in_use(self.scope.protocols, analyses_for(self.scope.protocols))

    def record(self, code: str) -> Record:
        """A session's raw evidence; `.session.protocol` is the protocol that it ran under."""
        return read_record(self.store, self.data(code).session)

    def gaze(self, code: str) -> Gaze | None:
        """One session's source and samples, with the tracker's own clock and uncalibrated positions."""
        return read_gaze(self.store, self.data(code).session)

    def replays(self, code: str) -> dict[str, Any]:
        """A session's games by version, or as BLOCK_VERSION. `.path` has x and y at every tick."""
        return {
            name if data.block.name == data.block.task else f"{data.block.name}_{name}": replay
            for data in self.data(code).blocks
            for name, replay in data.analysis.replays(data).items()
        }

    def require_sessions(self) -> None:
        """Says what the store holds instead, if nothing was selected."""
        if self.sessions:
            return
        others = Counter(session.kind for session in list_sessions(self.store))
        if not others:
            raise PlaylabError(f"{self.store} holds no sessions yet. Run one, or `playlab simulate`.")
        held = " and ".join(f"{count} {kind}" for kind, count in others.items())
        raise PlaylabError(
            f"{self.store} holds no real participants, only {held}. Add --include {','.join(others)}."
        )

    def data(self, code: str) -> SessionData:
        """One session's arrays, from which the tables are made. They are shared, so change none."""
        if data := self._data.get(code_key(code)):
            return data
        raise PlaylabError(f"This study has no session {code!r}. Check the code and `include`.")


def data_frame(rows: pa.Table) -> "pd.DataFrame":
    """As pandas reads a file: money is a float, and so is a whole number in a column with gaps."""
    for place, column in enumerate(rows.schema):
        if pa.types.is_decimal(column.type):
            rows = rows.set_column(place, column.name, as_floats(rows[place]))
    return rows.to_pandas()
