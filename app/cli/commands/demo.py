import argparse
import sys
from pathlib import Path

from app.cli.options import Commands, add_command
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", run, "Show the whole product in a scratch store; needs no display")
    parser.add_argument("--out", type=Path, metavar="DIR", help="an empty folder (default: a temporary one)")


def run(args: argparse.Namespace) -> None:
    import tempfile
    import webbrowser

    print("The demo leaves your own store alone. It takes under a minute.", flush=True)
    from app.demo import REPORT, run_demo
    from app.screens.display import has_display

    folder = full_path(args.out or tempfile.mkdtemp(prefix="playlab-demo-"))
    if folder.exists() and any(folder.iterdir()):
        raise PlaylabError(f"{folder} is not empty. Name a new folder.")
    for number, done in enumerate(run_demo(folder), 1):
        print(f"{number}. {done}", flush=True)
    if sys.stdout.isatty() and has_display():
        webbrowser.open((folder / REPORT).as_uri())
