import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar on standard error once the work has taken two seconds."""
    interval_s = 0.5 if sys.stderr.isatty() else 5  # a log keeps every redraw
    return tqdm(items, desc=label, total=total, delay=2, mininterval=interval_s, leave=False)
