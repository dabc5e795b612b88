import argparse
import sys
from typing import TYPE_CHECKING

from app.cli.options import Commands, add_command, add_db
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError

if TYPE_CHECKING:
    from participants_db.store import Store


def register(commands: Commands) -> None:
    parser = add_command(commands, "erase", run, "Remove a person's data for good")
    parser.add_argument("code", metavar="CODE")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.add_argument("--backups", action="store_true", help="erase them from the backups too")
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from participants_db import erasure
    from participants_db.store import open_store

    with open_store(args.db, write=True, recording=False) as store:
        _erase(store, args)
        if args.backups:
            erasure.erase_from_backups(store)
        backups, unreachable = erasure.leftovers(store)
    if backups:
        remedy = "Delete them" if args.backups else "Repeat this with --backups, or delete them"
        print(f"These backups still hold erased data. {remedy}:", *backups, sep="\n  ")
    if unreachable:
        remedy = "Unless you deleted them, plug their disk in and repeat this with --backups"
        print(f"Backups made in these folders are not there now. {remedy}:", *unreachable, sep="\n  ")
    print("Exports, reports and other stations' stores keep their own copies.")


def _erase(store: "Store", args: argparse.Namespace) -> None:
    from participants_db import erasure
    from participants_db.erasure.people import absent_sessions, was_erased
    from participants_db.sessions import find_session, session_or_none

    held = session_or_none(store, args.code)
    if held is None and erasure.unfinished_erasures(store):
        erasure.finish_erasures(store)
        print(f"Finished the erasure that was cut short. {args.code} is not in {store}.")
    elif session := held or next(iter(absent_sessions(store, args.code)), None):
        if not args.yes:
            _confirm(store, session.code)
        print(f"Erasing {session.code} and rewriting the store…", flush=True)
        erasure.erase(store, session)
        print(f"{session.code} is erased from {store}. Any payment stays in the ledger, without a name.")
    elif was_erased(store, args.code):
        print(f"{args.code} is already erased from {store}.")
    elif args.backups and any(erasure.leftovers(store)):
        print(f"{args.code} is not in {store}. Cleaning the backups of those who were erased before.")
    else:
        find_session(store, args.code)
    if absent_sessions(store, args.code):
        print(
            f"A backup or set-aside file holds an earlier session of the code {args.code}, which was not "
            "erased. To erase that one too, run this command again."
        )


def _confirm(store: "Store", code: str) -> None:
    from participants_db.payments import accounts
    from participants_db.sessions import session_or_none

    if not sys.stdin.isatty():
        raise PlaylabError(f"Erasing {code} cannot be undone. Add --yes to go ahead.")
    if not (session := session_or_none(store, code)):
        print(f"{code} is not in the store, but a backup or set-aside file may hold their data.")
    elif (account := accounts(store, [session])[0]).owed > 0:
        print(f"{code} is still owed {session.protocol.payment.written(account.owed)}.")
    print("Erasing cannot be undone. Type the code again to go ahead: ", end="", flush=True)
    if code_key(sys.stdin.readline()) != code_key(code):
        raise PlaylabError(f"That is not {code}, so nothing was erased.")
