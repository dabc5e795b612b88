"""Reads a gaze table or a tracker's file, known by its content and not by its name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from analysis.gaze.formats import eyelink
from analysis.gaze.formats.columns import EyeColumns, HeaderRow, TableFormat, ValidityCodes
from analysis.gaze.formats.known import recognise
from analysis.gaze.formats.table import NAME_COLUMNS, GazeTableReader
from analysis.gaze.formats.units import Screen, Size
from experiment_protocols.equipment.gaze import Samples
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.header import find_headers
from experiment_protocols.files.tables import TableFile
from experiment_protocols.files.text import NotTextError, open_bytes

MAX_MB = 1000
MS_PER_UNIT = {"s": 1000.0, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file, under the names of the gaze commands' options.

    `x`, `y`, `pupil` and `valid` each name one column, or the left eye's and the right eye's.
    """

    time: str | None = None
    x: Sequence[str] = ()
    y: Sequence[str] = ()
    pupil: Sequence[str] = ()
    valid: Sequence[str] = ()
    valid_code: Sequence[float] = ()
    lost_value: float | None = None
    time_unit: str | None = None
    position_unit: str | None = None
    origin: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    screen_cm: Size | None = None
    distance_cm: float | None = None


def read_gaze(
    path: Path,
    screen_px: Size | None = None,
    options: ReadOptions | None = None,
    note: Callable[[str], object] = lambda sentence: None,
) -> Samples:
    """Samples in pixels from the top left, on the file's own clock.

    They have the fields `time_ms`, `x_px`, `y_px` and `pupil`, and those of each eye that the file has.
    `note` is given sentences for the user: the format that was read, and what was left out.
    """
    options = options or ReadOptions()
    screen = Screen(screen_px, options.screen_cm, options.distance_cm)
    file = _open(path, options)
    if options.time or options.x or options.y or options.pupil or options.valid:
        table_format, header = _named_format(file, options)
    elif file.text and eyelink.is_eyelink(file.text):
        if options != ReadOptions(screen_cm=screen.cm, distance_cm=screen.distance_cm):
            raise PlaylabError(
                f"{path} is an EyeLink file, which states its units. Leave out the table options."
            )
        return eyelink.read_eyelink(file.text, note)
    elif found := recognise(file):
        table_format, header = found
    else:
        start = "".join(file.top_lines).strip() if file.text else "a workbook"
        raise _unknown(path, f"it begins {start[:60]!a}" if start else "it is empty")
    reader = GazeTableReader(file, _overridden(table_format, options), header, screen, options.where)
    samples = reader.read()
    left_out = file.left_out(columns=not table_format.from_tracker)
    for sentence in (f"Read as {table_format.name}.", *left_out, *reader.notes):
        note(sentence)
    return samples


def _open(path: Path, options: ReadOptions) -> TableFile:
    with open_bytes(path) as data:
        if data.read(11) == b"SR_RESEARCH":
            raise PlaylabError(
                f"{path} is a binary EyeLink file. Turn it into ASC with SR Research's edf2asc."
            )
    try:
        return TableFile(path, MAX_MB, numbers_only="".join(options.where.values()).isascii())
    except NotTextError:
        raise _unknown(path, "it is not text") from None


def _unknown(path: Path, seen: str) -> PlaylabError:
    return PlaylabError(
        f"{path} is in no gaze format that Playlab knows: {seen}.\n"
        "Give a text export of samples from EyeLink, Gazepoint, Tobii, SMI or PyGaze, or a table with the "
        f"columns time_ms, x_px and y_px. For any other table, {NAME_COLUMNS}."
    )


def _named_format(file: TableFile, options: ReadOptions) -> tuple[TableFormat, HeaderRow]:
    """The format that the options describe. Units and origin have no default: a wrong one may not show."""
    needed = ("time", "x", "y", "time_unit", "position_unit", "origin")
    if absent := [f"--{name.replace('_', '-')}" for name in needed if not getattr(options, name)]:
        raise PlaylabError(f"To read columns that you name, also give {', '.join(absent)}.")
    per_eye = (options.x, options.y, options.valid, options.pupil)
    if len(options.x) > 2 or any(len(names) not in (0, len(options.x)) for names in per_eye):
        raise PlaylabError(
            "Give each of --x, --y, --pupil and --valid once, or each twice with the left eye first."
        )
    columns = [str(options.time), *(name for names in per_eye for name in names)]
    way, index = next(iter(find_headers(file.path, file.top_rows, columns).items()))
    eyes = [EyeColumns(*(names[eye] if names else () for names in per_eye)) for eye in range(len(options.x))]
    point, left, right = (*eyes, EyeColumns(), EyeColumns()) if len(eyes) == 1 else (EyeColumns(), *eyes)
    table_format = TableFormat(
        "the table that the options describe",
        lambda header: True,
        {str(options.time): None},
        point,
        left,
        right,
        codes=ValidityCodes((1,)),
        from_tracker=False,
    )
    return table_format, HeaderRow(file.top_rows[way][index], "")


def _overridden(table_format: TableFormat, options: ReadOptions) -> TableFormat:
    """What the user says goes before what the format implies."""
    if options.time_unit:
        time = dict.fromkeys(table_format.time, MS_PER_UNIT[options.time_unit])
        table_format = replace(table_format, time=time, second_clock={}, check_rate=True)
    if options.origin:
        table_format = replace(table_format, origin=options.origin, check_origin=False)
    if options.valid_code:
        table_format = replace(table_format, codes=ValidityCodes(tuple(options.valid_code)))
    return replace(
        table_format, unit=options.position_unit or table_format.unit, lost_value=options.lost_value
    )
