"""What every open page asks for several times a second."""

from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file, url_for

from app.console.lab import the_lab
from app.console.mirror import LARGEST, TILE, mirror_png
from app.console.room import RoomView
from app.console.views.replies import Reply
from app.console.watch import Watch
from app.session.partner import WAITING
from app.session.status import read_status
from participants_db.sessions import find_session

routes = Blueprint("live", __name__, url_prefix="/live")

_CRASHED = "The session ended unexpectedly. All that it showed as done is saved: open it and resume."


@routes.before_app_request
def stamp_page() -> None:
    """Taken before a page is read, so that no change can fall between the page and its first look."""
    if request.method == "GET" and request.blueprint not in (None, routes.name):
        with the_lab().activity() as now:
            g.stamp, g.starting, g.crashed, g.room = now.stamp, now.starting, now.crashed, now.room


@routes.get("")
def poll() -> Reply:
    """With `watch`, also that session's progress and mirror. With `tiles`, those of the room's seats."""
    lab = the_lab()
    with lab.activity() as now:
        reply: Reply = {
            "stamp": now.stamp,
            "sessions": [_summary(watch) for watch in now.running],
            "crashed": [
                {"code": code, "url": url_for("sessions.show", code=code), "alarm": _CRASHED}
                for code in now.crashed
            ],
            "jobs": {job.id: job.progress for job in lab.jobs.listed() if job.state == "running"},
        }
        if now.room:
            _add_room(reply, now.room, now.running)
        for watch in (watch for watch in now.running if watch.session.code == request.args.get("watch")):
            reply |= {"progress": render_template("progress.html", watch=watch), "mirror": _mirror(watch)}
    return reply


@routes.get("/<code>/screen.png")
def screen(code: str) -> Response:
    session = find_session(the_lab().store, code)
    status = read_status(the_lab().store, session)
    return (
        send_file(mirror_png(session, status, TILE if "tile" in request.args else LARGEST), "image/png")
        if status
        else abort(404)
    )


def _summary(watch: Watch) -> Reply:
    url = url_for("sessions.show", code=watch.session.code)
    return {
        "code": watch.session.code,
        "url": url,
        "place": watch.place,
        "alarm": watch.alarm,
        "call": watch.notice,
    }


def _add_room(reply: Reply, view: RoomView, running: list[Watch]) -> None:
    url, seats = url_for("room.show"), {place.uid: place.seat for place in view.places}
    reply["room"] = {"url": url, "text": f"Room · {len(running)} running"}
    reply["crashed"] += [{"code": about, "url": url, "alarm": alarm} for about, alarm in view.alarms]
    for summary, watch in zip(reply["sessions"], running, strict=True):
        if request.args.get("tiles") and (seat := seats.get(watch.session.uid)):
            done, total = watch.share_done
            summary["tile"] = {
                "done": done,
                "total": total,
                "points": f"{watch.record.points:,}",
                "awaited": seat.awaited and not (watch.status and watch.status.screen == WAITING),
                "mirror": _mirror(watch, tile=1),
            }


def _mirror(watch: Watch, **size: Any) -> Reply | None:
    if (status := watch.status) is None:
        return None
    url = url_for(".screen", code=watch.session.code, picture=status.picture_id, **size)
    return {"url": url, "size": status.size, "gaze": [] if status.mirror_state else status.gaze}
