"""The file chooser.

A browser's own chooser would hand over one file without its place, while a protocol names the files
beside it and a store may have its log there.
"""

from pathlib import Path

import psutil
from flask import Blueprint, request
from platformdirs import user_desktop_path, user_documents_path, user_downloads_path

from app.console.lab import the_lab
from app.console.views.replies import Reply
from experiment_protocols.errors import PlaylabError
from experiment_protocols.files.paths import full_path

routes = Blueprint("files", __name__)
MOST_LISTED = 2000
_REMOVABLE = ("/media/", "/run/media/", "/mnt/", "/Volumes/")


@routes.get("/browse")
def browse() -> Reply:
    """A folder's folders, and its files that have one of the endings."""
    typed = request.args.get("folder", "").replace("\0", "").strip().strip('"')
    start = full_path(typed or "~")
    folder = next((place for place in (start, *start.parents) if place.is_dir()), Path.home())
    endings = tuple(request.args.get("endings", "").split())
    try:
        inside = sorted(folder.iterdir(), key=lambda path: path.name.casefold())
    except PermissionError:
        raise PlaylabError(f"You may not open {folder}.") from None
    inside = [path for path in inside if not path.name.startswith(".")]
    folders = [path for path in inside if path.is_dir() and not path.name.endswith(("-locks", "-scratch"))]
    files = [path for path in inside if path.suffix.lower() in endings and path.is_file()]
    return {
        "folder": str(folder),
        "parent": str(folder.parent),
        "places": [(name, str(path)) for name, path in _places().items() if path.is_dir()],
        "folders": [(path.name, str(path)) for path in folders[:MOST_LISTED]],
        "files": [(path.name, str(path)) for path in files[:MOST_LISTED]],
    }


def _places() -> dict[str, Path]:
    mounts = [Path(disk.mountpoint) for disk in psutil.disk_partitions()]
    return {
        "Home": Path.home(),
        "Desktop": user_desktop_path(),
        "Documents": user_documents_path(),
        "Downloads": user_downloads_path(),
        "The store's folder": the_lab().store.path.parent,
    } | {disk.name or disk.drive: disk for disk in mounts if disk.drive or str(disk).startswith(_REMOVABLE)}
