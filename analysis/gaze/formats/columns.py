"""How a gaze format with a header row is described."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from experiment_protocols.files.header import Column, column_names, name_key


class HeaderRow:
    """A row near the top of a file that may be its header, with the text above it."""

    def __init__(self, cells: Sequence[str], above: str) -> None:
        self.cells = [cell.strip() for cell in cells]
        self.above = above
        # Gazepoint Analysis writes the recording's date into a name: TIME(2024/01/15 09:00:00.000).
        self._by_key = {name_key(re.sub(r"\(\d.*\)", "", cell)): cell for cell in self.cells}

    def find(self, column: Column) -> str | None:
        """The column's name as the file spells it."""
        found = (self._by_key.get(name_key(name)) for name in column_names(column))
        return next(filter(None, found), None)

    def has(self, *columns: Column) -> bool:
        """Whether it has all of them."""
        return all(map(self.find, columns))


class EyeColumns(NamedTuple):
    """The columns of one eye, or of the two together. A file may lack any. One column may hold `(x, y)`."""

    x: Column = ()
    y: Column = ()
    validity: Column = ()
    pupil: Column = ()
    pupil_validity: Column = ()


class ValidityCodes(NamedTuple):
    """What a validity column may hold. Without `lost`, every code that is not valid means a lost eye."""

    valid: tuple[float, ...]
    lost: tuple[float, ...] = ()


@dataclass(frozen=True)
class TableFormat:
    """What a format's columns are called, and what their values mean."""

    name: str
    recognise: Callable[[HeaderRow], bool]
    time: Mapping[str, float | None]
    """Milliseconds per unit, for each column that may hold the time. None is milliseconds or microseconds."""
    point: EyeColumns = field(default_factory=EyeColumns)
    """The program's own gaze point, for files without each eye's."""
    left: EyeColumns = field(default_factory=EyeColumns)
    right: EyeColumns = field(default_factory=EyeColumns)
    codes: ValidityCodes = field(default_factory=lambda: ValidityCodes((1,), (0,)))
    unit: str | None = "px"
    """None where it depends on the experiment, so that the file or the user must give it."""
    origin: str = "top-left"
    lost_value: float | None = None
    """A position that means track loss, beside the usual ones."""
    second_clock: Mapping[str, float] = field(default_factory=dict)
    """As `time`, for a finer or steadier clock that the file may also have."""
    clock_restarts: bool = False
    sample_rows: Mapping[str, str] = field(default_factory=dict)
    """A pattern that samples match, for each column that tells them from events. The first present counts."""
    recording: tuple[str, ...] = ()
    """Columns that differ between the recordings of one export."""
    needs_validity: bool = False
    """Whether a lost eye can have a position that looks real."""
    from_tracker: bool = True
    """Other tables have no rows of events, and may have been through a spreadsheet."""
    check_origin: bool = True
    check_rate: bool = True
    keep_point: bool = False
    """Whether `point` stands even where the file has each eye."""
