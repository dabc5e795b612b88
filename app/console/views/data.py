"""The Data page, with its backups and merging."""

from flask import Blueprint, request

from app.console.lab import the_lab
from app.console.views import exports
from app.console.views.replies import Reply, go, page, typed_path
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from participants_db import erasure
from participants_db.erasure.people import was_erased
from participants_db.merging.merge import merge
from participants_db.merging.session import MergeOptions
from participants_db.sessions import find_session, session_or_none
from participants_db.storage.backup import back_up, backup_report
from participants_db.storage.copies import backups_of, made_at
from participants_db.storage.files import size_of
from participants_db.store import open_untouched

routes = Blueprint("data", __name__, url_prefix="/data")


@routes.get("")
def show() -> str:
    store = the_lab().store
    return page(
        "data.html",
        **exports.choices(),
        size=size_of(store.path),
        backups=[(copy, made_at(copy).isoformat(), copy.stat().st_size) for copy in backups_of(store.path)],
        leftovers=erasure.leftovers(store),
        unfinished=erasure.unfinished_erasures(store),
    )


@routes.post("/backup")
def backup() -> Reply:
    folder = typed_path("folder") if request.form["folder"].strip() else None
    if folder and not folder.is_dir():
        raise PlaylabError(f"There is no folder {folder}. Plug the disk in, or choose another.")
    store = the_lab().store
    the_lab().say(*backup_report(store, back_up(store, "manual", folder)))
    return go(".show")


@routes.post("/merge")
def merge_store() -> Reply:
    lab, path = the_lab(), typed_path("source")
    options = MergeOptions(request.form["suffix"].strip(), request.form["replace"].replace(",", " ").split())
    if not path.is_file():
        raise PlaylabError(f"There is no file {path}. Choose the other station's backup.")
    with lab.station_alone("Merging"), open_untouched(path) as source:
        report = merge(lab.store, source, options)
    lab.say(f"Merged {path.name}.", *report.lines())
    if warning := report.damage_warning():
        lab.say(warning, tone="warning")
    if clashing := report.codes("clashing"):
        lab.say(
            f"Left out, because other people here have these codes: {', '.join(clashing)}.",
            f"Merge the file again, with {report.free_suffix} as the ending for clashing codes.",
            tone="warning",
        )
    if diverged := report.codes("diverged"):
        lab.say(
            f"Continued both here and there, and left as they were: {', '.join(diverged)}.",
            "To take the file's recording, merge it again and name the code as one to replace.",
            tone="warning",
        )
    return go(".show")


@routes.post("/finish-erasing")
def finish_erasing() -> Reply:
    with the_lab().station_alone("Erasing"):
        erasure.finish_erasures(the_lab().store)
        erasure.erase_from_backups(the_lab().store)
    return go(".show")


@routes.post("/erase/<code>")
def erase(code: str) -> Reply:
    lab = the_lab()
    if code_key(request.form["code"]) != code_key(code):
        raise PlaylabError(f"Type {code} to confirm. Nothing was erased.")
    with lab.station_alone("Erasing"):
        if session_or_none(lab.store, code) or not (
            erasure.unfinished_erasures(lab.store) or was_erased(lab.store, code)
        ):
            erasure.erase(lab.store, find_session(lab.store, code))
        else:  # an earlier try has deleted the session
            erasure.finish_erasures(lab.store)
        if "backups" in request.form:
            erasure.erase_from_backups(lab.store)
    lab.say(
        f"{code} is erased. Any payment stays in the ledger, without a name.",
        "Exports, reports and other stations' stores keep their own copies.",
    )
    return go("data.show")
