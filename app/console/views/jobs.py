"""The list of long jobs, which every page shows, and their files."""

from flask import Blueprint, Response, abort, send_file

from app.console.lab import the_lab
from app.console.views.replies import Reply, refresh

routes = Blueprint("jobs", __name__, url_prefix="/jobs/<job_id>")


@routes.post("/cancel")
def cancel(job_id: str) -> Reply:
    if job := the_lab().jobs.find(job_id):
        job.cancel()
    return refresh()


@routes.post("/remove")
def remove(job_id: str) -> Reply:
    if job := the_lab().jobs.find(job_id):
        job.remove()
    return refresh()


@routes.get("/<name>")
def fetch(job_id: str, name: str) -> Response:
    job = the_lab().jobs.find(job_id)
    for file in job.files if job else ():
        if file.name == name and file.exists():
            return send_file(file, as_attachment=True)
    return abort(404)
