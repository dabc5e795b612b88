"""The `playlab` command: parses the arguments, runs a command and turns its errors into messages."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from app.cli import commands as command_modules
from experiment_protocols.errors import PlaylabError


class StoreOnce(argparse.Action):
    """Refuses a second, different value for an option, where argparse would silently drop the first."""

    given_in: argparse.Namespace | None = None

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, _: Any = None
    ) -> None:
        if self.given_in is namespace and getattr(namespace, self.dest) != values:
            parser.error(f"{'/'.join(self.option_strings)} is given more than once. Give it only once.")
        self.given_in = namespace
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """The parser of every command. An option that may be repeated says so with `action="append"`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in (None, "store"):
            self.register("action", name, StoreOnce)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"playlab: {message}\nSee `{self.prog} --help`.\n")


def build_parser() -> argparse.ArgumentParser:
    """A parser with the command of each module in `app.cli.commands`."""
    parser = Parser(
        prog="playlab",
        description="Run, replay and analyse the lab's two studies. With no command, runs a session.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(command_modules.__path__):
        importlib.import_module(f"{command_modules.__name__}.{module.name}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, by default `run`, and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "run")
    os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results hold χ² and η, which Windows' code pages lack
    args = build_parser().parse_args(words)
    try:
        return args.run(args) or 0
    except PlaylabError as error:
        print(f"playlab: {error}", file=sys.stderr)
    except BrokenPipeError:  # whoever read the output has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"playlab: {place}{error.strerror or error}. Check the path and the disk.", file=sys.stderr)
    except MemoryError:
        print("playlab: out of memory. Close other programs, or split the input.", file=sys.stderr)
    except KeyboardInterrupt:
        print("playlab: stopped.", file=sys.stderr)
        return 130
    return 1
