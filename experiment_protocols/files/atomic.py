"""Writes files so that they are either the old ones or the new ones, and never half of them."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from experiment_protocols.errors import PlaylabError

# Windows moves no file that is open, and virus scanners open each new one for a moment.
_RETRY_S = 1.0 if sys.platform == "win32" else 0.0


class FileInUse(PlaylabError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is open in another program or is read-only, so nothing was replaced. "
            "Close it and try again, or choose another name."
        )


def move(source: Path, target: Path) -> None:
    """`Path.replace`, which waits for a program that has either file open only briefly."""
    _retry(lambda: source.replace(target))


def remove(path: Path) -> None:
    """`Path.unlink` of a file that may be missing, which waits as `move` does."""
    _retry(lambda: path.unlink(missing_ok=True))


def refuse_if_open(paths: Iterable[Path]) -> None:
    """For before long work, whose result could not take these files' places."""
    for path in paths:
        with _naming(path), suppress(FileNotFoundError):
            move(path, path)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place at the end, so that a stop or a full disk leaves no half of one."""
    if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
        yield path
        return
    path = path.resolve()
    draft = _draft_of(path)
    try:
        yield draft
        with _naming(path):
            move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, bytes], old: Sequence[Path]) -> None:
    """Writes all these files and removes the `old` ones, or changes nothing. Give the main file last."""
    work = _draft_of(list(contents)[-1])
    shutil.rmtree(work, ignore_errors=True)  # what a killed writer left
    work.mkdir(parents=True)
    try:
        drafts = {path: work / f"new-{number}" for number, path in enumerate(contents)}
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        replace_together(drafts, old, work)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def replace_together(drafts: Mapping[Path, Path], old: Sequence[Path], aside: Path) -> None:
    """Moves the old files into the folder `aside` and each draft to its path, or else moves everything back.

    All old files go before a new one comes, so that the two never mix. The last path's file goes first and
    comes last, so that what a kill leaves does not look whole.
    """
    *others, last = drafts
    with ExitStack() as undo:
        for number, path in enumerate(dict.fromkeys([last, *old, *reversed(others)])):
            if path.is_file():
                with _naming(path):
                    move(path, kept := aside / f"old-{number}")
                undo.callback(move, kept, path)
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            move(draft, path)
            undo.callback(move, path, draft)
        undo.pop_all()


def _retry(action: Callable[[], object]) -> None:
    deadline = time.monotonic() + _RETRY_S
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            action()
            return
        time.sleep(0.01)
    action()


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.stem}.draft{path.suffix}")  # ffmpeg and numpy go by the ending


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise FileInUse(path) from None
