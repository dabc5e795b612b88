"""Exports, the report, backups and merging."""

import shutil
from datetime import UTC, date, datetime
from pathlib import Path

from flask import Blueprint, abort, request

from app.cli.options import OTHER_KINDS
from app.console.lab import the_lab
from app.console.views.replies import Reply, download, go, page, typed_path
from experiment_protocols.errors import PlaylabError
from participants_db import erasure
from participants_db.backup import back_up, backups_of
from participants_db.files import size_of
from participants_db.merge import Remedies, merge
from participants_db.sessions import list_sessions
from participants_db.store import open_untouched

routes = Blueprint("data", __name__, url_prefix="/data")
_FORMATS = {
    "csv": "CSV, for R or Python",
    "xlsx": "Excel",
    "sav": "SPSS",
    "parquet": "Parquet",
    "bids": "BIDS",
    "archive": "Archive, for public sharing",
}


@routes.get("")
def show() -> str:
    store = the_lab().store
    kinds = {session.kind for session in list_sessions(store)}
    backups = {copy: copy.stat() for copy in backups_of(store.path)}
    return page(
        "data.html",
        formats=_FORMATS,
        other_kinds=[kind for kind in OTHER_KINDS if kind in kinds],
        size=size_of(store.path),
        backups=[
            (copy, datetime.fromtimestamp(facts.st_mtime, UTC).isoformat(), facts.st_size)
            for copy, facts in backups.items()
        ],
        leftovers=erasure.leftovers(store),
        unwiped=erasure.unwiped(store),
    )


@routes.post("/export")
def export() -> Reply:
    lab, format = the_lab(), request.form["format"]
    if format not in _FORMATS:
        abort(400)
    folder = lab.new_folder() / f"playlab-{format}-{date.today()}"
    lab.run("export", "--out", folder, "--format", format, _include())
    (folder / f".playlab-{format}").unlink(missing_ok=True)  # it only serves a later export to that folder
    archive = shutil.make_archive(str(folder), "zip", folder)
    shutil.rmtree(folder)
    return download(Path(archive))


@routes.post("/report")
def report() -> Reply:
    file = the_lab().new_folder() / f"playlab-report-{date.today()}.html"
    the_lab().run("report", "--out", file, _include())
    return download(file)


@routes.post("/backup")
def backup() -> Reply:
    folder = typed_path("folder") if request.form["folder"].strip() else None
    if folder and not folder.is_dir():
        raise PlaylabError(f"There is no folder {folder}. Plug the disk in, or choose another.")
    the_lab().say(f"Backed up and verified: {back_up(the_lab().store, 'manual', folder)}")
    return go(".show")


@routes.post("/merge")
def merge_store() -> Reply:
    lab, path = the_lab(), typed_path("source")
    remedies = Remedies(request.form["suffix"].strip(), request.form["replace"].replace(",", " ").split())
    if not path.is_file():
        raise PlaylabError(f"There is no file {path}. Choose the other station's backup.")
    with lab.station_alone("Merging"), open_untouched(path) as source:
        outcome = merge(lab.store, source, remedies)
    lab.say(f"Merged {path.name}.", *outcome.news())
    if outcome.clashing:
        lab.say(
            f"Left out, because other people here have these codes: {', '.join(outcome.clashing)}.",
            "Merge the file again, with an unused letter such as B as the ending for clashing codes.",
            tone="warning",
        )
    if outcome.diverged:
        lab.say(
            f"Continued both here and there, and left as they were: {', '.join(outcome.diverged)}.",
            "To take the file's recording, merge it again and name the code as one to replace.",
            tone="warning",
        )
    return go(".show")


@routes.post("/finish-erasing")
def finish_erasing() -> Reply:
    with the_lab().station_alone("Erasing"):
        erasure.wipe(the_lab().store)
        erasure.erase_from_backups(the_lab().store)
    return go(".show")


def _include() -> str:
    """The kinds that were ticked, once it is clear that they leave something to write."""
    kinds = request.form.getlist("include")
    if not list_sessions(the_lab().store, ["participant", *kinds]):
        raise PlaylabError("There are no participants yet. Run one, or tick another kind of record.")
    return f"--include={','.join(kinds)}"
