"""What every open page asks for several times a second."""

from flask import Blueprint, Response, abort, g, render_template, request, send_file, url_for

from app.console.lab import the_lab
from app.console.mirror import game_scene, mirror_of, png
from app.console.views.replies import Reply
from participants_db.sessions import find_session

routes = Blueprint("live", __name__, url_prefix="/live")


@routes.before_app_request
def stamp_page() -> None:
    """Taken before a page is read, so that no change can fall between the page and its first look."""
    if request.method == "GET" and request.blueprint not in (None, routes.name):
        with the_lab().activity() as now:
            g.stamp, g.starting = now.stamp, now.starting


@routes.get("")
def news() -> Reply:
    """With `watch`, also that session's progress and mirror."""
    reply: Reply = {"sessions": []}
    with the_lab().activity() as now:
        for watch in now.running:
            code = watch.session.code
            url = url_for("sessions.show", code=code)
            reply["sessions"].append(
                {
                    "code": code,
                    "url": url,
                    "place": watch.place,
                    "alarm": watch.gaze.alarm,
                    "call": watch.call,
                }
            )
            if code == request.args.get("watch"):
                reply |= {
                    "progress": render_template("progress.html", watch=watch),
                    "mirror": mirror_of(watch),
                }
    return reply | {"stamp": now.stamp}


@routes.get("/<code>/<version>/<any(background, sprites):part>.png")
def art(code: str, version: str, part: str) -> Response:
    session = find_session(the_lab().store, code)
    if version not in session.cell.games:
        abort(404)
    scene = game_scene(session, version)
    column_of_sprites = scene.sprites.reshape(-1, *scene.sprites.shape[2:])
    return send_file(png(scene.background if part == "background" else column_of_sprites), "image/png")
