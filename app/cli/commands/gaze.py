import argparse
import gc
import mmap
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.options import (
    Commands,
    add_command,
    add_group,
    add_overwrite,
    new_file,
    positive_number,
    size,
)
from experiment_protocols.errors import PlaylabError

if TYPE_CHECKING:
    from experiment_protocols.equipment.gaze import Samples

SLOW_FILE_MB = 20
READER_LIBRARIES_MB = 400  # of address space, which is what `ulimit -v` limits
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 20, 10_000
TIME_UNITS = ("s", "ms", "us", "ns")
POSITION_UNITS = ("px", "fraction", "norm", "height", "cm", "mm", "deg", "angle")
ORIGINS = ("top-left", "bottom-left", "centre-up", "centre-down")


def register(commands: Commands) -> None:
    group = add_group(commands, "gaze", "Convert eye trackers' files and find fixations in them")
    convert = add_command(group, "convert", _convert, "Turn a tracker's file into a gaze table")
    fixations = add_command(group, "fixations", _fixations, "Find the fixations in a gaze file")
    for parser in (convert, fixations):
        parser.add_argument(
            "file",
            type=Path,
            metavar="FILE",
            help="a file from EyeLink, Gazepoint, Tobii, SMI or PyGaze, or any table of gaze samples",
        )
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
        add_overwrite(parser)
        _add_screen(parser, required=parser is fixations)
        _add_table_options(parser)


def _add_screen(parser: argparse.ArgumentParser, required: bool) -> None:
    when = None if required else "Needed only where positions are not pixels from the top left."
    add = parser.add_argument_group("the screen", when).add_argument
    add("--screen-px", type=size, required=required, metavar="WxH", help="such as 1920x1080")
    add("--screen-cm", type=size, required=required, metavar="WxH", help="such as 53x30")
    add(
        "--distance-cm",
        type=positive_number,
        required=required,
        metavar="D",
        help="from the eye to the screen",
    )


def _add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "a table in another format",
        "Name its columns, units and origin. For two eyes, give --x, --y, --pupil and --valid twice, "
        "the left eye first.",
    ).add_argument
    add("--time", metavar="COL", help="the column of each sample's time")
    for name, meaning in (
        ("x", "horizontal positions"),
        ("y", "vertical positions"),
        ("pupil", "pupil sizes, if any"),
        ("valid", "validity codes, if any"),
    ):
        add(f"--{name}", action="append", default=[], metavar="COL", help=f"the column of {meaning}")
    add("--time-unit", choices=TIME_UNITS)
    add(
        "--position-unit",
        choices=POSITION_UNITS,
        help="fraction is 0 to 1 over the screen; norm, height and deg are PsychoPy's; angle is in degrees",
    )
    add(
        "--origin",
        choices=ORIGINS,
        type=lambda text: text.replace("center", "centre"),
        help="where 0,0 is; from the centre, y counts up in PsychoPy and down in OpenSesame",
    )
    add("--valid-code", action="append", default=[], type=float, metavar="N", help="means valid (default: 1)")
    add("--lost-value", type=float, metavar="N", help="a position that means track loss, such as -999")
    add(
        "--where",
        action="append",
        default=[],
        type=_column_and_value,
        metavar="COL=VALUE",
        help="read only these rows, such as one participant's",
    )


def _column_and_value(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (equals and column.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column and a value, such as participant=P01")
    return column.strip(), value.strip()


def _read(args: argparse.Namespace) -> "Samples":
    from dataclasses import fields

    from analysis.gaze.files import ReadOptions, read_gaze

    if args.file.is_file() and (megabytes := args.file.stat().st_size // 2**20) >= SLOW_FILE_MB:
        print(f"Reading {megabytes:,} MB from {args.file}...", file=sys.stderr)
    given = {option.name: getattr(args, option.name) for option in fields(ReadOptions)}
    given["where"] = dict(args.where)
    if len(given["where"]) < len(args.where):
        raise PlaylabError("--where names a column twice, and no row has two values there. Give it one.")
    options = ReadOptions(**{name: value for name, value in given.items() if value not in (None, [])})
    gc.disable()  # reading makes millions of short-lived lists and no cycles, so collecting only costs time
    try:
        return read_gaze(args.file, args.screen_px, options, note=print)
    finally:
        gc.enable()


def _prepare_libraries() -> None:
    """Keeps them from reserving memory that these commands never use, but that counts against a limit."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _require_memory(READER_LIBRARIES_MB * 2**20)


def _require_memory(byte_count: int) -> None:
    """A library that runs out of memory while it loads aborts or hangs, and raises no MemoryError."""
    try:
        mmap.mmap(-1, byte_count).close()
    except OSError:
        raise MemoryError from None


def _convert(args: argparse.Namespace) -> None:
    _prepare_libraries()
    import numpy as np

    from analysis.gaze.tables import write_gaze_table

    out = new_file(args.out, args.overwrite)
    samples = _read(args)
    write_gaze_table(out, samples)
    lost = np.isnan(samples["x_px"]).sum()
    print(f"Wrote {len(samples):,} samples to {out}; {lost:,} {'is' if lost == 1 else 'are'} track loss.")


def _fixations(args: argparse.Namespace) -> None:
    _prepare_libraries()
    from analysis.gaze.fixations import detect_fixations
    from analysis.gaze.tables import write_fixation_table
    from analysis.gaze.tracking import usual_step_ms
    from experiment_protocols.equipment.geometry import Geometry

    (width_px, height_px), (width_cm, height_cm) = args.screen_px, args.screen_cm
    geometry = Geometry(round(width_px), round(height_px), width_cm, height_cm, args.distance_cm)
    if not 5 <= geometry.px_per_degree <= 2000:
        raise PlaylabError(
            f"These sizes give {geometry.px_per_degree:.3g} pixels a degree, and a usual screen 20 to 100. "
            "Check that --screen-px is in pixels, and --screen-cm and --distance-cm in centimetres."
        )
    out = new_file(args.out, args.overwrite)
    samples = _read(args)
    time, x, y = (samples[name].astype(float) for name in ("time_ms", "x_px", "y_px"))
    del samples  # the detector needs the room
    if len(time) > 1:
        rate_hz = 1000 / usual_step_ms(time)
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            raise PlaylabError(
                f"{args.file} has {rate_hz:,.1f} samples a second, but fixations need {LOWEST_RATE_HZ} to "
                f"{HIGHEST_RATE_HZ:,}. Check that its time is in milliseconds."
            )
    fixations = detect_fixations(time, x, y, geometry)
    write_fixation_table(out, fixations)
    print(f"Wrote {len(fixations):,} fixations, found in {len(time):,} samples, to {out}.")
