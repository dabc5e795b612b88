import argparse

from app.cli.options import Commands, add_command, add_db, add_protocol, seed_number, whole_number


def register(commands: Commands) -> None:
    parser = add_command(commands, "simulate", run, "Fill a store with scripted participants")
    parser.add_argument("--participants", type=whole_number(1, 10_000), required=True, metavar="N")
    parser.add_argument("--seed", type=seed_number, default=1, metavar="S", help="default: 1")
    add_protocol(parser, default="full")
    parser.add_argument("--gaze", action="store_true", help="also simulate an eye tracker")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.simulation.cohort import GAZE_HZ, Cohort, simulate_cohort
    from app.start.protocols import ready_design
    from participants_db.store import open_store

    cohort = Cohort(ready_design(args.protocol), args.participants, args.seed, GAZE_HZ if args.gaze else None)
    with open_store(args.db, create=True) as store:
        sessions = simulate_cohort(store, cohort)
    print(
        f"Added {len(sessions)} simulated participants, {sessions[0].code} to {sessions[-1].code}, to {store}"
    )
    print("Exports and reports take them with --include simulated.")
