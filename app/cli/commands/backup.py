import argparse
from pathlib import Path

from app.cli.options import Commands, add_command, add_db
from experiment_protocols.files.paths import full_path

_NEWEST = "newest"


def register(commands: Commands) -> None:
    parser = add_command(commands, "backup", run, "Make a verified copy of the store, or bring one back")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--out", type=Path, metavar="DIR", help="default: the folder beside the store")
    choice.add_argument(
        "--restore",
        nargs="?",
        const=_NEWEST,
        metavar="FILE",
        help="rebuild the store from this backup, or the newest, and from all that is readable in it",
    )
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    if args.restore:
        _restore(args.db, None if args.restore == _NEWEST else full_path(args.restore))
    else:
        _back_up(args.db, args.out)


def _back_up(db: str | None, folder: Path | None) -> None:
    from tqdm import tqdm

    from participants_db.storage.backup import back_up, backup_report
    from participants_db.store import open_for_backup

    with (
        open_for_backup(db) as store,
        tqdm(desc="Backing up", total=100, unit="%", delay=2, leave=False, disable=None) as bar,
    ):
        copy = back_up(store, "manual", folder, lambda share: bar.update(int(100 * share) - bar.n))
    print(*backup_report(store, copy), sep="\n")


def _restore(db: str | None, backup: Path | None) -> None:
    from participants_db.merging.restore import restore
    from participants_db.store import station_path

    print(*restore(station_path(db), backup).lines(), sep="\n")
