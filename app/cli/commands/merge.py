import argparse
from contextlib import ExitStack

from app.cli.options import Commands, add_command, add_db
from experiment_protocols.errors import PlaylabError


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "merge", run, "Gather stations' stores into --db, a file or a PostgreSQL URL"
    )
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="another store or a backup; only read")
    parser.add_argument("--suffix", default="", metavar="B", help="take a clashing code in as CODE-B")
    parser.add_argument(
        "--replace",
        action="append",
        default=[],
        metavar="CODE",
        help="take the source's recording of a session that both stores continued",
    )
    add_db(parser)


def run(args: argparse.Namespace) -> None:
    from analysis.compute.progress import progress
    from participants_db.erasure import leftovers
    from participants_db.merging.merge import merge
    from participants_db.merging.session import MergeOptions
    from participants_db.store import open_store, open_untouched

    problems = []
    with ExitStack() as stores:
        sources = [stores.enter_context(open_untouched(source)) for source in args.sources]
        target = stores.enter_context(open_store(args.db, create=True, recording=False))
        for source in sources:
            options = MergeOptions(args.suffix, args.replace)
            report = merge(target, source, options, lambda uids: progress(uids, "Merging"))
            print(f"{source} into {target}", *report.lines(), sep="\n  ")
            if report.erased and (backups := leftovers(target).backups):
                remedy = "Clean them in the console, under Data, or delete them"
                print(f"These backups still hold erased data. {remedy}:", *backups, sep="\n  ")
            if warning := report.damage_warning():
                problems.append(f"{source}: {warning}")
            if clashing := report.codes("clashing"):
                problems.append(
                    f"Left out of {source}, because other people have these codes: "
                    f"{', '.join(clashing)}. "
                    f"Merge it again with --suffix {report.free_suffix}."
                )
            if diverged := report.codes("diverged"):
                problems.append(
                    f"Continued both here and in {source}, and left as they were: "
                    f"{', '.join(diverged)}. "
                    "Take the source's with --replace CODE, or keep this one by doing so the other way."
                )
    if problems:
        raise PlaylabError("\n".join(problems))
