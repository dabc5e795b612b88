from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
