import argparse

from app.cli.options import Commands, add_command, add_db, whole_number


def register(commands: Commands) -> None:
    parser = add_command(commands, "console", run, "Run the lab from a page in the browser")
    parser.add_argument("--port", type=whole_number(0, 65535), default=0, metavar="N", help="default: any")
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from app.console.server import serve
    from participants_db.store import open_store

    with open_store(args.db, create=True) as store:
        serve(store, args.port, open_browser=not args.no_browser)
