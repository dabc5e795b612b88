"""Writes a file so that it is either the old one or the new one, and never half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from experiment_protocols.errors import PlaylabError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A draft that takes the file's place at the end, so that a stop or a full disk leaves no half of one."""
    if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{path.stem}.draft{path.suffix}")  # ffmpeg and numpy go by the ending
    try:
        yield draft
        try:
            draft.replace(path)
        except PermissionError:  # Windows replaces no file that is open
            raise PlaylabError(
                f"{path} is open in another program or is read-only, so it was left as it was. "
                "Close it and try again, or choose another name."
            ) from None
    finally:
        draft.unlink(missing_ok=True)
