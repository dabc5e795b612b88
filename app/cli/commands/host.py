import argparse
from typing import TYPE_CHECKING

from app.cli.options import Commands, add_command, add_db, whole_number
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import MAX_SEATS
from experiment_protocols.studies import BUILT_IN

if TYPE_CHECKING:
    from participants_db.room.state import Room
    from participants_db.store import Store


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "host", run, "Run one group of stations, or go on with the one that is open"
    )
    parser.add_argument("--protocol", metavar="P", help=f"your own file, or {', '.join(BUILT_IN)}")
    parser.add_argument(
        "--seats", type=whole_number(1, MAX_SEATS), metavar="N", help="it starts when all are taken"
    )
    parser.add_argument("--pilot", action="store_true", help="a try-out, which scripted seats may join")
    parser.add_argument(
        "--skip-intro", action="store_true", help="with --pilot: go straight to the first task"
    )
    parser.add_argument(
        "--listen",
        metavar="ADDRESS",
        help="this computer's address in the lab, with :PORT if you wish (default: loopback)",
    )
    parser.add_argument("--close", action="store_true", help="give up the group that is open")
    parser.add_argument("--new-link", action="store_true", help="make the old link worthless")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from app.room import managing
    from app.room.hosting import run_host
    from app.room.listening import LOOPBACK
    from app.start.protocols import ready_design
    from participants_db.room.state import read_room
    from participants_db.store import open_store

    if args.skip_intro and not args.pilot:
        raise PlaylabError("--skip-intro would skip the consent, so it needs --pilot.")
    with open_store(args.db, create=True) as store:
        room = read_room(store)
        if args.close:
            managing.close_room(store)
            print("The room is closed. All that was recorded is kept.")
            return
        if args.new_link:
            managing.renew_link(store)
        if room and (room.starts or not args.protocol):
            notes = _check_same(store, room, args)
        elif args.protocol and args.seats:
            design, options = ready_design(args.protocol), {"skip_intro": args.skip_intro}
            address = args.listen or (room.listen if room else LOOPBACK)
            managing.open_room(
                store, design, "pilot" if args.pilot else "participant", address, args.seats, options
            )
            notes = tuple(f"Note: {note}" for note in design.notes)
        else:
            raise PlaylabError("No room is open in this store. Give --protocol and --seats to open one.")
        run_host(store, args.listen, notes)


def _check_same(store: "Store", room: "Room", args: argparse.Namespace) -> tuple[str, ...]:
    """Raises if the options ask for another group than the open one. Returns notes."""
    from experiment_protocols.protocol.loading import load_design
    from participants_db.room.state import room_design

    if not args.protocol:
        return ()
    design, seats = load_design(args.protocol), len(room.seated)
    if (design.name, args.pilot) != (room.protocol, room.kind == "pilot") or args.seats not in (None, seats):
        raise PlaylabError(
            f"An unfinished {'pilot' if room.kind == 'pilot' else 'group'} of {seats} for {room.protocol} "
            "is open in this store. Go on with it by leaving out --protocol, or give it up with "
            "`playlab host --close`."
        )
    now, before = ([each.model_dump() for each in one.conditions] for one in (design, room_design(store)))
    return (
        ()
        if now == before
        else ("Note: the protocol has changed, and this group keeps the one it began with.",)
    )
