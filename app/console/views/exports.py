"""Exports and the report."""

import shutil
from datetime import date
from pathlib import Path

from flask import Blueprint, abort, request

from app.cli.options import OTHER_KINDS
from app.console.lab import the_lab
from app.console.views.replies import Reply, download
from experiment_protocols.errors import PlaylabError
from participants_db.sessions import list_sessions

routes = Blueprint("exports", __name__, url_prefix="/data")

_FORMATS = {
    "csv": "CSV, for R or Python",
    "xlsx": "Excel",
    "sav": "SPSS",
    "parquet": "Parquet",
    "bids": "BIDS",
    "archive": "Archive, for public sharing",
}


def choices() -> dict[str, object]:
    """What the Data page offers."""
    kinds = {session.kind for session in list_sessions(the_lab().store)}
    return {"formats": _FORMATS, "other_kinds": [kind for kind in OTHER_KINDS if kind in kinds]}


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


def _include() -> str:
    """The kinds that were ticked, once it is clear that they leave something to write."""
    kinds = request.form.getlist("include")
    if not list_sessions(the_lab().store, ["participant", *kinds]):
        raise PlaylabError("There are no participants yet. Run one, or tick another kind of record.")
    return f"--include={','.join(kinds)}"
