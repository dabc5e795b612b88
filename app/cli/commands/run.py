import argparse

from app.cli.options import Commands, add_command, add_db, add_protocol, whole_number
from app.trackers.spec import FORMS
from experiment_protocols.errors import PlaylabError


def register(commands: Commands) -> None:
    parser = add_command(commands, "run", run, "Run a session, asking on screen for what is missing")
    add_protocol(parser, default="full")
    parser.add_argument("--participant", metavar="CODE", help="the participant's code, such as P001")
    parser.add_argument(
        "--tracker",
        metavar="SPEC",
        help=FORMS,
    )
    parser.add_argument("--screen", type=whole_number(0, 15), metavar="N", help="0 is the first")
    parser.add_argument("--windowed", action="store_true", help="in a window, not full screen")
    parser.add_argument(
        "--pilot", action="store_true", help="a try-out: no slot, no pay, not exported by default"
    )
    parser.add_argument(
        "--skip-intro", action="store_true", help="with --pilot: go straight to the first task"
    )
    parser.add_argument(
        "--photodiode",
        action="store_true",
        help="a corner patch that changes with every screen, for a sensor",
    )
    add_db(parser)

    again = add_command(commands, "resume", resume, "Continue an interrupted session where it stopped")
    again.add_argument("code", metavar="CODE")
    add_db(again)


def run(args: argparse.Namespace) -> None:
    from app.screens.display import require_display
    from app.start import launch
    from app.start.form import StartForm
    from app.start.protocols import ready_design
    from experiment_protocols.equipment.station import Station
    from participants_db.enrolment.enrol import refuse_taken_code, refuse_without_group
    from participants_db.preferences import confirmed_station
    from participants_db.store import open_store

    if args.skip_intro and not args.pilot:
        raise PlaylabError("--skip-intro would skip the consent, so it needs --pilot.")
    refuse_without_group(design := ready_design(args.protocol))
    for note in design.notes:
        print(f"Note: {note}")
    require_display()
    with open_store(args.db, create=True) as store:
        refuse_taken_code(store, args.participant)
        station = confirmed_station(store)
        options = {"windowed": args.windowed, "skip_intro": args.skip_intro, "photodiode": args.photodiode}
        form = StartForm.for_station(station or Station(), args.pilot, options)
        if not (station or args.pilot):
            form.values["tracker"] = ""  # going without one is a choice that someone must make
        given = {
            "code": args.participant,
            "protocol": args.protocol,
            "tracker": args.tracker,
            "screen": args.screen,
        }
        form.values |= {name: str(value) for name, value in given.items() if value is not None}
        if args.pilot or (station and args.participant):
            launch.start_at_once(store, form)
        else:
            launch.start_by_asking(store, form)


def resume(args: argparse.Namespace) -> None:
    from app.start import launch
    from participants_db.sessions import find_session
    from participants_db.store import open_store

    with open_store(args.db, write=True) as store:
        session = find_session(store, args.code)
        if "room" in session.options and session.resumable:
            from app.room.joining import resume_in_room

            resume_in_room(store, session)
        else:
            launch.resume(store, args.code)
