"""Which settings and wording a session ran under. Sessions belong together only where these agree."""

import hashlib
import json
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.protocol.wording import shipped_language

Rest = ParamSpec("Rest")
Result = TypeVar("Result")


def digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=4).hexdigest()


def _per_protocol(
    function: Callable[Concatenate[Protocol, Rest], Result],
) -> Callable[Concatenate[Protocol, Rest], Result]:
    """Hashing a protocol takes longer than deriving most tables, and a cohort shares one protocol object."""
    known: dict[int, dict[tuple, Result]] = {}

    @wraps(function)
    def cached(protocol: Protocol, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Result:
        if id(protocol) not in known:
            known[id(protocol)] = {}
            weakref.finalize(protocol, known.pop, id(protocol))
        if args not in (results := known[id(protocol)]):
            results[args] = function(protocol, *args, **kwargs)
        return results[args]

    return cached


def task_settings(protocol: Protocol, task: str) -> dict[str, Any] | None:
    """What can change the task's results, by block if it has any besides the one of its own name."""
    blocks = {block.name: block.rules.fingerprinted(block) for block in protocol.blocks_of(task)}
    return (blocks[task] if list(blocks) == [task] else blocks) or None


@_per_protocol
def fingerprint(protocol: Protocol, task: str) -> str | None:
    """None if the protocol does not run the task."""
    settings = task_settings(protocol, task)
    return f"{task[0]}-{digest(settings)}" if settings else None


def settings_in_use(protocols: Iterable[Protocol], tasks: Iterable[str]) -> dict[str, dict[str, Any]]:
    """For each task, the settings behind each fingerprint."""
    protocols = list(protocols)
    return {
        task: {name: task_settings(each, task) for each in protocols if (name := fingerprint(each, task))}
        for task in tasks
    }


def all_wording(protocol: Protocol) -> dict[str, str]:
    """Every string that its participants may read, by its key in the protocol."""
    parts: dict[str, Any] = {"texts": protocol.texts}
    for name, block in protocol.blocks.items():
        wording = block.settings.model_dump(mode="json", include=block.settings.wording_keys)
        parts[name] = wording | {"texts": block.texts}
    return dict(strings_in(parts))


def own_wording(protocol: Protocol) -> dict[str, str]:
    """What the lab wrote itself. Playlab's own texts are left out, so that an update splits no study."""
    own = {key: text for key, text in all_wording(protocol).items() if not shipped_language(text)}
    return own | {"language": protocol.language}


@_per_protocol
def wording_fingerprint(protocol: Protocol) -> str:
    """Changes with the protocol's name, its language and any text of the lab's own."""
    return f"w-{digest([protocol.name, own_wording(protocol)])}"


def revision_of(conditions: Iterable[Protocol]) -> dict[str, str]:
    """See `Protocol.revision`."""
    each = [([fingerprint(one, task) for task in one.tasks], wording_fingerprint(one)) for one in conditions]
    return {"settings": digest([pair[0] for pair in each]), "wording": digest([pair[1] for pair in each])}


def strings_in(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """The strings within nested tables and lists, but for the names that only the data show."""
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value, 1):
            if key not in ("id", "kind", "score", "reversed"):
                yield from strings_in(entry, f"{path}.{key}".lstrip("."))
    elif isinstance(value, str) and value:
        yield path, value
