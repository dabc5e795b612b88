import argparse
from pathlib import Path

from app.cli.options import Commands, add_command, add_db, add_overwrite, new_file


def register(commands: Commands) -> None:
    parser = add_command(commands, "replay", run, "Play a recording back, in a window or as a video")
    parser.add_argument("code", metavar="CODE")
    parser.add_argument("--game", metavar="OG", help="only this version of the platformer, or `dilemma`")
    parser.add_argument("--video", type=Path, metavar="FILE", help="write an .mp4 file; needs no display")
    add_overwrite(parser)
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.compute.progress import progress
    from analysis.export.video import write_video
    from app.replay.clips import FPS
    from app.replay.reel import reel_of
    from app.screens.display import require_display
    from participants_db.sessions import find_session
    from participants_db.store import open_store

    with open_store(args.db) as store:
        reel = reel_of(store, find_session(store, args.code), args.game)
    if args.video:
        frames = map(reel.frame, progress(range(reel.frames), "Writing the video"))
        write_video(new_file(args.video, args.overwrite), frames, FPS)
        print(f"Wrote {reel.frames / FPS:,.0f} s of video to {args.video}")
    else:
        from app.replay.player import watch

        require_display(instead="Add --video FILE.mp4 to write a video.")
        watch(reel)
