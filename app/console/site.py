"""The Flask application. Pages are rendered here; forms are sent by script and answered in JSON."""

from datetime import datetime
from typing import Any

from flask import Flask, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from app.console.auth import TokenAuth
from app.console.lab import Lab, the_lab
from app.console.views import (
    balance,
    data,
    enrolment,
    exports,
    files,
    jobs,
    live,
    payments,
    room,
    sessions,
    station,
)
from app.doctor import written_size
from experiment_protocols.errors import PlaylabError

MAX_REQUEST_BYTES = 100_000
_STATUS_WORDS = {"no_show": "No-show", "enrolled": "Not started", "away": "Not connected"}


def create_app(lab: Lab, auth: TokenAuth) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["lab"] = lab
    auth.guard(app)
    for views in (enrolment, sessions, room, live, balance, payments, data, exports, station, files, jobs):
        app.register_blueprint(views.routes)
    for kind in (PlaylabError, OSError, HTTPException):
        app.register_error_handler(kind, _explain)
    app.after_request(_answer_plain_form)
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.filters |= {
        "local_time": _local_time,
        "size": written_size,
        "status": lambda status: _STATUS_WORDS.get(status) or status.replace("_", " ").capitalize(),
        "thousands": "{:,}".format,
    }
    app.jinja_env.globals["lab"] = lab
    return app


def _answer_plain_form(response: Response) -> Response:
    """A form that was sent before the page's script had loaded would end on a page of JSON."""
    if request.method != "POST" or request.accept_mimetypes.best != "text/html" or not response.is_json:
        return response
    reply = response.get_json()
    if text := reply.get("error") or reply.get("note"):
        the_lab().say(text, tone="warning" if "error" in reply else "ok")
    return redirect(reply.get("go") or request.referrer or url_for("enrolment.overview"), 303)


def _explain(error: Any) -> ResponseReturnValue:
    """A server error arrives here too, once Flask has logged it."""
    status, text = 400, str(error)
    if isinstance(error, OSError):
        text = f"{error.filename or 'A file'}: {error.strerror}. Check the path and the disk."
    elif isinstance(error, HTTPException):
        status, text = error.code or 500, f"{error.name}. Go back to Sessions and try again."
    if request.accept_mimetypes.best == "application/json":
        return {"error": text}, status
    return render_template("error.html", text=text), status


def _local_time(stored: str) -> str:
    moment = datetime.fromisoformat(stored)
    return f"{moment.astimezone():%d %b %Y, %H:%M}" if moment.tzinfo else f"{moment:%d %b %Y}"
