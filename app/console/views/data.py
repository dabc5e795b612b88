"""The Data page, with its backups and merging."""

from datetime import UTC, datetime

from flask import Blueprint, request

from app.console.lab import the_lab
from app.console.views import exports
from app.console.views.replies import Reply, go, page, typed_path
from experiment_protocols.codes import code_key
from experiment_protocols.errors import PlaylabError
from participants_db import erasure
from participants_db.merging.merge import Remedies, merge
from participants_db.sessions import find_session
from participants_db.storage.backup import back_up, backups_of
from participants_db.storage.files import size_of
from participants_db.store import open_untouched

routes = Blueprint("data", __name__, url_prefix="/data")


@routes.get("")
def show() -> str:
    store = the_lab().store
    backups = {copy: copy.stat() for copy in backups_of(store.path)}
    return page(
        "data.html",
        **exports.choices(),
        size=size_of(store.path),
        backups=[
            (copy, datetime.fromtimestamp(facts.st_mtime, UTC).isoformat(), facts.st_size)
            for copy, facts in backups.items()
        ],
        leftovers=erasure.leftovers(store),
        unwiped=erasure.unwiped(store),
    )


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


@routes.post("/erase/<code>")
def erase(code: str) -> Reply:
    lab, session = the_lab(), find_session(the_lab().store, code)
    if code_key(request.form["code"]) != code_key(session.code):
        raise PlaylabError(f"Type {session.code} to confirm. Nothing was erased.")
    with lab.station_alone("Erasing"):
        erasure.erase(lab.store, session)
        if "backups" in request.form:
            erasure.erase_from_backups(lab.store)
    lab.say(
        f"{session.code} is erased. Any payment stays in the ledger, without a name.",
        "Exports, reports and other stations' stores keep their own copies.",
    )
    return go("data.show")
