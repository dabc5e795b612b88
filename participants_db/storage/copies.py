"""The names and whereabouts of a store's backups, and of the files that restores have set aside."""

import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from participants_db.storage import files
from participants_db.storage.engines import connect, translate_errors
from participants_db.storage.files import backup_folder

Occasion = Literal["automatic", "manual", "before-migration", "before-replacing", "set-aside"]

_LIST = "elsewhere.txt"  # of the backups that were written to other folders, one a line
_TIME = "%Y-%m-%d-%H%M%S"
# Release 0.1.0 wrote no serial number, and counted the copies of one second at the end.
_NAME = re.compile(
    r".*-(?P<time>\d{4}-\d\d-\d\d-\d{6})(?:-no(?P<serial>\d+))?-[a-z-]+?(?:-(?P<count>\d+))?\.db"
)


def new_copy_name(path: Path, occasion: Occasion, folder: Path | None = None) -> Path:
    """Copies are numbered, since clocks get set back and a file's time changes when it is copied."""
    folder = folder or backup_folder(path)
    # Two stations may back up to one stick, so the name says whose a copy is.
    stem = path.stem if folder == backup_folder(path) else f"{path.stem}-{platform.node().partition('.')[0]}"
    earlier = [*backup_folder(path).glob("*.db"), *_elsewhere(path), *folder.glob("*.db")]
    serial = max((_age_order(copy)[0] for copy in earlier), default=0) + 1
    return folder / f"{stem}-{datetime.now():{_TIME}}-no{serial}-{occasion}.db"


def made_at(copy: Path) -> datetime:
    """The local time in the copy's name, or the file's own if someone has renamed it."""
    with suppress(ValueError):
        if named := _NAME.fullmatch(copy.name):
            return datetime.strptime(named["time"], _TIME).astimezone()
    return datetime.fromtimestamp(copy.stat().st_mtime).astimezone()


def is_set_aside(copy: Path) -> bool:
    return re.search(r"-set-aside(-\d+)?\.db(-wal)?$", copy.name) is not None


def backups_of(path: Path) -> list[Path]:
    """Newest first."""
    return [copy for copy in copies_of(path) if not is_set_aside(copy)]


def copies_of(path: Path) -> list[Path]:
    """The backups, wherever they were written, and what restores have set aside; newest first."""
    found = [*backup_folder(path).glob("*.db"), *filter(Path.is_file, _elsewhere(path))]
    # A log that was set aside still holds data once its store has been deleted.
    logs = filter(is_set_aside, backup_folder(path).glob("*.db-wal"))
    found += [log for log in logs if not log.with_suffix(".db").exists()]
    return sorted(found, key=_age_order, reverse=True)


def unreachable_folders(path: Path) -> list[Path]:
    """Those that lack a backup which was written there. Two USB sticks often go by one path."""
    return sorted({copy.parent for copy in _elsewhere(path) if not copy.is_file()})


def list_elsewhere(path: Path, copy: Path) -> None:
    """Notes a backup in another folder, so that restores and erasures find it."""
    backup_folder(path).mkdir(exist_ok=True)
    with (backup_folder(path) / _LIST).open("a", encoding="utf-8") as listing:
        listing.write(f"\n{copy}")


def query_copy(copy: Path, sql: str, *values: str) -> list[Any]:
    """Reads a copy of any format as it is, unchecked."""
    with translate_errors(copy), closing(connect(copy, "inspect")) as connection:
        return connection.execute(sql, values).fetchall()


@contextmanager
def backup_lock(path: Path) -> Iterator[None]:
    """Held by whatever writes copies. It first removes the drafts of a holder that was killed."""
    with ExitStack() as held:
        with suppress(OSError):  # a full or read-only disk must not stop a backup to another
            held.enter_context(files.lock(path, "backup"))
        for draft in [*backup_folder(path).glob("*.part"), *map(files.draft_of, _elsewhere(path))]:
            with suppress(OSError):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        yield


@contextmanager
def work_folder(path: Path) -> Iterator[Path]:
    """A temporary folder on the store's disk, for a holder of `backup_lock`."""
    backup_folder(path).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", dir=backup_folder(path)) as folder:
        yield Path(folder)


def _elsewhere(path: Path) -> list[Path]:
    try:
        lines = (backup_folder(path) / _LIST).read_text(encoding="utf-8", errors="replace").split("\n")
    except FileNotFoundError:
        return []
    return [Path(line) for line in dict.fromkeys(lines) if line.endswith(".db")]


def _age_order(copy: Path) -> tuple[int, str, int, str]:
    """Sorts oldest first. A file that someone has renamed counts as the oldest."""
    if not (named := _NAME.fullmatch(copy.name)):
        return 0, "", 0, copy.name
    return int(named["serial"] or 0), named["time"], int(named["count"] or 1), copy.name
