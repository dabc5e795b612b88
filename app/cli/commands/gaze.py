import argparse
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
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 20, 10_000


def register(commands: Commands) -> None:
    group = add_group(commands, "gaze", "Convert eye trackers' files and find fixations in them")
    convert = add_command(group, "convert", _convert, "Turn a vendor's file into a gaze table")
    convert.add_argument(
        "--screen-px", type=size, metavar="WxH", help="the screen's size; needed for a file of fractions"
    )
    fixations = add_command(group, "fixations", _fixations, "Find the fixations in a gaze file")
    fixations.add_argument("--screen-px", type=size, required=True, metavar="WxH", help="such as 1920x1080")
    fixations.add_argument("--screen-cm", type=size, required=True, metavar="WxH", help="such as 53x30")
    fixations.add_argument(
        "--distance-cm", type=positive_number, required=True, metavar="D", help="from the eye to the screen"
    )
    for parser in (convert, fixations):
        parser.add_argument(
            "file", type=Path, metavar="FILE", help="an EyeLink, Gazepoint or Tobii file, or a gaze table"
        )
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
        add_overwrite(parser)


def _read(args: argparse.Namespace) -> "Samples":
    from analysis.gaze.files import read_gaze

    if args.file.is_file() and (megabytes := args.file.stat().st_size // 2**20) >= SLOW_FILE_MB:
        print(f"Reading {megabytes:,} MB from {args.file}...", file=sys.stderr)
    return read_gaze(args.file, args.screen_px)


def _convert(args: argparse.Namespace) -> None:
    import numpy as np

    from analysis.gaze.tables import write_gaze_table

    out = new_file(args.out, args.overwrite)
    samples = _read(args)
    write_gaze_table(out, samples)
    print(f"Wrote {len(samples):,} samples to {out}; {np.isnan(samples['x_px']).sum():,} are track loss.")


def _fixations(args: argparse.Namespace) -> None:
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
    if len(samples) > 1:
        rate_hz = 1000 / usual_step_ms(samples["time_ms"])
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            raise PlaylabError(
                f"{args.file} has {rate_hz:,.1f} samples a second, but fixations need {LOWEST_RATE_HZ} to "
                f"{HIGHEST_RATE_HZ:,}. Check that its time is in milliseconds."
            )
    fixations = detect_fixations(samples["time_ms"], samples["x_px"], samples["y_px"], geometry)
    write_fixation_table(out, fixations)
    print(f"Wrote {len(fixations):,} fixations, found in {len(samples):,} samples, to {out}.")
