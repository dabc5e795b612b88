import argparse

from app.cli.options import Commands, add_command, add_db, whole_number
from app.trackers.spec import FORMS


def register(commands: Commands) -> None:
    parser = add_command(commands, "join", run, "Make this computer a station of a host")
    parser.add_argument(
        "link", nargs="?", metavar="LINK", help="as the host shows it (default: the last one)"
    )
    parser.add_argument(
        "--bot", action="store_true", help="in a pilot: a scripted participant with no window"
    )
    parser.add_argument("--monitor", metavar="INCHES", help="its diagonal; remembered, as are the next three")
    parser.add_argument("--distance", metavar="CM", help="from the eye to the screen")
    parser.add_argument("--tracker", metavar="SPEC", help=FORMS)
    parser.add_argument("--screen", type=whole_number(0, 15), metavar="N", help="0 is the first")
    parser.add_argument("--windowed", action="store_true", help="in a window, not full screen")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from app.room.joining import join
    from app.room.link import Link
    from participants_db.store import open_store

    link = None if args.link is None else Link.parse(args.link)
    given = {
        "monitor_inches": args.monitor,
        "distance_cm": args.distance,
        "tracker": args.tracker,
        "screen": args.screen,
    }
    settings = {name: str(value) for name, value in given.items() if value is not None}
    with open_store(args.db, create=True) as store:
        join(store, link, args.bot, settings, args.windowed)
