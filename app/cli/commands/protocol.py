import argparse
from pathlib import Path

from app.cli.options import Commands, add_command, add_group, add_overwrite, new_file, size
from experiment_protocols.studies import BUILT_IN


def register(commands: Commands) -> None:
    group = add_group(commands, "protocol", "Start, check or preview a protocol of your own")
    new = add_command(group, "new", run_new, "Write a protocol file with every setting and text, to edit")
    new.add_argument("base", metavar="P", help=f"start from {', '.join(BUILT_IN)}")
    new.add_argument("file", type=Path, metavar="FILE")
    new.add_argument("--language", default="en", help="of the participants' texts: en (default), bg or tr")
    add_overwrite(new)
    check = add_command(group, "check", run_check, "Check a protocol, with its payoff table and map")
    check.add_argument("file", metavar="FILE")
    preview = add_command(group, "preview", run_preview, "Write every screen of every condition as one page")
    preview.add_argument("file", metavar="FILE")
    preview.add_argument("--out", type=Path, metavar="FILE.html", help="default: NAME-preview.html")
    preview.add_argument("--size", type=size, default=(1366, 768), metavar="WxH", help="default: 1366x768")
    add_overwrite(preview)


def run_new(args: argparse.Namespace) -> None:
    from experiment_protocols.protocol.template import protocol_template

    text = protocol_template(args.base, args.language)
    new_file(args.file, args.overwrite).write_text(text, encoding="utf-8")
    print(f'Wrote {args.file}. Edit it, then run: playlab protocol check "{args.file}"')


def run_check(args: argparse.Namespace) -> None:
    from app.start.protocols import describe, ready_design

    print(f"{args.file} is ready to run.", *describe(ready_design(args.file, strict=True)), sep="\n  ")


def run_preview(args: argparse.Namespace) -> None:
    from app.preview.page import preview_html
    from app.start.protocols import ready_design
    from experiment_protocols.errors import PlaylabError
    from experiment_protocols.files.atomic import atomic_write

    width, height = map(round, args.size)
    if not (640 <= width <= 7680 and 480 <= height <= 4320):
        raise PlaylabError("--size must lie between 640x480 and 7680x4320.")
    design = ready_design(args.file)
    out = new_file(args.out or Path(f"{Path(args.file).stem}-preview.html"), args.overwrite)
    with atomic_write(out) as draft:
        draft.write_text(preview_html(design, size=(width, height)), encoding="utf-8")
    print(f"Wrote {out}. Open it in a browser, which can also print it as a PDF.")
