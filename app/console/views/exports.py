"""Exports and the report."""

import shutil
from datetime import date
from pathlib import Path

from flask import Blueprint, abort, request

from app.console.lab import the_lab
from app.console.views.replies import Reply, refresh
from experiment_protocols.errors import PlaylabError
from participants_db import OTHER_KINDS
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
    include, out = _include(), lab.jobs.new_folder() / f"playlab-{format}-{date.today()}"

    def finish() -> list[Path]:
        (out / f".playlab-{format}").unlink(missing_ok=True)  # it only serves a later export to that folder
        archive = shutil.make_archive(str(out), "zip", out)
        shutil.rmtree(out)
        return [Path(archive)]

    lab.jobs.start(
        f"Export: {_FORMATS[format]}",
        out.parent,
        lab.words("export", "--out", out, "--format", format, include),
        finish,
    )
    return refresh()


@routes.post("/report")
def report() -> Reply:
    lab, options = the_lab(), [_include(), *["--pool"] * ("pool" in request.form)]
    out = lab.jobs.new_folder() / f"playlab-report-{date.today()}"
    page = out / f"{out.name}.html"

    def finish() -> list[Path]:
        return [page, Path(shutil.make_archive(f"{out}-with-figures", "zip", out))]

    lab.jobs.start("Report", out.parent, lab.words("report", "--out", page, *options), finish)
    return refresh()


def _include() -> str:
    """The kinds that were ticked, once it is clear that they leave something to write."""
    kinds = request.form.getlist("include")
    if not list_sessions(the_lab().store, ["participant", *kinds]):
        raise PlaylabError("There are no participants yet. Run one, or tick another kind of record.")
    return f"--include={','.join(kinds)}"
