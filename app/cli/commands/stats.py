import argparse
import json
from pathlib import Path

from app.cli.options import Commands, add_command


def register(commands: Commands) -> None:
    parser = add_command(commands, "stats", run, "Descriptives, ANOVA and Friedman's test on any long table")
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, TSV or Excel, with a row an observation"
    )
    parser.add_argument("--value", required=True, metavar="COL", help="the column of numbers to analyse")
    parser.add_argument("--subject", required=True, metavar="COL", help="the column that names each subject")
    parser.add_argument(
        "--within", required=True, metavar="COL", help="the condition that each subject repeats"
    )
    parser.add_argument("--between", metavar="COL", help="each subject's group, for a mixed ANOVA")
    parser.add_argument("--json", action="store_true", help="print unrounded values as JSON")


def run(args: argparse.Namespace) -> None:
    from analysis.statistics.long_table import Design, read_long_table
    from analysis.statistics.summary import as_data, as_text, summarise

    summary = summarise(
        read_long_table(args.file, Design(args.value, args.subject, args.within, args.between))
    )
    print(json.dumps(as_data(summary), indent=2, allow_nan=False) if args.json else as_text(summary))
