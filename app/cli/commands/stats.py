"""`playlab stats`: an ANOVA or a mixed model on any table."""

import argparse
import json
from pathlib import Path

from app.cli.options import Commands, add_command
from experiment_protocols.errors import PlaylabError

ANOVA_OPTIONS = ("value", "subject", "within", "between", "wide")


def register(commands: Commands) -> None:
    parser = add_command(commands, "stats", run, "Descriptives and an ANOVA, or a mixed model, on any table")
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, TSV or Excel, with a row an observation"
    )
    parser.add_argument("--json", action="store_true", help="print unrounded values as JSON")

    anova = parser.add_argument_group("ANOVA", "Repeat --within and --between for further factors.")
    anova.add_argument(
        "--value", metavar="COL", help="the column of numbers, or of two words such as C and D"
    )
    anova.add_argument("--subject", metavar="COL", help="the column that names each subject")
    for option, meaning in (
        ("--within", "a factor that each subject repeats"),
        ("--between", "a factor of groups"),
    ):
        anova.add_argument(option, action="append", default=[], metavar="COL", help=meaning)
    anova.add_argument(
        "--wide",
        type=lambda text: [name.strip() for name in text.split(",")],
        action="extend",
        default=[],
        metavar="COL,COL",
        help="for a table with a row a subject: the columns that hold the levels",
    )

    model = parser.add_argument_group(
        "mixed model", "Repeat --formula to give simpler models to fall back on."
    )
    model.add_argument(
        "--formula", action="append", metavar="F", help='as in lme4, such as "rt_ms ~ ci + (1 | participant)"'
    )
    model.add_argument(
        "--family", choices=("gaussian", "binomial"), help="linear (the default), or logistic for 0 and 1"
    )

    rows = parser.add_argument_group(
        "rows",
        "Excluded people, excluded rows and training rows are left out, and so are the response times of "
        "trials that were shown again.",
    )
    rows.add_argument(
        "--keep",
        action="append",
        default=[],
        choices=("status", "excluded", "training", "shown_again"),
        help="keep the rows that this column marks; may be repeated",
    )
    rows.add_argument(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="COL=VALUE",
        help="take only these rows; may be repeated",
    )


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column.strip() and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column, = and a value, such as kind=participant")
    return column.strip(), value.strip()


def run(args: argparse.Namespace) -> None:
    (_model if args.formula else _anova)(args)


def _model(args: argparse.Namespace) -> None:
    if given := [name for name in ANOVA_OPTIONS if getattr(args, name)]:
        raise PlaylabError(
            f"--{given[0]} belongs to an ANOVA, and --formula names its own columns. Leave one out."
        )
    from analysis.statistics.model_summary import as_data, as_text, summarise
    from analysis.statistics.observations import Selection

    summary = summarise(args.file, args.formula, args.family or "gaussian", Selection(args.where, args.keep))
    print(_json(as_data(summary)) if args.json else as_text(summary))


def _anova(args: argparse.Namespace) -> None:
    if args.family:
        raise PlaylabError("--family belongs to a mixed model. Add --formula, or leave --family out.")
    if args.wide:
        args.value, args.within = args.value or "value", args.within or ["level"]
    if not (args.value and args.subject and (args.within or args.between)):
        raise PlaylabError(
            "An ANOVA needs --value, --subject, and --within or --between. A mixed model needs --formula. "
            "See `playlab stats --help`."
        )
    from analysis.statistics.anova_summary import as_data, as_text, summarise
    from analysis.statistics.cell_means import Design, read_cell_means
    from analysis.statistics.observations import Selection

    design = Design(args.value, args.subject, args.within, args.between, args.wide)
    summary = summarise(read_cell_means(args.file, design, Selection(args.where, args.keep)))
    print(_json(as_data(summary)) if args.json else as_text(summary))


def _json(data: object) -> str:
    return json.dumps(data, indent=2, allow_nan=False)
