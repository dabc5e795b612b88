import argparse
import json

from app.cli.options import Commands, add_command, add_db, add_protocol
from experiment_protocols.errors import PlaylabError


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", run, "Check this station's screen, disk and tracker")
    add_protocol(parser, default="full")
    parser.add_argument("--json", action="store_true", help="a line of JSON for each finding")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from app.doctor import examine
    from experiment_protocols.protocol.loading import load_design
    from participants_db.store import station_path

    problems = []
    for finding in examine(station_path(args.db), load_design(args.protocol)):
        topic, verdict, text = finding
        print(json.dumps(finding._asdict()) if args.json else f"{verdict:<8} {topic:<15} {text}", flush=True)
        if verdict == "problem":
            problems.append(topic.lower())
    if problems:
        raise PlaylabError(f"Fix these before a participant comes: {', '.join(problems)}.")
