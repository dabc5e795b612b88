import argparse

from app.cli.options import Commands, add_command, add_db
from experiment_protocols.errors import PlaylabError


def register(commands: Commands) -> None:
    add_db(add_command(commands, "verify", run, "Replay every stored session and report the first mismatch"))


def run(args: argparse.Namespace) -> None:
    from analysis.progress import progress
    from analysis.verification import first_mismatch
    from participants_db.sessions import list_sessions
    from participants_db.store import open_store

    with open_store(args.db) as store:
        sessions = list_sessions(store)
        for session in progress(sessions, "Verifying"):
            if mismatch := first_mismatch(store, session):
                raise PlaylabError(
                    f"{session.code} does not replay: {mismatch}.\n"
                    f"{store} was changed or damaged after the recording. Compare it with a backup."
                )
    print(f"Every session replays as stored: {len(sessions)} in {store}")
