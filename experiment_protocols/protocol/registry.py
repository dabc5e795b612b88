"""Finding the installed tasks. Built-in ones and a lab's own register in the same way."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from experiment_protocols.errors import PlaylabError

GROUP = "playlab.tasks"


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def installed_tasks() -> list[str]:
    return sorted(name for name in _entry_points() if "." not in name)


def load_part(task: str, layer: Literal["", "analysis", "app"] = "") -> Any:
    """The class registered as `task`, `task.analysis` or `task.app`, or None if there is none."""
    entry = _entry_points().get(f"{task}.{layer}" if layer else task)
    try:
        return entry and entry.load()
    except (ImportError, AttributeError, SyntaxError) as error:
        raise PlaylabError(
            f"The task {task} cannot be loaded: {error}. Fix or uninstall its package."
        ) from error
