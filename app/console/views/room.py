"""The Room page: opening a room, and what can be done to one seat or to all."""

import secrets
import shutil
from pathlib import Path
from typing import NamedTuple, cast

from flask import Blueprint, abort, g, request

from app.console.lab import the_lab
from app.console.room import Place, RoomView
from app.console.views.enrolment import protocol_choices, put_first
from app.console.views.replies import Reply, go, page, refresh
from app.console.watch import Watch
from app.room import managing
from app.room.listening import LOOPBACK, own_addresses
from app.session.experimenter import answer_request
from app.start.protocols import ready_design
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.groups import MAX_SEATS
from participants_db.notes import typed_text
from participants_db.payments import Account, accounts, pay
from participants_db.preferences import recall, remember
from participants_db.recording.writer import ask_session
from participants_db.room.state import room_design
from participants_db.sessions import Dismissal, find_session, sessions_by_uid

routes = Blueprint("room", __name__, url_prefix="/room")
_ADDRESS = "room_address"
_REASONS = {"no_show": "Did not come", "dropped_out": "Left early, or was not needed"}
_MAX_REASON_LENGTH = 300


class Tile(NamedTuple):
    place: Place
    watch: Watch | None
    account: Account | None


@routes.get("")
def show() -> str:
    store, view = the_lab().store, g.room
    if not view:
        return page(
            "room_closed.html",
            protocols={choice: Path(choice).name for choice in protocol_choices()},
            addresses=own_addresses(),
            address=recall(store, _ADDRESS),
        )
    everyone = {
        each.session.uid: each for each in accounts(store, sessions_by_uid(store, list(view.room.starts)))
    }
    tiles = []
    for place in view.places:
        watch = None
        if account := everyone.get(place.uid or ""):
            (watch := Watch(store, account.session)).update(account.session)
        tiles.append(Tile(place, watch, account))
    over = (
        each for each in everyone.values() if each.session.dismissal or each.session.progress == "finished"
    )
    watches = [tile.watch for tile in tiles if tile.watch]
    return page(
        "room.html",
        view=view,
        tiles=tiles,
        condition=next((each.session.protocol.condition_name for each in everyone.values()), ""),
        payable=[account for account in over if account.payable],
        running=[watch for watch in watches if watch.session.progress == "running"],
        passed=[watch for watch in watches if watch.call and watch.call["options"].get("accept") == "Accept"],
        shortage=_shortage(view),
        trouble=the_lab().host_trouble(),
    )


@routes.post("/open")
def open_room() -> Reply:
    lab, form = the_lab(), request.form
    pilot, design = "pilot" in form, ready_design(form["protocol"])
    if (address := form["address"]) not in (LOOPBACK, *own_addresses()):
        raise PlaylabError("This computer no longer has that address. Reload the page, and choose again.")
    options = {"skip_intro": pilot and "skip_intro" in form}
    managing.open_room(lab.store, design, "pilot" if pilot else "participant", address, options=options)
    remember(lab.store, _ADDRESS, address)
    if not pilot:
        put_first(form["protocol"])
    shutil.rmtree(_bots_folder(), ignore_errors=True)
    lab.start_host()
    return go(".show")


@routes.post("/host")
def restart_host() -> Reply:
    if not _view().hosted:
        the_lab().start_host()
    return refresh()


@routes.post("/close")
def close() -> Reply:
    managing.close_room(the_lab().store)
    return refresh()


@routes.post("/new-link")
def new_link() -> Reply:
    managing.renew_link(the_lab().store)
    the_lab().say("The old link no longer works. Open a room, and give each station the new one.")
    return go(".show")


@routes.post("/bots")
def add_bots() -> Reply:
    lab, view, typed = the_lab(), _view(), request.form["count"].strip()
    if view.room.kind != "pilot" or not view.seats.link:
        raise PlaylabError("Scripted seats are for a pilot whose host is running.")
    if not (typed.isdecimal() and 0 < int(typed) <= (most := MAX_SEATS - len(view.places))):
        raise PlaylabError(f"Type a whole number from 1 to {MAX_SEATS - len(view.places)}.")
    for _ in range(min(int(typed), most)):
        file = _bots_folder() / f"{secrets.token_hex(4)}.db"
        lab.launcher.start(["join", view.seats.link, "--bot", "--db", str(file)], file)
    return refresh()


@routes.post("/enrol")
def enrol() -> Reply:
    """At the seats that are named, each of which may come with a code."""
    free = {str(seat.number): seat for seat in _view().free}
    if not (numbers := request.form.getlist("seat")):
        raise PlaylabError("Tick the seats at which someone is sitting.")
    for number in set(numbers) - free.keys():
        raise PlaylabError(f"Seat {number[:3]} is no longer free or connected. Nobody was enrolled.")
    codes = {number: request.form.get(f"code-{number}", "").strip() or None for number in numbers}
    managing.enrol_seats(the_lab().store, [(free[number], code) for number, code in codes.items()])
    return refresh()


@routes.post("/start")
def start_all() -> Reply:
    view = _view()
    if view.undecided and _shortage(view) and request.form.get("people") != str(len(view.snapshot.counted)):
        raise PlaylabError("The group has changed. Look at the seats again.")
    managing.start(the_lab().store)
    return refresh()


@routes.post("/ask/<any(pause, carry_on):action>")
def ask_all(action: str) -> Reply:
    managing.ask_all(the_lab().store, "pause" if action == "pause" else None)
    return refresh()


@routes.post("/accept")
def accept_calibrations() -> Reply:
    store = the_lab().store
    for code, call_id in request.form.items():
        ask_session(store, find_session(store, code), answer_request(call_id, "accept"))
    return refresh()


@routes.post("/release/<code>")
def release(code: str) -> Reply:
    store, dismissal = the_lab().store, request.form["dismissal"]
    session = find_session(store, code)
    if dismissal not in _REASONS:
        abort(400)
    (watch := Watch(store, session)).update(session)
    if dismissal == "no_show" and watch.has_come:
        raise PlaylabError(f"{session.code} has begun, and so did come. Mark them as dropped out.")
    reason = typed_text(request.form["reason"].strip() or _REASONS[dismissal], "A reason", _MAX_REASON_LENGTH)
    managing.release(store, session.uid, cast(Dismissal, dismissal), reason)
    return refresh()


@routes.post("/pay")
def pay_all() -> Reply:
    """The form holds the sums that were shown, by code."""
    lab, receipts = the_lab(), []
    for code, minor_units in request.form.items():
        try:
            receipts.append(pay(lab.store, code, int(minor_units) if minor_units.isdecimal() else 0).receipt)
        except PlaylabError as error:
            lab.say(str(error), tone="warning")
    return go("payments.receipts", number=receipts) if receipts else go(".show")


def _shortage(view: RoomView) -> str | None:
    """Why not everyone would have a person to play, if the group went ahead as it is."""
    count = len(view.snapshot.counted)
    if not view.undecided:
        return None
    if count < (fewest := room_design(the_lab().store).fewest_seats):
        return f"This protocol needs {fewest} people, and the group has {count}."
    return f"People play in pairs, and {count} is an odd number." if count % 2 else None


def _view() -> RoomView:
    if not (view := the_lab().room()):
        raise PlaylabError("The room has been closed.")
    return view


def _bots_folder() -> Path:
    return Path(f"{the_lab().store.path}-bots")
