import os
from pathlib import Path


def full_path(typed: str | Path) -> Path:
    """Unlike pathlib, this does not crash on a name such as ~old.db, or on a loop of links."""
    if Path(typed).parts[:1] == ("~",):  # Windows would take ~old.db for the home of a user old.db
        typed = os.path.expanduser(typed)  # noqa: PTH111
    return Path(os.path.realpath(typed))
