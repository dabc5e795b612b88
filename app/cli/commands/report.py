import argparse
import atexit
import gc
from pathlib import Path

from app.cli.options import Commands, add_command, add_db, add_include, add_overwrite


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "report", run, "Write the results as one HTML page, with figures for a paper"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.html", help="the page to write")
    add_include(parser)
    parser.add_argument(
        "--pool", action="store_true", help="pool protocols that differ only in name or wording"
    )
    add_overwrite(parser)
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    # The libraries and figures are a million objects that live to the end. Searching them for garbage, again
    # and again and once more at the exit, would take a tenth of the time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from analysis.report.writer import write_report
    from analysis.study import study_being_written

    with study_being_written(args.db, args.include, "A report") as study:
        report = write_report(study, args.out, args.overwrite, args.pool)
    print(f"Wrote {report.page} from {study.store}")
    if report.figures:
        print(f"Its figures ({report.figures}) are also in {report.figures_folder}, as SVG and PNG.")
