import argparse
from pathlib import Path

from app.cli.options import Commands, add_command, add_group, add_overwrite, new_file


def register(commands: Commands) -> None:
    group = add_group(commands, "protocol", "Start or check a protocol of your own")
    new = add_command(group, "new", run_new, "Write a protocol file with every setting and text, to edit")
    new.add_argument("base", metavar="P", help="start from full, dilemma, platformer or quick")
    new.add_argument("file", type=Path, metavar="FILE")
    new.add_argument("--language", default="en", help="of the participants' texts: en (default), bg or tr")
    add_overwrite(new)
    check = add_command(group, "check", run_check, "Check a protocol, with its payoff table and map")
    check.add_argument("file", metavar="FILE")


def run_new(args: argparse.Namespace) -> None:
    from experiment_protocols.protocol.template import protocol_template

    text = protocol_template(args.base, args.file.stem, args.language)
    new_file(args.file, args.overwrite).write_text(text, encoding="utf-8")
    print(f'Wrote {args.file}. Edit it, then run: playlab protocol check "{args.file}"')


def run_check(args: argparse.Namespace) -> None:
    from app.protocols import describe, ready_protocol

    print(f"{args.file} is ready to run.", *describe(ready_protocol(args.file)), sep="\n  ")
