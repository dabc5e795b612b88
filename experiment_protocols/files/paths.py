import os
from pathlib import Path


def full_path(typed: str | Path) -> Path:
    """Unlike pathlib, this does not crash on a name such as ~old.db, or on a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111
