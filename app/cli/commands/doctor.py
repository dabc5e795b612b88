import argparse
import json
from pathlib import Path

from app.cli.options import Commands, add_command, add_db, add_overwrite, add_protocol, new_file
from experiment_protocols.errors import PlaylabError

_LIMITS = (
    "These are the software's own times. A monitor, a mouse and a keyboard each add a delay that only a "
    "sensor can measure: see `playlab run --photodiode`."
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "doctor", run, "Check this station's screen, disk and tracker")
    add_protocol(parser, default="full")
    parser.add_argument("--json", action="store_true", help="a line of JSON for each finding")
    parser.add_argument("--out", type=Path, metavar="FILE.txt", help="also keep the findings as a report")
    add_overwrite(parser)
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from app.doctor import examine
    from experiment_protocols.files.atomic import atomic_write
    from experiment_protocols.protocol.loading import load_design
    from participants_db.store import station_path

    out = args.out and new_file(args.out, args.overwrite)
    problems, lines = [], []
    for finding in examine(station_path(args.db), load_design(args.protocol)):
        topic, verdict, text = finding
        lines.append(f"{verdict:<8} {topic:<15} {text}")
        print(json.dumps(finding._asdict()) if args.json else lines[-1], flush=True)
        if verdict == "problem":
            problems.append(topic.lower())
    if out:
        with atomic_write(out) as draft:
            draft.write_text(
                "\n".join(["Playlab station report", "", *lines, "", _LIMITS, ""]), encoding="utf-8"
            )
    if problems:
        raise PlaylabError(f"Fix these before a participant comes: {', '.join(problems)}.")
