import argparse
from contextlib import nullcontext
from pathlib import Path

from app.cli.options import Commands, add_command, add_db, add_overwrite, new_file


def register(commands: Commands) -> None:
    parser = add_command(commands, "replay", run, "Play a recording back, in a window or as a video")
    parser.add_argument("code", metavar="CODE")
    parser.add_argument("--game", metavar="OG", help="only this block, task, or version of a game")
    parser.add_argument("--video", type=Path, metavar="FILE", help="write an .mp4 file; needs no display")
    add_overwrite(parser)
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.compute.progress import progress
    from analysis.export.video import write_video
    from app.replay.playlist import playlist_of
    from app.screens.clips import FPS
    from app.screens.display import require_display
    from participants_db.erasure import postpone_erasure
    from participants_db.sessions import find_session
    from participants_db.store import open_store

    with open_store(args.db) as store, postpone_erasure(store, "A video") if args.video else nullcontext():
        playlist = playlist_of(store, find_session(store, args.code), args.game)
        if args.video:
            frames = map(playlist.frame, progress(range(playlist.frames), "Writing the video"))
            write_video(new_file(args.video, args.overwrite), frames, FPS)
            print(f"Wrote {playlist.frames / FPS:,.0f} s of video to {args.video}")
    if not args.video:
        from app.replay.player import watch

        require_display(instead="Add --video FILE.mp4 to write a video.")
        watch(playlist)
