"""Progress through long work: a bar in a terminal, and a small file for the console."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")

PROGRESS_FILE = "PLAYLAB_PROGRESS_FILE"  # the environment variable that names it
_EVERY_S = 0.25


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar in the terminal once the work has taken two seconds. A log gets none."""
    if file := os.environ.get(PROGRESS_FILE):
        return _reporting(items, label, total or (len(items) if isinstance(items, Sized) else 0), Path(file))
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=2, mininterval=0.5, leave=False)


def read_progress(file: Path) -> tuple[str, int, int] | None:
    try:
        done, total, label = file.read_text(encoding="utf-8").split(maxsplit=2)
    except (OSError, ValueError):  # not begun, or just being written
        return None
    return label, int(done), int(total)


def _reporting(items: Iterable[Item], label: str, total: int, file: Path) -> Iterator[Item]:
    due = 0.0
    for done, item in enumerate(items):
        if time.monotonic() > due:
            due = time.monotonic() + _EVERY_S
            with suppress(OSError):
                file.write_text(f"{done} {total} {label}", encoding="utf-8")
        yield item
