"""Options and argument types that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from experiment_protocols.errors import PlaylabError
from experiment_protocols.studies import BUILT_IN
from participants_db import OTHER_KINDS

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None], summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def add_group(commands: Commands, name: str, summary: str) -> Commands:
    """A command made of further commands, such as `protocol new` and `protocol check`."""
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def add_db(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", metavar="FILE", help="the store (default: one file in your data folder)")


def add_protocol(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    choices = f"your own file, or {', '.join(BUILT_IN)} (default: full)"
    parser.add_argument("--protocol", default=default, metavar="P", help=choices)


def add_include(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include",
        type=_other_kinds,
        default=(),
        metavar="KINDS",
        help=f"also take these records, comma-separated: {', '.join(OTHER_KINDS)}",
    )


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace output that already exists")


def new_file(path: Path, overwrite: bool) -> Path:
    """The path, once it is safe to write there."""
    if path.exists() and not overwrite:
        raise PlaylabError(f"{path} already exists. Choose another name, or add --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return parse


seed_number = whole_number(0, 2**62)


def positive_number(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return value


def size(text: str) -> tuple[float, float]:
    sides = text.lower().replace("×", "x").split("x")
    if len(sides) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a width and a height, such as 1920x1080")
    return positive_number(sides[0]), positive_number(sides[1])


def _other_kinds(text: str) -> tuple[str, ...]:
    kinds = tuple(kind.strip().lower() for kind in text.split(",") if kind.strip())
    for kind in kinds:
        if kind not in (*OTHER_KINDS, "participant"):
            raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(OTHER_KINDS)}")
    return kinds
