import argparse

from app.cli.options import Commands, add_command, add_db


def register(commands: Commands) -> None:
    add_db(add_command(commands, "verify", run, "Replay every stored session and report the first mismatch"))


def run(args: argparse.Namespace) -> None:
    from analysis.verification import incomplete_sessions, unchecked_tasks, verify_store
    from participants_db.store import open_store

    with open_store(args.db) as store:
        print(f"Every session replays as stored: {verify_store(store)} in {store}")
        for code in incomplete_sessions(store):
            print(f"{code} was not checked: it lost data when the store was damaged, and is excluded.")
        for task in unchecked_tasks(store):
            print(f"The task {task} is not installed as it was, so only the order of its trials was checked.")
