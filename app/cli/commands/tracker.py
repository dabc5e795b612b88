import argparse
import sys
from pathlib import Path

from app.cli.options import (
    Commands,
    add_command,
    add_group,
    add_overwrite,
    new_file,
    positive_number,
    size,
    whole_number,
)


def register(commands: Commands) -> None:
    group = add_group(commands, "tracker", "Try an eye tracker, or stand in for one")
    parser = add_command(group, "record", record, "Try a tracker without a window, and write a gaze table")
    parser.add_argument(
        "spec", metavar="SPEC", help="asl:PORT, gazepoint://HOST:PORT, tobii, lsl:NAME or iohub:NAME"
    )
    parser.add_argument("--seconds", type=positive_number, required=True, metavar="N", help="how long")
    parser.add_argument("--screen-px", type=size, required=True, metavar="WxH", help="the tracked screen")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the gaze table (CSV)")
    add_overwrite(parser)

    parser = add_command(group, "emulate", emulate, "Stand in for a tracker, to rehearse without hardware")
    parser.add_argument("kind", choices=("asl", "gazepoint"))
    parser.add_argument(
        "--eye",
        choices=("pointer", "wander"),
        default="pointer",
        help="follow the mouse pointer, off by enough to need calibrating (default), or look around alone",
    )
    parser.add_argument(
        "--port",
        type=whole_number(0, 65_535),
        metavar="N",
        help="a TCP port on this computer (default: 4242 for Gazepoint, a serial port for ASL)",
    )
    parser.add_argument("--rate", type=whole_number(30, 2000), default=60, metavar="HZ", help="default 60")
    parser.add_argument("--layout", default="basic", help="the ASL record: basic (default) or counter")
    parser.add_argument("--screen", type=whole_number(0, 15), default=0, metavar="N", help="for the pointer")


def record(args: argparse.Namespace) -> int:
    from analysis.gaze.tables import write_gaze_table
    from app.trackers.check import record_gaze
    from app.trackers.spec import parse_spec

    spec, out = parse_spec(args.spec), new_file(args.out, args.overwrite)
    recording = record_gaze(spec, args.screen_px, args.seconds)
    samples = recording.samples
    samples["time_ms"] -= samples["time_ms"][0]
    write_gaze_table(out, samples)
    print(f"Wrote {out}: {recording.summary()}.")
    for fault in recording.named("tracker_clock_fault"):
        print(f"playlab: {fault['cause']}", file=sys.stderr)
    if recording.alarm:
        print(f"playlab: The table ends early. {recording.alarm}", file=sys.stderr)
    return 1 if recording.alarm else 0


def emulate(args: argparse.Namespace) -> None:
    import tempfile
    import threading
    from contextlib import closing, suppress

    from app.trackers.devices.gazepoint import PORT
    from app.trackers.emulators import eyes, lines, units

    eye = eyes.imperfect(eyes.following_pointer(args.screen)) if args.eye == "pointer" else eyes.wandering
    unit = units.AslUnit(args.layout) if args.kind == "asl" else units.GazepointUnit(args.rate)
    with tempfile.TemporaryDirectory(prefix="playlab-") as folder:
        line: lines.Line
        if args.kind == "gazepoint":
            line = lines.SocketLine(PORT if args.port is None else args.port)
            spec = f"gazepoint://127.0.0.1:{line.port}"
        else:
            over_socket = args.port is not None or sys.platform == "win32"
            line = lines.SocketLine(args.port or 0) if over_socket else lines.PtyLine(Path(folder, "asl"))
            spec = f"asl:{line.address}" + ("" if args.layout == "basic" else f"?layout={args.layout}")
        print(f'Emulating {spec}\nIn another terminal: playlab run --pilot --tracker "{spec}"')
        print("Ctrl+C stops the emulator.", flush=True)
        with closing(line), suppress(KeyboardInterrupt):
            units.emulate(unit, line, eye, args.rate, threading.Event())
