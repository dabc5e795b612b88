"""What views send back."""

from pathlib import Path
from typing import Any

from flask import render_template, request, url_for

from app.console.lab import the_lab
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path

Reply = dict[str, Any]


def page(template: str, **values: Any) -> str:
    """A page that refreshes itself leaves the messages for one that the experimenter asked for."""
    messages = [] if request.args.get("refresh") == "quietly" else the_lab().take_messages()
    return render_template(template, messages=messages, **values)


def go(endpoint: str, **values: Any) -> Reply:
    return {"go": url_for(endpoint, **values)}


def refresh() -> Reply:
    """The page renews what shows a status, and keeps whatever is being typed."""
    return {"refresh": True}


def typed_path(field: str) -> Path:
    typed = request.form.get(field, "").strip().strip('"')  # Windows copies a path with quotes around it
    if not typed or "\0" in typed:
        raise PlaylabError("Choose a file or folder first.")
    return full_path(typed)
