import argparse
from collections import Counter

from app.cli.options import Commands, add_command, add_db, add_protocol, seed_number, whole_number
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import MAX_SEATS


def register(commands: Commands) -> None:
    parser = add_command(commands, "simulate", run, "Fill a store with scripted participants")
    parser.add_argument("--participants", type=whole_number(1, 10_000), required=True, metavar="N")
    parser.add_argument("--seed", type=seed_number, default=1, metavar="S", help="default: 1")
    add_protocol(parser, default="full")
    parser.add_argument("--gaze", action="store_true", help="also simulate an eye tracker")
    parser.add_argument(
        "--seats",
        type=whole_number(2, MAX_SEATS),
        metavar="N",
        help="people to a group, where they play each other (default: 12)",
    )
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.simulation.cohort import GAZE_HZ, SimulationPlan, simulate_cohort
    from app.start.protocols import ready_design
    from participants_db.store import open_store

    design = ready_design(args.protocol)
    if args.seats:
        if not design.in_groups:
            raise PlaylabError(f"In {design.name} nobody plays another person. Leave out --seats.")
        design.check_seats(args.seats)
    cohort = SimulationPlan(
        design, args.participants, args.seed, GAZE_HZ if args.gaze else None, seats=args.seats
    )
    with open_store(args.db, create=True) as store:
        sessions = simulate_cohort(store, cohort)
    print(
        f"Added {len(sessions)} simulated participants, {sessions[0].code} to {sessions[-1].code}, to {store}"
    )
    if design.in_groups:
        sizes = Counter(session.group.name for session in sessions if session.group).values()
        short = any(size % 2 or size < design.fewest_seats for size in sizes)
        print(f"Groups: {len(sizes)}.{' Programs played in the seats that the last one lacked.' * short}")
    print("Exports and reports take them with --include simulated.")
