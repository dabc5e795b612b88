import argparse
from pathlib import Path

from app.cli.options import Commands, add_command, add_db, add_include, add_overwrite
from experiment_protocols.files.paths import full_path

FORMATS = ("csv", "xlsx", "parquet", "sav", "bids", "archive")


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", run, "Write the data as tables, with their codebook")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write into")
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=FORMATS,
        default="csv",
        metavar="F",
        help="csv (the default), xlsx, parquet, sav (SPSS), bids, or archive (for public sharing)",
    )
    add_include(parser)
    add_overwrite(parser)
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.export.formats import export_study
    from analysis.study import study_being_written

    with study_being_written(args.db, args.include, "An export") as study:
        print(export_study(study, full_path(args.out), args.format, args.overwrite))
